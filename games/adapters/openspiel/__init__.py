"""OpenSpiel's games behind the game protocol."""
