"""The 43 bots of the RoShamBo programming competitions, which OpenSpiel has, as opponents in rock-paper-scissors."""

import ctypes
import math
import threading
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from league.errors import InputError, suggestion
from league.games.protocol import Game, Integers
from league.policies.players import Entrant, Turns

PREFIX = "roshambo:"
ALL = f"{PREFIX}all"
GAME = "repeated_game(stage_game=matrix_rps(),num_repetitions=1000)"

_drawing = threading.Lock()  # The bots all draw from the C library's one generator.


def names() -> list[str]:
    import pyspiel

    return [PREFIX + name for name in pyspiel.roshambo_bot_names()]


def roshambo_entrant(name: str, game: Game) -> Entrant:
    import pyspiel

    if name not in names():
        raise InputError(f"There is no {name}.{suggestion(name, names())} There are {ALL}, {', '.join(names())}.")
    parameters = game.as_openspiel().get_parameters() if game.as_openspiel() else {}
    is_the_game = parameters.get("stage_game", {}).get("name") == "matrix_rps"
    if not is_the_game or parameters.get("num_repetitions") != pyspiel.ROSHAMBO_NUM_THROWS:
        raise InputError(f"{name} cannot play {game.spec.name}. Its game is '{GAME}'.")
    return Entrant(name, lambda: RoshamboPlayer(name.removeprefix(PREFIX)))


class RoshamboPlayer:
    """Each game has a bot of its own. The generator is seeded before each throw, so that a match can be repeated."""

    capacity = 64

    def __init__(self, bot: str) -> None:
        self._bot, self._seed_generator = bot, ctypes.CDLL(None).srandom

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._bots: dict[int, Any] = {}

    def act(self, turns: Turns) -> Integers:
        import pyspiel

        actions, seeds = [], self._random.integers(2**31, size=len(turns.games))
        for game, seat, seed in zip(turns.games.tolist(), turns.seats.tolist(), seeds.tolist(), strict=True):
            with _drawing:
                self._seed_generator(seed)
                if game not in self._bots:
                    self._bots[game] = pyspiel.make_roshambo_bot(seat, self._bot)
                actions.append(self._bots[game].step(turns.batch.openspiel_state(game)))
        return np.array(actions)

    def close(self) -> None:
        pass


def aggregate(results: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Return the usual summary of the matches against all the bots, or None if some are missing.

    The worst of 43 noisy means is lower than the true worst, so the aggregate errs low, and more so with few games.
    """
    own = [each for each in results if each["opponent"].startswith(PREFIX)]
    if not own or len(own) < len(names()):
        return None
    mean, worst = fmean(each["mean_return"] for each in own), min(own, key=lambda each: each["mean_return"])
    interval = None
    if all(each["return_interval"] for each in own):  # The matches are independent, so their errors add in squares.
        spread = math.hypot(*(np.ptp(each["return_interval"]) / 2 for each in own)) / len(own)
        interval = [mean - spread, mean + spread]
    return {
        "mean_return": mean,
        "return_interval": interval,
        "worst_opponent": worst["opponent"],
        "worst_return": worst["mean_return"],
        "worst_interval": worst["return_interval"],
        "aggregate": mean + worst["mean_return"],
    }
