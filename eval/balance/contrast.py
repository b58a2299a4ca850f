"""Means and differences of means over decisions, with intervals that treat each game as one sample."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.games.protocol import Numbers

Estimates: TypeAlias = tuple[Numbers, Numbers]  # each item's figure and its standard error, or NaN
FEWEST_GAMES = 20  # in each of two groups, below which a normal interval is not to be trusted


class Contrast:
    """For each of many items, compares the values of two groups of decisions.

    A game's decisions share its result, so the errors come from each game's totals (the delta method for a ratio).
    """

    def __init__(self, items: int) -> None:
        self._totals = np.zeros((4, items))  # the first group's sum and count, and then the second's
        self._products = np.zeros((4, 4, items))
        self._games = np.zeros((2, items))  # that have a decision in each group

    def add(self, totals: NDArray[np.floating]) -> None:
        """Add games, given each one's totals as [games, 4, items]."""
        own = totals.astype(np.float64)
        self._totals += own.sum(0)
        self._products += np.einsum("gai,gbi->abi", own, own)
        self._games += (own[:, 1::2] > 0).sum(0)

    @property
    def counts(self) -> Numbers:
        """The decisions in the first group."""
        return np.asarray(self._totals[1])

    @property
    def games(self) -> Numbers:
        """The games that have a decision in the first group."""
        return np.asarray(self._games[0])

    def mean(self) -> Estimates:
        """Return the first group's mean."""
        return self._combination(np.array([1.0, 0.0]), self._games[0] > 0)

    def difference(self) -> Estimates:
        """Return the first group's mean less the second's."""
        return self._combination(np.array([1.0, -1.0]), self._games.min(0) >= FEWEST_GAMES)

    def _combination(self, signs: Numbers, is_known: NDArray[np.bool_]) -> Estimates:
        counts = self._totals[1::2].clip(1e-12)
        means = self._totals[::2] / counts
        slopes = (np.stack([np.ones_like(means), -means], 1) * (signs[:, None] / counts)[:, None]).reshape(4, -1)
        variances = np.einsum("ai,abi,bi->i", slopes, self._products, slopes).clip(0)
        return np.where(is_known, signs @ means, np.nan), np.where(is_known, np.sqrt(variances), np.nan)
