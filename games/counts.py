"""Finds the values of an observation that count things or name categories, such as stones in a pit or a card's rank.

As plain numbers these are hard to learn from wherever an exact value matters, so each value gets an embedding too.
"""

import numpy as np

from league.games.protocol import Count, GameSpec, Numbers

_MOST_CATEGORIES = 16  # for one value
_MOST_STEPS = 64  # from its lowest to its highest
_MOST_IN_ALL = 384
_ROUNDING = 0.02  # of a step


def find_counts(spec: GameSpec, observations: Numbers) -> tuple[Count, ...]:
    """`observations`, [rows, values], are from random play. If there are too many counts, none is returned."""
    is_free = np.full(observations.shape[1], spec.layout == "flat")
    for part in spec.parts:
        is_free[part.start : part.end] = False
    counts = []
    for index in np.flatnonzero(is_free).tolist():
        values = np.unique(observations[:, index])
        if not 2 < len(values) <= min(_MOST_STEPS, len(observations) / 20):
            continue
        span = values[-1] - values[0]
        steps = round(span / np.diff(values).min())
        places = (values - values[0]) / span * steps
        if steps <= _MOST_STEPS and np.abs(places - places.round()).max() < _ROUNDING:
            counts.append(Count(index, float(values[0]), float(span / steps), min(steps + 1, _MOST_CATEGORIES)))
    return tuple(counts) if sum(each.size for each in counts) <= _MOST_IN_ALL else ()
