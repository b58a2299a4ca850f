"""The entropy bonus, whose weight is either fixed or steered so that the policy keeps exploring."""

import math
from typing import TYPE_CHECKING

import numpy as np

from league.algorithms.common.loss import Loss
from league.algorithms.common.schedules import entropy_scale
from league.config.settings import LearnerSettings
from league.games.protocol import Arrays

if TYPE_CHECKING:
    from torch import Tensor

    from league.networks.distributions import Distribution

_INTEGRAL, _PROPORTIONAL = 0.05, 2.0  # gains on the log of the weight, for each gradient step
_LARGEST_WEIGHT = 3.0


class EntropyBonus:
    """With a target, a controller raises the weight above `learner.entropy` while the policy is less random than that.

    For discrete choices the measure is the entropy as a share of uniform play's. For continuous values it is their
    standard deviation, where the range is from -1 to 1. Neither depends on the game's rewards or its branching.
    """

    def __init__(self, settings: LearnerSettings, state: Arrays) -> None:
        self._settings = settings
        self._raises = np.zeros(2, np.float32)  # the logs of the factors on the weight: discrete, and continuous
        if settings.entropy_target:
            state["entropy_raises"] = self._raises

    def add_to(self, loss: Loss, policy: "Distribution", budget_used: float) -> None:
        settings = self._settings
        least = settings.entropy * entropy_scale(budget_used, settings)
        target = settings.entropy_target + (settings.final_entropy_target - settings.entropy_target) * budget_used
        for kind, (entropy, share) in policy.randomness().items():
            weight = (
                self._steered(int(kind == "continuous"), least, share, target) if settings.entropy_target else least
            )
            self._add(loss, "entropy" if kind == "discrete" else "continuous_entropy", entropy, share, weight)

    def _steered(self, index: int, least: float, share: float, target: float) -> float:
        if not least:
            return 0.0
        shortfall = float(np.clip(1 - share / max(target, 1e-3), -1, 1))
        most = max(0.0, math.log(_LARGEST_WEIGHT / least))
        self._raises[index] = np.clip(self._raises[index] + _INTEGRAL * shortfall, 0, most)
        return least * math.exp(np.clip(self._raises[index] + _PROPORTIONAL * shortfall, 0, most))

    def _add(self, loss: Loss, name: str, entropy: "Tensor", share: float, weight: float) -> None:
        loss.add(f"policy/{name}", entropy, -weight)
        if self._settings.entropy_target:
            loss.log(f"policy/{name}_share", share)
            loss.log(f"policy/{name}_weight", weight)
