"""Chooses between the convolution in floats and that in integers."""

import functools
import time
from types import ModuleType

import numpy as np

from league.games.protocol import Floats
from league.networks import precision
from league.networks.kernels import fixed_point, winograd
from league.networks.kernels.lanes import MULTIPLIES_PAIRS

_LEAST_POINTS = 1000  # in a batch. With fewer, rounding the filters costs more than it saves.
_TRIAL_BOARDS, _TRIAL_CHANNELS, _TRIALS = 32, 48, 6


def kernels_for(boards: Floats) -> ModuleType:
    is_worth_it = boards[..., 0].size >= _LEAST_POINTS and fixed_point.fits(boards)
    return fixed_point if precision.allows_integers and is_worth_it and integers_are_faster() else winograd


@functools.cache
def integers_are_faster() -> bool:
    """Time both on this CPU, in turn, for a few milliseconds. That also compiles them, or loads them."""
    boards, out = np.ones((2, _TRIAL_BOARDS, 9, 9, _TRIAL_CHANNELS), np.float32)
    filters = np.ones((_TRIAL_CHANNELS, 3, 3, _TRIAL_CHANNELS), np.float32)
    bias = np.ones(_TRIAL_CHANNELS, np.float32)

    def seconds(kernels: ModuleType) -> float:
        began = time.thread_time()
        kernels.convolve(boards, filters, bias, boards[:0], boards[:0], True, out)
        kernels.weight_slopes(boards, out, np.empty_like(filters), np.empty_like(bias))
        return time.thread_time() - began

    if not MULTIPLIES_PAIRS:
        seconds(winograd)
        return False
    in_integers, in_floats = np.min([(seconds(fixed_point), seconds(winograd)) for _ in range(_TRIALS)], axis=0)
    return bool(in_integers < in_floats)
