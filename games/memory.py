"""Decides whether a game needs a memory, by whether a seat's past helps to predict what its next action brings.

If an observation holds all that matters, the past adds nothing to it. A memory costs time, and makes a player harder to
embed, so the past has to explain most of what a flexible model of the present leaves unexplained.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from league.games.protocol import Flags, Integers, Numbers

_LAGS, _DECAYS = (1, 2, 3, 4), (0.8, 0.99)  # of the earlier observations, and of their running traces
_MOST_VALUES, _MOST_ACTIONS = 16, 6  # More are projected down to these.
_RANDOM_FEATURES = 192
_FEWEST_ROWS = 200
_UNEXPLAINED = 0.3  # the least share of a target's variance that the present must leave
_LEFT = 0.4  # the most of that which the past may leave


@dataclass(frozen=True, slots=True)
class Track:
    """One seat's T decisions in one game of random play."""

    observations: Numbers  # [T, values]
    actions: Numbers  # [T, columns], with each choice as a one-hot
    rewards: Numbers  # [T]
    is_whole: bool  # whether the game ended


def needs_memory(tracks: Sequence[Track], with_motion: bool) -> bool:
    """`with_motion` also looks for velocities that the observation leaves out. Other seats' plans would count too."""
    random = np.random.default_rng(0)
    lengths = np.array([len(each.rewards) for each in tracks])
    seen = _reduced(np.concatenate([each.observations for each in tracks]), _MOST_VALUES, random)
    acted = _reduced(np.concatenate([each.actions for each in tracks]), _MOST_ACTIONS, random)
    rewards = np.concatenate([each.rewards for each in tracks])[:, None]
    ends = lengths.cumsum()
    lags, traces = _past(seen, np.arange(len(seen)) - (ends - lengths).repeat(lengths))
    is_held_out = (np.arange(len(tracks)) % 3 == 0).repeat(lengths)

    now = np.column_stack([seen, acted])
    weights = random.normal(size=(now.shape[1], _RANDOM_FEATURES)) / np.sqrt(now.shape[1])
    present = np.column_stack(
        [_by_action(seen, acted), np.maximum(now @ weights + random.normal(size=len(weights.T)), 0)]
    )

    def helps(past: Numbers, targets: Numbers, rows: Integers) -> bool:
        if len(rows) < _FEWEST_ROWS or not is_held_out[rows].any() or is_held_out[rows].all():
            return False
        without = _unexplained(present[rows], targets[rows], is_held_out[rows])
        if not (without > _UNEXPLAINED).any():
            return False
        left = _unexplained(np.column_stack([present[rows], past[rows]]), targets[rows], is_held_out[rows])
        return bool(((without > _UNEXPLAINED) & (left < _LEFT * np.minimum(without, 1))).any())

    everything, last = np.arange(len(seen)), ends[[each.is_whole for each in tracks]] - 1
    going_on = np.setdiff1d(everything, ends - 1)
    return (
        helps(_by_action(traces, acted), rewards, last)
        or helps(_by_action(lags, acted), rewards, everything)
        or (with_motion and helps(lags, np.roll(seen, -1, 0) - seen, going_on))
    )


def _reduced(values: Numbers, most: int, random: np.random.Generator) -> Numbers:
    """Standardise the columns that vary, and project them at random if there are too many."""
    values = values[:, np.ptp(values, axis=0) > 0]
    values = (values - values.mean(0)) / values.std(0)
    if values.shape[1] <= most:
        return values if values.size else np.zeros((len(values), 1))
    return np.asarray(values @ random.normal(size=(values.shape[1], most)) / np.sqrt(values.shape[1]))


def _past(seen: Numbers, steps: Integers) -> tuple[Numbers, Numbers]:
    """Return each row's earlier observations, and their traces with the first. `steps` is its place in its track."""
    rows = np.arange(len(seen))
    lags = np.column_stack([seen[rows - np.minimum(lag, steps)] for lag in _LAGS])
    traces, decays = np.repeat(seen[:, None], len(_DECAYS), 1), np.array(_DECAYS)[:, None]
    for row in np.flatnonzero(steps):
        traces[row] += decays * traces[row - 1]
    return lags, np.column_stack([traces.reshape(len(seen), -1) / traces.std().clip(1e-9), seen[rows - steps]])


def _by_action(values: Numbers, acted: Numbers) -> Numbers:
    """Return the values, the actions and their products."""
    return np.column_stack([values, acted, (values[:, :, None] * acted[:, None]).reshape(len(values), -1)])


def _unexplained(inputs: Numbers, targets: Numbers, is_held_out: Flags) -> Numbers:
    """Return the share of each target's variance that ridge regression leaves in the held-out rows.

    A target that a few rare rows dominate, or that never varies, says nothing, and counts as explained.
    """
    inputs, targets = inputs - inputs[~is_held_out].mean(0), targets - targets[~is_held_out].mean(0)
    known, wanted = inputs[~is_held_out], targets[is_held_out]
    gram = known.T @ known + np.eye(known.shape[1])
    errors = inputs[is_held_out] @ np.linalg.solve(gram, known.T @ targets[~is_held_out]) - wanted
    squares = np.square(wanted)
    telling_rows = squares.sum(0) ** 2 / np.square(squares).sum(0).clip(1e-300)
    return np.where(telling_rows > 20, np.square(errors).sum(0) / squares.sum(0).clip(1e-300), 0)
