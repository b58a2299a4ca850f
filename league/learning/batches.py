"""Trajectories laid end to end as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from league.learning.trajectories import Trajectory


@dataclass(frozen=True, slots=True)
class Batch:
    """T decisions in all, among R observations. The other observations are only there to bootstrap from."""

    observations: Tensor  # [R, ...]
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
    def of(cls, trajectories: Sequence[Trajectory]) -> Self:
        def joined(field: str) -> Tensor:
            return torch.from_numpy(np.concatenate([getattr(each, field) for each in trajectories]))

        starts = np.cumsum([0, *(len(each.observations) for each in trajectories[:-1])])
        rows = np.concatenate([start + np.arange(len(each)) for start, each in zip(starts, trajectories, strict=True)])
        ends = np.cumsum([len(each) for each in trajectories]) - 1
        last, terminal = np.zeros((2, len(rows)), np.bool_)
        last[ends] = True
        terminal[ends] = [each.terminated for each in trajectories]
        owners = [each.ownership for each in trajectories if each.terminated]
        return cls(
            observations=joined("observations"),
            rows=torch.from_numpy(rows),
            masks=joined("masks"),
            actions=joined("actions"),
            behaviour_log_probs=joined("behaviour_log_probs"),
            versions=joined("versions"),
            rewards=joined("rewards"),
            last=torch.from_numpy(last),
            terminal=torch.from_numpy(terminal),
            ownership=torch.from_numpy(np.stack(owners)) if owners else torch.zeros(0, 1),
        )
