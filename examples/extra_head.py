"""A network with an extra head, and the loss that trains it. The auxiliary target is the mask of legal actions."""

import math

from pydantic import Field
from torch import nn

import league


class Net(nn.Module):
    def __init__(self, spec, units=64):
        super().__init__()
        self.trunk = nn.Sequential(nn.Flatten(), nn.Linear(math.prod(spec.observation_shape), units), nn.ReLU())
        self.policy = nn.Linear(units, spec.actions)
        self.value = nn.Linear(units, 1)
        self.legal = nn.Linear(units, spec.actions)

    def forward(self, observations):
        features = self.trunk(observations)
        return {"logits": self.policy(features), "values": self.value(features), "legal": self.legal(features)}


class PredictLegal(league.VTrace):
    class Settings(league.VTrace.Settings):
        legal_weight: float = Field(1.0, ge=0, description="Weight of the legal head's cross-entropy.")

    def loss(self, batch, outputs):
        loss = super().loss(batch, outputs)
        error = nn.functional.binary_cross_entropy_with_logits(outputs["legal"], batch["masks"].float())
        loss.add("loss/legal", error, self.settings.legal_weight)
        return loss
