"""Running scales for rewards and advantages. Each keeps its statistics in a small array that is saved with the run."""

import math
from typing import TYPE_CHECKING

import numpy as np

from league.algorithms.common.returns import sum_backwards
from league.config.settings import LearnerSettings
from league.games.protocol import Arrays, Floats

if TYPE_CHECKING:
    from torch import Tensor

    from league.algorithms.common.batch import Batch

_ADVANTAGE_DECAY = 0.98
_RETURN_DECAY = 0.998  # slow, since the values have to follow


class RewardScale:
    """Divides rewards by the game's bound on returns, or else by the running size of the returns seen."""

    def __init__(self, return_bound: float | None, settings: LearnerSettings) -> None:
        self._settings = settings
        self._bound = None if settings.reward_clip else return_bound
        self._size = np.zeros(2, np.float32)  # the returns' running root mean square, and its weight
        self.state: Arrays = {} if self._bound else {"return_size": self._size}

    @property
    def value(self) -> float:
        """The return, in the game's own units, that a value of 1 stands for."""
        return self._bound or float(self._size[0]) or 1.0

    def scaled_rewards(self, batch: "Batch") -> "Tensor":
        """Also take the batch's returns into the running size."""
        rewards, clip = batch["rewards"], self._settings.reward_clip
        if not self._bound:
            rewards = rewards.clamp(-clip, clip) if clip else rewards
            # In float64, since the squares can overflow float32.
            returns = sum_backwards(rewards.double(), self._settings.discount * ~batch.last)
            size, weight = self._size.tolist()
            squares = _RETURN_DECAY * weight * size**2 + returns.square().mean().item()
            weight = _RETURN_DECAY * weight + 1
            self._size[:] = min(math.sqrt(squares / weight), float(np.finfo(np.float32).max)), weight
        return rewards / self.value


def take_in(advantages: "Tensor", moments: Floats) -> None:
    """Update `moments`, [2], which holds decaying sums of the advantages' mean squares and of their weights."""
    moments *= _ADVANTAGE_DECAY
    moments += np.array([advantages.square().mean().item(), 1.0], np.float32)


def root_mean_square(moments: Floats) -> float:
    return float(np.sqrt(moments[0] / moments[1] + 1e-8))


def migrated(state: Arrays) -> Arrays:
    """Format 1 stored the returns' summed squares, which float32 holds only for some scales of reward."""
    if "return_moments" not in state:
        return state
    squares, weight = state["return_moments"]
    return {**state, "return_size": np.array([math.sqrt(squares / weight) if weight else 0, weight], np.float32)}
