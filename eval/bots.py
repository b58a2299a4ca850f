"""A user's own scripted player, named as `module:factory` or `file.py:factory`."""

import numbers
from typing import Any

import numpy as np

from league.errors import InputError
from league.factories import blaming, load_factory, split_parameters
from league.games.protocol import Game, Integers
from league.policies.players import Entrant, PlayerFailure, Turns


def bot_entrant(name: str, game: Game) -> Entrant:
    """Load a user's bot. One is built at once, so that a broken factory is reported before any game is played."""
    path, parameters = split_parameters(name)
    factory = load_factory(path)

    def make_player() -> BotPlayer:
        with blaming(name):
            return BotPlayer(name, factory(**parameters), game)

    make_player()
    return Entrant(name, make_player)


class BotPlayer:
    """Adapts a user's bot to the `Player` protocol.

    The bot is either a function of an observation and a mask, or an object with OpenSpiel's `step(state)`. If it has
    `restart()`, that is called before each game.
    """

    capacity = 1

    def __init__(self, name: str, bot: Any, game: Game) -> None:
        self._name, self._bot = name, bot
        if not callable(bot) and not (hasattr(bot, "step") and game.as_openspiel()):
            raise InputError(
                f"{name} should return a function of (observation, action_mask), or for an OpenSpiel game an object "
                f"with step(state), and not {type(bot).__name__}."
            )

    def begin(self, seed: int) -> None:
        if hasattr(self._bot, "restart"):
            with blaming(self._name):
                self._bot.restart()

    def act(self, turns: Turns) -> Integers:
        with blaming(self._name):
            if callable(self._bot):
                action = self._bot(turns.observations[0].copy(), turns.masks[0].copy())
            else:
                action = self._bot.step(turns.batch.openspiel_state(turns.games[0]).clone())
        legal = np.flatnonzero(turns.batch.legal(turns.games)[0]).tolist()
        if not isinstance(action, numbers.Integral) or action not in legal:
            raise PlayerFailure("illegal move", f"{repr(action)[:40]} at move {len(turns.histories[0]) + 1}")
        return np.array([action], np.int64)

    def close(self) -> None:
        pass
