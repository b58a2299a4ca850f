"""Which seat an observation from a game's own library belongs to, when the caller does not say."""

import contextlib
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.errors import InputError
from league.games.protocol import Game

_PROBE_GAMES, _PROBE_MOVES = 32, 100
_MAX_VALUES = 2000


class SeatFinder:
    def __init__(self, game: Game) -> None:
        self._game, self._names = game, game.spec.seats

    def find(self, observation: Any, given: int | str | None, matters: bool) -> int:
        """`matters` says that seats must be told apart even if the network treats them alike."""
        if given is not None:
            if given not in (*self._names, *range(len(self._names))):
                raise InputError(f"There is no seat {given!r}. The seats are {', '.join(self._names)}.")
            return self._names.index(given) if isinstance(given, str) else int(given)
        if hasattr(observation, "current_player") and observation.current_player() >= 0:
            return int(observation.current_player())
        if not self._game.spec.seat_marks and not (matters and len(self._names) > 1):
            return 0
        fitting = {}
        for seat in range(len(self._names)):
            with contextlib.suppress(InputError):
                fitting[seat] = self._game.translate(observation, None, seat)[0]
        seat = min(fitting, default=0)
        if not fitting or (not matters and set(fitting) <= set(self._game.spec.side_of(seat))):
            return seat  # if none fits, translating it will say why
        if self._rule is None:
            raise InputError(
                f"This observation does not show whose it is. Give seat=, one of {', '.join(self._names)}."
            )
        return int((self._features(fitting[seat][None]) @ self._rule).argmax())

    @functools.cached_property
    def _rule(self) -> NDArray[Any] | None:
        """A linear rule that names the mover in every position of some random play, such as by counting stones."""
        if np.prod(self._game.spec.observation_shape) > _MAX_VALUES:
            return None
        batch, live, random = self._game.batch(_PROBE_GAMES), np.arange(_PROBE_GAMES), np.random.default_rng(0)
        batch.reset(live, live)
        seen, movers = [], []
        for _ in range(_PROBE_MOVES):
            movers.append(batch.to_move(live))
            observations, masks = batch.observe(live, movers[-1])
            seen.append(observations)
            step = batch.step(live, (random.random(masks.shape) * masks).argmax(1))
            if len(over := live[step.terminated | step.truncated]):
                batch.reset(over, random.integers(2**31, size=len(over)))
        features, wanted = self._features(np.concatenate(seen)), np.eye(len(self._names))[np.concatenate(movers)]
        rule = np.linalg.lstsq(features, wanted)[0]
        return rule if np.allclose(features @ rule, wanted, atol=1e-3) else None

    def _features(self, observations: NDArray[Any]) -> NDArray[np.float64]:
        unmarked = observations[:, : observations.shape[1] - len(self._names) * self._game.spec.seat_marks]
        return np.column_stack([unmarked.reshape(len(observations), -1), np.ones(len(observations))])
