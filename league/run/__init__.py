"""A run's settings, and everything that it stores."""
