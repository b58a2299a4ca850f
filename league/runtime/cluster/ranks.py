"""Data-parallel learners, one for each of torchrun's ranks. They exchange tensors, and never objects."""

import enum
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from datetime import timedelta
from typing import Self

import numpy as np
import torch
from torch import Tensor, distributed

from league.algorithms.common.members import Members
from league.config.settings import RunSettings
from league.core.progress import SchedulePoint
from league.networks.devices import CPU, Device


class Task(enum.IntEnum):
    UPDATE = 0
    SHARE = 1
    STOP = 2


@dataclass(frozen=True, slots=True)
class Order:
    """What rank 0 tells the other ranks to do next."""

    task: Task = Task.STOP
    member: int = 0  # the number of the live member to update
    point: SchedulePoint = field(default_factory=SchedulePoint)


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

    def broadcast(self, order: Order | None = None) -> Order:
        """Return rank 0's order, on every rank. The other ranks give none."""
        order = order or Order()
        task, member, *point = self._broadcast(np.array([order.task, order.member, *astuple(order.point)])).tolist()
        return Order(Task(int(task)), int(member), SchedulePoint(*point))

    def average(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        if self.size == 1:
            return list(tensors)
        flat = torch.cat([each.flatten().to(self.place) for each in tensors]) / self.size
        distributed.all_reduce(flat)
        parts = flat.split([each.numel() for each in tensors])
        return [part.view(each.shape).to(each.device) for part, each in zip(parts, tensors, strict=True)]

    def share(self, members: Members) -> dict[str, float]:
        """Give every rank the state of rank 0. That applies its resets, and undoes any drift between unlike processors.

        Return the drift as a metric.
        """
        if self.size == 1:
            return {}
        gap = 0.0
        for member in members.values():
            own_weights, version = member.learner.weights(), int(self._broadcast(np.array([member.version]))[0])
            member.learner.restore({key: self._broadcast(array) for key, array in member.learner.state().items()})
            if version != member.version:
                member.renew(version)
                continue
            for key, array in member.learner.weights().items():
                gap = max(gap, float(np.abs(np.subtract(array, own_weights[key], dtype=np.float64)).max(initial=0)))
        distributed.all_reduce(largest := torch.tensor([gap], device=self.place), distributed.ReduceOp.MAX)
        return {"ranks/weight_gap": largest.item()}

    def _broadcast(self, array: np.ndarray) -> np.ndarray:
        if self.size == 1:
            return array
        distributed.broadcast(tensor := torch.tensor(array, device=self.place), src=0)
        return tensor.cpu().numpy()
