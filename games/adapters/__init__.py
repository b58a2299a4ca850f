"""Other libraries' games behind the game protocol: OpenSpiel, PettingZoo and Gymnasium."""
