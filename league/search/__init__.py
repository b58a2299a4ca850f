"""Tree search over a model of a game."""
