"""Works out which seat an observation from a game's own library belongs to, when the caller does not say."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.errors import InputError
from league.games.actions import random_actions
from league.games.deadline import Deadline
from league.games.protocol import Flags, Floats, Game, Integers, Observations

_PROBE_GAMES = 4
_PROBE_MOVES = 800
_SECONDS = 5.0
_LOAD = 8  # the most processes that may share a core: see Deadline
_MAX_VALUES = 2000  # the largest observation to which a linear rule is fitted
_COMPARED_POSITIONS = 64
_SAME_POLICY = 0.25  # the largest mean total variation at which two seats' policies count as the same


class SeatFinder:
    """Finds an observation's seat from its shape, or from a linear rule that is fitted to random play."""

    def __init__(self, game: Game, probabilities: Callable[[Observations, Flags], Floats]) -> None:
        """`probabilities` is the policy that will play, with no memory of the game."""
        self._game = game
        self._names = game.spec.seats
        self._probabilities = probabilities

    def find(self, observation: Any, given: int | str | None, matters: bool) -> int:
        """Return the number of the seat, which is `given` if the caller named one. Raise InputError if in doubt.

        `matters` says that seats must be told apart even if the network treats them alike.
        """
        spec = self._game.spec
        if given is not None:
            if given not in (*self._names, *range(len(self._names))):
                raise InputError(f"There is no seat {given!r}. The seats are {', '.join(self._names)}.")
            return self._names.index(given) if isinstance(given, str) else int(given)
        if hasattr(observation, "current_player") and observation.current_player() >= 0:
            return int(observation.current_player())
        if not spec.seat_marks and not (matters and len(self._names) > 1):
            return 0
        fitting = {}
        for seat in range(len(self._names)):
            with contextlib.suppress(InputError):
                fitting[seat] = self._game.translate(observation, None, seat)[0]
        seat = min(fitting, default=0)
        if not fitting or (not matters and set(fitting) <= set(spec.side_of(seat))):
            return seat  # if no seat fits, translating the observation will say why
        if self._rule is not None:
            return int((self._features(fitting[seat][None]) @ self._rule).argmax())
        # Every environment's seats are marked, whether or not the mark turns out to be of any use.
        if not matters and self._game.stepped_in_python and not spec.sides and self._plays_alike_in_every_seat:
            return seat
        raise InputError(f"This observation does not show whose it is. Give seat=, one of {', '.join(self._names)}.")

    @functools.cached_property
    def _rule(self) -> NDArray[Any] | None:
        """A linear rule that names the mover in every position of some random play, or None if there is no such rule.

        Counting the stones of each colour is an example.
        """
        if np.prod(self._game.spec.observation_shape) > _MAX_VALUES:
            return None
        movers, observations, _ = self._random_play(_PROBE_MOVES)
        if len(movers) < _PROBE_GAMES * _PROBE_MOVES:  # some rule would fit so few positions by chance
            return None
        features = self._features(observations)
        wanted = np.eye(len(self._names))[movers]
        rule = np.linalg.lstsq(features, wanted)[0]
        return rule if np.allclose(features @ rule, wanted, atol=1e-3) else None

    @functools.cached_property
    def _plays_alike_in_every_seat(self) -> bool:
        """Whether the policy stays much the same when every position is marked as the first seat's."""
        movers, observations, masks = self._random_play(_COMPARED_POSITIONS // _PROBE_GAMES)
        as_first = observations.copy()
        as_first[:, -len(self._names) :] = 0
        as_first[:, -len(self._names)] = 255 if observations.dtype == np.uint8 else 1
        changes = np.abs(self._probabilities(observations, masks) - self._probabilities(as_first, masks)).sum(1) / 2
        return all(changes[movers == seat].mean() <= _SAME_POLICY for seat in set(movers.tolist()))

    def _random_play(self, moves: int) -> tuple[Integers, Observations, Flags]:
        """Return the movers, observations and masks of some random play. A slow game gives fewer positions."""
        live = np.arange(_PROBE_GAMES)
        random = np.random.default_rng(0)
        turns = []
        with contextlib.closing(self._game.batch(_PROBE_GAMES)) as batch:
            batch.reset(live, live)
            deadline = Deadline(_SECONDS, _LOAD)
            for _ in range(moves):
                movers = batch.to_move(live)
                observations, masks = batch.observe(live, movers)
                turns.append((movers, observations, masks))
                if deadline.has_passed():
                    break
                step = batch.step(live, random_actions(self._game.spec, masks, random))
                if len(over := live[step.terminated | step.truncated]):
                    batch.reset(over, random.integers(2**31, size=len(over)))
        movers, observations, masks = map(np.concatenate, zip(*turns, strict=True))
        return movers, observations, masks

    def _features(self, observations: NDArray[Any]) -> NDArray[np.float64]:
        """Return the inputs of the linear rule: each observation without its seat marks, and a constant."""
        marks = len(self._names) if self._game.spec.seat_marks else 0
        unmarked = observations[:, : observations.shape[1] - marks]
        return np.column_stack([unmarked.reshape(len(observations), -1), np.ones(len(observations))])
