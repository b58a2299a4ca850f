"""Branches for search in a game whose batch can only make `copies` of one game at a time."""

from collections.abc import Sequence

import numpy as np

from league.games.protocol import Actions, Flags, Floats, GameBatch, Integers, Observations, Step

_ONLY = np.array([0])


class SeparateGames(GameBatch):
    """Copies that each have a batch to themselves, as one batch."""

    def __init__(self, sources: Sequence[tuple[GameBatch, int]]) -> None:
        self._batches = [batch.copies(game, 1) for batch, game in sources]

    def copies(self, game: int, count: int) -> GameBatch:
        return self._batches[game].copies(0, count)

    def reset(self, games: Integers, seeds: Integers) -> None:
        for row, game in enumerate(games):
            self._batches[game].reset(_ONLY, seeds[row : row + 1])

    def to_move(self, games: Integers) -> Integers:
        return np.concatenate([self._batches[game].to_move(_ONLY) for game in games])

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        seen = [self._batches[game].observe(_ONLY, seats[row : row + 1]) for row, game in enumerate(games)]
        observations, masks = map(np.concatenate, zip(*seen, strict=True))
        return observations, masks

    def step(self, games: Integers, actions: Actions) -> Step:
        steps = [self._batches[game].step(_ONLY, actions[row : row + 1]) for row, game in enumerate(games)]
        rewards, terminated, truncated = (
            np.concatenate([getattr(step, name) for step in steps]) for name in ("rewards", "terminated", "truncated")
        )
        cut = np.repeat(~terminated[:, None], rewards.shape[1], 1)
        for row, step in enumerate(steps):
            if step.truncated_seats is not None:
                cut[row] = step.truncated_seats[0]
        return Step(rewards, terminated, truncated, cut)

    def ownership(self, game: int, seat: int) -> Floats:
        return self._batches[game].ownership(0, seat)
