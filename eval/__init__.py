"""Players, matches and their statistics. Knows nothing of torch or training."""
