"""A run's settings: what exists, how a user gives it, and the defaults that follow from the game and the machine."""
