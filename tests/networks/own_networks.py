"""Networks as a user would write them."""

import torch
from torch import nn


class Headed(nn.Module):
    """Predicts the owners of a board, and has a head of its own that no built-in loss trains."""

    def __init__(self, spec):
        super().__init__()
        self.body = nn.Sequential(nn.Flatten(), nn.Linear(torch.Size(spec.observation_shape).numel(), 6), nn.Tanh())
        sizes = {"logits": spec.actions, "values": 1, "ownership": spec.final_targets["ownership"][0], "mood": 2}
        self.names, self.heads = list(sizes), nn.ModuleList(nn.Linear(6, size) for size in sizes.values())

    def forward(self, observations):
        features = self.body(observations)
        return {name: head(features) for name, head in zip(self.names, self.heads, strict=True)}


class Recurrent(nn.Module):
    memory_size = 5

    def __init__(self, spec, named=True):
        super().__init__()
        self.named = named
        self.cell = nn.GRUCell(torch.Size(spec.observation_shape).numel(), self.memory_size)
        self.policy, self.value = nn.Linear(self.memory_size, spec.actions), nn.Linear(self.memory_size, 1)

    def forward(self, observations, memory):
        memory = self.cell(observations.flatten(1), memory)
        outputs = {"logits": self.policy(memory), "values": self.value(memory), "memory": memory}
        return outputs | {"mood": memory[:, :2].square()} if self.named else tuple(outputs.values())


class Returning(nn.Module):
    """Returns a policy and a value, and zeros of the width given for each other head."""

    def __init__(self, spec, dtype="float32", **widths):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1))
        self.dtype, self.widths = getattr(torch, dtype), widths
        self.plain = {"logits": spec.actions, "values": 1}

    def forward(self, observations):
        plain = {name: torch.zeros(len(observations), width) for name, width in self.plain.items()}
        return plain | {name: torch.zeros(len(observations), n, dtype=self.dtype) for name, n in self.widths.items()}


class Unnamed(Returning):
    def forward(self, observations):
        return tuple(super().forward(observations).values())


class WithMemory(Returning):
    def __init__(self, spec, size=None, **widths):
        super().__init__(spec, **widths)
        self.memory_size = size

    def forward(self, observations, memory):
        return super().forward(observations)


class OptionalMemory(Returning):
    def forward(self, observations, memory=None):
        assert memory is None
        return super().forward(observations)


def not_a_module(spec):
    return spec.actions
