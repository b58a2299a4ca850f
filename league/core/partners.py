"""Credit for a seat that leaves a team's game early, as a unit does when it dies."""

import numpy as np

from league.core.rollout import Move
from league.games.protocol import Floats, GameSpec, Integers


class PartnersRewards:
    """While a seat is absent, it learns from the mean reward of its partners that are still there.

    Otherwise a sacrifice that wins the game would earn nothing, and a seat could flee a losing one by dying. Those
    rewards are discounted as if the seat had gone on moving. The returns that are reported stay the game's own.
    """

    def __init__(self, spec: GameSpec, size: int, discount: float) -> None:
        seats = range(len(spec.seats))
        self._are_partners = np.array([[other in spec.partners_of(seat) for other in seats] for seat in seats])
        self._has_partners = bool(self._are_partners.sum() > len(seats))
        self._discount = discount
        self.discounts = np.ones((size, len(seats)), np.float32)  # on what each seat is next paid

    def begin(self, games: Integers) -> None:
        self.discounts[games] = 1

    def rewards(self, move: Move) -> Floats:
        """Return the rewards to learn from, [G, seats]."""
        rewards, absent = move.step.rewards, move.step.absent_seats
        if absent is None or not self._has_partners:
            return rewards
        present = (~absent).astype(np.float32)
        counts = present @ self._are_partners
        is_shared = absent & (counts > 0)
        counts = np.maximum(counts, 1)
        # A round has one move by each partner that is present, and takes one step of discount.
        steps = self._are_partners[move.seats] / counts
        discounts = np.where(absent, self.discounts[move.games] * self._discount**steps, 1)
        self.discounts[move.games] = discounts
        shared = (rewards * present) @ self._are_partners / counts
        return np.where(is_shared & (rewards == 0), shared, rewards) * discounts.astype(np.float32)
