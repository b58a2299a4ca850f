"""A user's own scripted player, named as `module:factory` or `file.py:factory`."""

import contextlib
import inspect
from typing import Any

import numpy as np

from league.errors import InputError
from league.factories import blaming, load_factory, split_parameters
from league.games.actions import are_legal
from league.games.protocol import Actions, Game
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
    """A bot has one of three forms, and may also have `restart()`.

    It is a function of the network's observation and mask, or has `act` with the game's own observations and actions,
    or has OpenSpiel's `step(state)`.
    """

    capacity = 1

    def __init__(self, name: str, bot: Any, game: Game) -> None:
        self._name, self._bot, self._game = name, bot, game
        self._takes_states = not callable(bot) and hasattr(bot, "step") and game.as_openspiel() is not None
        if not (callable(bot) or self._takes_states or hasattr(bot, "act")):
            raise InputError(
                f"{name} should return a function of (observation, action_mask), an object with act(observation), or "
                f"for an OpenSpiel game an object with step(state), and not {type(bot).__name__}."
            )

    def begin(self, seed: int) -> None:
        """A bot with `act` may have `reset()` instead, as `league.load`'s agents do."""
        is_native = not (callable(self._bot) or self._takes_states)
        if restart := getattr(self._bot, "restart", getattr(self._bot, "reset", None) if is_native else None):
            with blaming(self._name):
                restart()

    def act(self, turns: Turns) -> Actions:
        spec, is_native = self._game.spec, not (callable(self._bot) or self._takes_states)
        with blaming(self._name):
            if is_native:
                answer = self._act_natively(turns)
            elif self._takes_states:
                answer = self._bot.step(turns.batch.openspiel_state(turns.games[0]).clone())
            else:
                answer = self._bot(turns.observations[0].copy(), turns.masks[0].copy())
        with contextlib.suppress(TypeError, ValueError, LookupError):
            actions = np.array([self._game.own_action(answer, int(turns.seats[0])) if is_native else answer])
            is_formed = actions.shape[1:] == spec.action_shape and actions.dtype.kind in (
                "biu" if spec.is_discrete else "biuf"
            )
            if is_formed and are_legal(spec, turns.batch.legal(turns.games), actions)[0]:
                return actions.astype(spec.action_dtype)
        raise PlayerFailure("illegal move", f"{repr(answer)[:40]} at move {len(turns.histories[0]) + 1}")

    def _act_natively(self, turns: Turns) -> Any:
        """`act` also gets `action_mask` and `seat` if it has parameters of those names, as `league.load`'s has."""
        observation, mask = turns.batch.library_view(int(turns.games[0]))
        offered = {"action_mask": mask, "seat": self._game.spec.seats[turns.seats[0]]}
        wanted = inspect.signature(self._bot.act).parameters
        return self._bot.act(observation, **{name: value for name, value in offered.items() if name in wanted})

    def close(self) -> None:
        pass
