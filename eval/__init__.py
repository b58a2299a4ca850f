"""Opponents, matches and their statistics, and games against people. Nothing here imports torch or training."""
