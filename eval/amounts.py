"""Rounding and formatting of rewards and returns, which are in a game's own units and may have any scale."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from league.games.protocol import Game, Numbers

ROUNDING = 2.0**-22  # relative: a few units in the last place of float32, in which rewards are paid
ANY_AMOUNT = -math.inf, math.inf
_PLAIN_SIZES = 1e-4, 1e9  # beyond these, an amount is printed with an exponent


def without_rounding(amounts: ArrayLike, size: ArrayLike) -> Numbers:
    """Return the amounts, with 0 for any that is within the rounding error of a sum of terms of total `size`."""
    exact = np.asarray(amounts, np.float64)
    return np.where(np.abs(exact) <= ROUNDING * np.asarray(size), 0.0, exact)


def return_range(game: Game) -> tuple[float, float]:
    """Return the lowest and highest return that a seat can earn, as far as the game declares them."""
    if (original := game.as_openspiel()) is not None:
        return original.min_utility(), original.max_utility()
    return ANY_AMOUNT if game.spec.return_bound is None else (-game.spec.return_bound, game.spec.return_bound)


def style_for(amounts: Iterable[float | None], decimals: int = 2) -> str:
    """Return one format spec for amounts that are shown together, with at least two digits of the largest."""
    largest = max((abs(each) for each in amounts if each), default=1.0)
    if not _PLAIN_SIZES[0] <= largest < _PLAIN_SIZES[1]:
        return "z.2e"
    return f"z.{max(decimals, 1 - math.floor(math.log10(largest)))}f"


def amount(value: float, decimals: int = 2) -> str:
    """Format a single amount."""
    return format(value, style_for([value], decimals))
