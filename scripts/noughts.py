"""A PettingZoo game in a file of its own, for the trials that cross a network."""

from typing import Any

import pettingzoo


def make() -> Any:
    game = pettingzoo.make("aec", "classic/tictactoe-v3")
    game.metadata = game.metadata | {"zero_sum": True, "hidden_information": False}
    return game
