"""The range of a continuous action."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

UNBOUNDED_REACH = 3.0  # An unbounded value is sinh(3x), so it reaches about 10 either way.


class Range:
    """Maps values from -1 to 1 onto a box. Between two bounds it is linear, and without one it grows exponentially."""

    def __init__(self, lowest: NDArray[Any], highest: NDArray[Any]) -> None:
        self._dtype, self._shape = lowest.dtype, lowest.shape
        self.low, self.high = (bound.ravel().astype(np.float64) for bound in (lowest, highest))
        has_low, has_high = np.abs(self.low) < 1e30, np.abs(self.high) < 1e30  # float32's largest means no bound too
        self.is_linear = has_low & has_high
        self._is_all_linear = bool(self.is_linear.all())
        low, high = np.where(has_low, self.low, 0), np.where(has_high, self.high, 0)
        # With one bound, the steps are finest at that bound, as they are at zero with none.
        self.start = low + high
        self.inwards = has_low.astype(np.float64) - has_high  # 1 from a lower bound, -1 from an upper one, or else 0
        self.middle, self.half = (low + high) / 2, (high - low) / 2

    def stretched(self, values: NDArray[np.float64]) -> NDArray[Any]:
        linear = self.middle + self.half * values
        if not self._is_all_linear:
            values = np.where(self.inwards, (values + self.inwards) / 2, values)
            linear = np.where(self.is_linear, linear, self.start + np.sinh(UNBOUNDED_REACH * values))
        within = np.minimum(np.maximum(linear, self.low), self.high)
        return np.asarray(within, self._dtype).reshape(self._shape)

    def shrunk(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        curved = np.arcsinh(values - self.start) / UNBOUNDED_REACH
        curved = np.where(self.inwards, 2 * curved - self.inwards, curved)
        linear = (values - self.middle) / np.where(self.half == 0, 1, self.half)
        return np.asarray(np.where(self.is_linear, linear, curved).clip(-1, 1))
