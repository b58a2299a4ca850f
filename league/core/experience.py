"""Seats' consecutive decisions, laid end to end so that thousands of short ones cost no more than a few long ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from league.games.protocol import Flags, Floats, Integers, Observations

_BY_TRAJECTORY = ("members", "lengths", "terminated", "memories", "ownership")


@dataclass(frozen=True)
class Trajectories:
    """N trajectories, each of one seat in one game, with T decisions in all."""

    members: Integers  # [N], the number of the live member that played it
    lengths: Integers  # [N]
    terminated: Flags  # [N]
    memories: Floats  # [N, memory], before the first decision
    ownership: Floats  # [N, points] at termination, from that seat's side
    observations: Observations  # [T + the number not terminated, ...]: those end with one more, to bootstrap from
    masks: Flags  # [T, actions]
    actions: Integers  # [T]
    behaviour_log_probs: Floats  # [T]
    versions: Integers  # [T], the step of the weights that chose
    rewards: Floats  # [T], all that reached the seat before its next decision

    def __len__(self) -> int:
        return len(self.actions)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def only(self, kept: Flags) -> Self:
        """Those that `kept`, [N], marks."""
        if kept.all():
            return self
        flags = dict.fromkeys(_BY_TRAJECTORY, kept) | {"observations": kept.repeat(self.lengths + ~self.terminated)}
        decisions = kept.repeat(self.lengths)
        return type(self)(*(array[flags.get(name, decisions)] for name, array in vars(self).items()))

    def split(self, decisions: int) -> tuple[Self, Self]:
        """The fewest trajectories that hold this many decisions, and the rest."""
        count = int(np.searchsorted(self.lengths.cumsum(), decisions)) + 1
        taken = int(self.lengths[:count].sum())
        cuts = dict.fromkeys(_BY_TRAJECTORY, count) | {"observations": taken + int((~self.terminated[:count]).sum())}
        pairs = [(array, cuts.get(name, taken)) for name, array in vars(self).items()]
        return type(self)(*(array[:cut] for array, cut in pairs)), type(self)(*(array[cut:] for array, cut in pairs))


def places(lengths: Integers) -> tuple[Integers, Integers]:
    """For runs of these lengths laid end to end: each row's run, and its place in that run."""
    runs = np.repeat(np.arange(len(lengths)), lengths)
    return runs, np.arange(len(runs)) - (lengths.cumsum() - lengths)[runs]
