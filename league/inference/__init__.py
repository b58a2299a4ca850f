"""Weights turned into moves: the server's slots, and a checkpoint as a player."""
