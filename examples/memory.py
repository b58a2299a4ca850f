"""A network with a memory: a GRU cell whose state each seat carries from one decision to the next."""

import math

from torch import nn


class Recurrent(nn.Module):
    def __init__(self, spec, units=32):
        super().__init__()
        self.memory_size = units
        self.trunk = nn.Sequential(nn.Flatten(), nn.Linear(math.prod(spec.observation_shape), units), nn.ReLU())
        self.cell = nn.GRUCell(units, units)
        self.policy = nn.Linear(units, spec.actions)
        self.value = nn.Linear(units, 1)

    def forward(self, observations, memory):
        memory = self.cell(self.trunk(observations), memory)
        return {"logits": self.policy(memory), "values": self.value(memory), "memory": memory}
