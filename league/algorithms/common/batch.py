"""Trajectories as tensors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from league.core.experience import Trajectories, places


@dataclass(frozen=True, slots=True)
class Batch:
    """N trajectories with T decisions in all, among R observations. The others are only there to bootstrap from."""

    observations: Tensor  # [R, ...]
    observed: Tensor  # [N], how many of them each trajectory has
    memories: Tensor  # [N, memory]
    rows: Tensor  # [T], each decision's observation; the seat's next one, unless it terminated, is the row after
    masks: Tensor  # [T, actions]
    actions: Tensor  # [T]
    behaviour_log_probs: Tensor  # [T]
    versions: Tensor  # [T]
    rewards: Tensor  # [T]
    last: Tensor  # [T], whether a trajectory ends here
    terminal: Tensor  # [T], whether it ends because the game terminated
    ownership: Tensor  # [terminal decisions, points]

    @classmethod
    def of(cls, trajectories: Trajectories) -> Self:
        lengths, terminated = trajectories.lengths, trajectories.terminated
        runs, steps = places(lengths)
        observed, last = lengths + ~terminated, steps == lengths[runs] - 1
        arrays = vars(trajectories) | {
            "observed": observed,
            "rows": (observed.cumsum() - observed)[runs] + steps,
            "last": last,
            "terminal": last & terminated[runs],
            "ownership": trajectories.ownership[terminated],
        }
        return cls(**{name: torch.from_numpy(np.ascontiguousarray(arrays[name])) for name in cls.__slots__})
