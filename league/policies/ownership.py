"""What search and advice gain from a game that declares `ownership`: each seat's final lead, beside its return.

A lead is a seat's points less the other seats', plus the seat's entry in the spec's `head_starts`.
"""

import math

import numpy as np

from league.core.model import RETURN
from league.games.protocol import Floats, GameBatch, GameSpec, Integers, Numbers

LEAD = RETURN + 1  # the kind of outcome that these games add
_WHOLE_BOARD_UTILITY = 4.0  # of a lead of every point, where a win is worth 1, so that a decided game is played well
# The final lead is taken to be logistic. Its scale in points has a fixed part, and a part for each undecided point.
_SETTLED_SPREAD = 1.5
_SPREAD_PER_OPEN_POINT = 0.1


def utility_of_a_point(spec: GameSpec) -> float:
    return _WHOLE_BOARD_UTILITY / math.prod(spec.observation_shape[1:])


def final_leads(spec: GameSpec, batch: GameBatch, games: Integers) -> Numbers:
    """Return each seat's lead in finished games, [G, seats]."""
    owned = [[batch.ownership(game, seat).sum() for seat in range(len(spec.seats))] for game in games]
    return np.add(owned, spec.head_starts or 0.0)


def values_and_leads(
    spec: GameSpec, trained_on: GameSpec, values: Floats, ownership: Floats, seats: Integers
) -> Numbers:
    """Return the value and the expected lead of each observing seat, [B, 2].

    A network knows only the head starts that it was trained with. Under others, the seat that the change hurts keeps
    the share of its wins whose lead is large enough to bear the change.
    """
    outcomes = np.empty((len(seats), 2))
    outcomes[:, RETURN] = values
    outcomes[:, LEAD] = ownership.sum(1)
    if not spec.head_starts:
        return outcomes
    outcomes[:, LEAD] += np.take(spec.head_starts, seats)
    if trained_on.head_starts and trained_on.head_starts != spec.head_starts:
        lead = outcomes[:, LEAD]
        spread = _SETTLED_SPREAD + _SPREAD_PER_OPEN_POINT * (1 - np.abs(ownership)).sum(1)
        change = np.subtract(spec.head_starts, trained_on.head_starts)[seats]
        hurt = -np.sign(change)  # 1 if the change hurts the observing seat, and -1 if it hurts the opponent
        kept = np.exp(np.logaddexp(0, hurt * (change - lead) / spread) - np.logaddexp(0, -hurt * lead / spread))
        outcomes[:, RETURN] = np.where(hurt, hurt * ((1 + hurt * values) * kept - 1), values)
    return outcomes
