"""PettingZoo and Gymnasium, the Farama Foundation's two libraries, behind the game protocol."""
