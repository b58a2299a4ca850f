"""The entropy bonus, whose weight is either fixed or steered towards a target of randomness."""

import math
from typing import TYPE_CHECKING

import numpy as np

from league.algorithms.common.loss import Loss
from league.algorithms.common.schedules import entropy_scale
from league.config.settings import LearnerSettings
from league.games.protocol import Arrays

if TYPE_CHECKING:
    from league.networks.distributions import Distribution

# Integral and proportional gains, for each gradient step. The discrete ones act on the logarithm of the weight.
_DISCRETE_GAINS, _CONTINUOUS_GAINS = (0.05, 2.0), (0.005, 0.3)
_LARGEST_WEIGHT = 3.0
_SMALLEST_TARGET = 1e-2


class EntropyBonus:
    """With a target, a controller sets the weight. Neither measure of randomness depends on a game's units.

    For discrete choices the measure is the entropy as a share of uniform play's. The target is only a floor, since many
    choices may not matter. For continuous values it is their standard deviation, where the range is from -1 to 1. That
    is held at the target from both sides, because its own gradient is mostly noise.
    """

    def __init__(self, settings: LearnerSettings, state: Arrays) -> None:
        self._settings = settings
        self._integrals = np.zeros(2, np.float32)  # of the two controllers' errors
        if settings.entropy_target:
            state["entropy_integrals"] = self._integrals

    def add_to(self, loss: Loss, policy: "Distribution", budget_used: float) -> None:
        settings = self._settings
        fixed = settings.entropy * entropy_scale(budget_used, settings)
        target = settings.entropy_target + (settings.final_entropy_target - settings.entropy_target) * budget_used
        target = max(target, _SMALLEST_TARGET)
        for kind, (entropy, share) in policy.randomness().items():
            key, weight = "policy/entropy" if kind == "discrete" else "policy/continuous_entropy", fixed
            if settings.entropy_target:
                weight = self._discrete(fixed, share, target) if kind == "discrete" else self._continuous(share, target)
                loss.log(f"{key}_share", share)
                loss.log(f"{key}_weight", weight)
            loss.add(key, entropy, -weight)

    def _discrete(self, least: float, share: float, target: float) -> float:
        if not least:
            return 0.0
        most = max(0.0, math.log(_LARGEST_WEIGHT / least))
        return least * math.exp(self._controlled(0, 1 - share / target, _DISCRETE_GAINS, 0, most))

    def _continuous(self, std: float, target: float) -> float:
        return self._controlled(1, math.log(target / std), _CONTINUOUS_GAINS, -_LARGEST_WEIGHT, _LARGEST_WEIGHT)

    def _controlled(self, index: int, error: float, gains: tuple[float, float], low: float, high: float) -> float:
        error = min(1.0, max(-1.0, error))
        self._integrals[index] = min(high, max(low, self._integrals[index] + gains[0] * error))
        return min(high, max(low, float(self._integrals[index]) + gains[1] * error))
