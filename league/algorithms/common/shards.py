"""Cutting a batch into shards, for the learner's threads, and so that memory does not grow with the batch."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from league.core.experience import Experience
from league.games.protocol import GameSpec
from league.networks.base import Network, Seen
from league.networks.devices import Device

_CACHED_ROWS = {"flat": math.inf, "board": 320, "pixels": 24}  # whose activations stay in a CPU's cache
_WORKING_SHARE = 0.25  # of the memory, for the shards that the threads are working on


@dataclass(frozen=True, slots=True)
class Shard:
    seen: Seen
    memories: Tensor  # [trajectories, memory]
    lengths: Tensor  # [trajectories]; without a memory, neither is read
    is_kept: bool  # whether its activations are kept from the forward pass for the backward one


class Sharding:
    def __init__(self, network: Network, spec: GameSpec, device: Device, threads: int) -> None:
        self._device, self._threads, memory = device, threads, network.memory
        self._kept_rows = device.activation_bytes / max(1, _bytes_a_row(network, spec, memory, device))
        cached_rows = math.inf if device.place.type != "cpu" or memory else _CACHED_ROWS[spec.trunk]
        self._shard_rows = max(1.0, min(cached_rows, _WORKING_SHARE * self._kept_rows / threads))

    def split(self, experience: Experience, only: Tensor | None = None, threads: int = 0) -> list[Shard]:
        """`only` picks rows among the observations, for a network without a memory. `threads` may be fewer than all."""
        threads = threads or self._threads
        seen = seen_in(experience) if only is None else seen_in(experience).rows(only)
        first_memories = torch.from_numpy(experience.per_trajectory["memories"])
        observed, rows = torch.from_numpy(experience.observed), len(seen.observations)
        if first_memories.numel():  # A trajectory's rows depend on each other, so it stays whole.
            ends = experience.observed.cumsum()
            counts = np.unique((ends - 1) // math.ceil(self._shard_rows), return_counts=True)[1].tolist()
            lengths, memories = observed.split(counts), first_memories.split(counts)
            parts = seen.split([int(each.sum()) for each in lengths])
        else:
            rounds = max(1, math.ceil(rows / self._shard_rows / threads))
            parts = seen.map(self._device.padded).chunks(threads * rounds)
            lengths, memories = (observed,) * len(parts), (first_memories,) * len(parts)
        are_kept = np.cumsum([len(each.observations) for each in parts]) <= self._kept_rows
        return list(map(Shard, parts, memories, lengths, are_kept.tolist()))


def seen_in(experience: Experience) -> Seen:
    """Return the network's inputs. The states have no columns if none were recorded, and a critic still runs."""
    arrays = experience.per_observation
    masks = torch.from_numpy(experience.masks_by_observation()) if "last_masks" in experience.per_trajectory else None
    states = arrays.get("states", np.zeros((len(arrays["observations"]), 0), np.float32))
    next_actions = torch.from_numpy(arrays["next_actions"]) if "next_actions" in arrays else None
    return Seen(torch.from_numpy(arrays["observations"]), masks, torch.from_numpy(states), next_actions)


def _bytes_a_row(network: Network, spec: GameSpec, memory: int, device: Device) -> float:
    """Measure what autograd saves for one more row. The weights are saved too, but for any number of rows alike."""

    def saved_for(rows: int) -> int:
        storages: dict[int, int] = {}

        def note(tensor: Tensor) -> Tensor:
            storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        observations = torch.from_numpy(np.zeros((rows, *spec.observation_shape), spec.observation_dtype))
        seen = Seen(observations, torch.ones(rows, spec.actions, dtype=torch.bool), torch.zeros(rows, spec.state_size))
        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            device.unroll(network, seen, torch.zeros(rows, memory), torch.ones(rows, dtype=torch.int64))
        return sum(storages.values())

    return (saved_for(8) - saved_for(4)) / 4
