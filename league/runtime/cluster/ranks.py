"""Data-parallel learners, one for each of torchrun's ranks. They exchange tensors, and never objects."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np
import torch
from torch import Tensor, distributed

from league.algorithms.common.members import Learners
from league.config.settings import RunSettings
from league.networks.devices import CPU, Device


class Task(enum.IntEnum):
    UPDATE = 0
    SHARE = 1
    STOP = 2


def agreed_backend(store: distributed.Store, rank: int, size: int, gpu: str) -> str:
    """NCCL if every rank has a GPU to itself, which NCCL requires, and otherwise gloo, by way of the CPU.

    `gpu` is the UUID of this rank's, or empty. Each rank waits to read every other's, so all choose alike.
    """
    store.set(f"gpu/{rank}", f"gpu:{gpu}")
    gpus = {store.get(f"gpu/{each}") for each in range(size)} - {b"gpu:"}
    return "nccl" if len(gpus) == size else "gloo"


@dataclass(frozen=True, slots=True)
class Ranks:
    """Every rank makes the same calls in the same order. For a learner that is alone, they do nothing."""

    rank: int = 0
    size: int = 1
    place: torch.device = CPU.place  # of the tensors that are exchanged

    @classmethod
    def joined(cls, store: distributed.Store, rank: int, size: int, device: Device, settings: RunSettings) -> Self:
        gpu = str(torch.cuda.get_device_properties(device.place).uuid) if device.place.type == "cuda" else ""
        backend, timeout = agreed_backend(store, rank, size, gpu), timedelta(seconds=settings.stall_seconds)
        distributed.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=timeout)
        return cls(rank, size, device.place if backend == "nccl" else CPU.place)

    def order(
        self, task: Task = Task.STOP, member: int = 0, rate_scale: float = 0, entropy_scale: float = 0
    ) -> tuple[Task, int, float, float]:
        """Broadcast rank 0's order. Other ranks' arguments are ignored."""
        told = self._broadcast(np.array([task, member, rate_scale, entropy_scale], np.float64)).tolist()
        return Task(int(told[0])), int(told[1]), told[2], told[3]

    def average(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        if self.size == 1:
            return list(tensors)
        flat = torch.cat([each.flatten().to(self.place) for each in tensors]) / self.size
        distributed.all_reduce(flat)
        parts = flat.split([each.numel() for each in tensors])
        return [part.view(each.shape).to(each.device) for part, each in zip(parts, tensors, strict=True)]

    def share(self, learners: Learners) -> dict[str, float]:
        """Give all the first rank's state. That makes its resets, and undoes any drift between unlike processors.

        Returns that drift as a metric.
        """
        if self.size == 1:
            return {}
        gap = 0.0
        for name, learner in learners.by_name.items():
            own, before = learner.state(), learner.version
            version, state = (
                int(self._broadcast(np.array([before]))[0]),
                {key: self._broadcast(own[key]) for key in own},
            )
            learner.restore(state)
            learner.version = version
            if version != before:
                learners.renew(name, version)
            else:
                trained = (f"live.{key}" for key in learner.network.trained())
                gap = max(gap, *(float(np.abs(state[key] - own[key]).max()) for key in trained))
        distributed.all_reduce(largest := torch.tensor([gap], device=self.place), distributed.ReduceOp.MAX)
        return {"ranks/weight_gap": largest.item()}

    def _broadcast(self, array: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return array
        distributed.broadcast(tensor := torch.tensor(array, device=self.place), src=0)
        return tensor.cpu().numpy()
