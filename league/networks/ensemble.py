"""An ensemble of deterministic actors and their critics, for DDPG and TD3."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec
from league.networks.base import Heads, Network, Seen
from league.networks.normaliser import Normaliser
from league.networks.reader import Categories

_LOG_STD = -1.5  # as a logit: a player's spread is 0.13 times its temperature, so that a level can weaken it
_QUIET = 0.1  # the factor on a last layer's first weights


class Perceptrons(nn.Module):
    """M multi-layer perceptrons of one shape, which run as one. Each has a row of `weights`, [M, all its weights]."""

    def __init__(self, count: int, sizes: Sequence[int]) -> None:
        super().__init__()
        self._layers = list(itertools.pairwise(sizes))
        self._lengths = [length for inputs, outputs in self._layers for length in (inputs * outputs, outputs)]
        self.weights = nn.Parameter(torch.empty(count, sum(self._lengths)))
        with torch.no_grad():
            for part, (inputs, _) in zip(self.weights.split(self._lengths, 1), _twice(self._layers), strict=True):
                part.uniform_(-1, 1).div_(math.sqrt(inputs))
            self.weights[:, -sum(self._lengths[-2:]) :] *= _QUIET

    def forward(self, features: Tensor, weights: Tensor | None = None) -> Tensor:
        """From [M, B, inputs] to [M, B, outputs]. `weights` are M other rows to use, such as a target's."""
        parts = (self.weights if weights is None else weights).split(self._lengths, 1)
        for layer, shape in enumerate(self._layers):
            features = features.relu_() if layer else features
            features = torch.baddbmm(parts[2 * layer + 1][:, None], features, parts[2 * layer].unflatten(1, shape))
        return features


def _twice(layers: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    return [layer for layer in layers for _ in ("weight", "bias")]


class Ensemble(Network):
    """Each head's actor proposes an action. The network plays the one that the heads' critics rate highest together."""

    noise: Tensor

    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.heads, hidden = settings.heads, [settings.width] * (settings.blocks + 1)
        self.normaliser = Normaliser(math.prod(spec.observation_shape))
        self.categories = Categories(spec.counts) if spec.counts else None
        inputs = math.prod(spec.observation_shape) + sum(each.size for each in spec.counts)
        self.actors = Perceptrons(self.heads, [inputs, *hidden, spec.continuous])
        # Head k has critic k, and with twins also critic k + heads.
        self.critics = Perceptrons(self.heads * (1 + settings.twins), [inputs + spec.continuous, *hidden, 1])
        self.register_buffer("noise", torch.zeros(1))  # the learner's σ, which reaches the actors with the weights

    def read(self, observations: Tensor) -> Tensor:
        inputs: Tensor = self.normaliser(observations.flatten(1).float())
        return torch.cat([inputs, self.categories(observations)], 1) if self.categories else inputs

    def propose(self, inputs: Tensor, weights: Tensor | None = None) -> Tensor:
        """Return each actor's action before its tanh, [heads, B, continuous]."""
        proposals: Tensor = self.actors(inputs.expand(self.heads, -1, -1), weights)
        return proposals

    def rate(self, inputs: Tensor, actions: Tensor, weights: Tensor) -> Tensor:
        """Return the Qs, [M, B], of the M critics with these weights. `actions` is [M or 1, B, continuous]."""
        pairs = torch.cat([inputs.expand(len(weights), -1, -1), actions.expand(len(weights), -1, -1)], 2)
        values: Tensor = self.critics(pairs, weights)[:, :, 0]
        return values

    def forward(self, seen: Seen) -> Heads:
        inputs = self.read(seen.observations)
        proposals = self.propose(inputs).tanh().transpose(0, 1)
        repeated = inputs[:, None].expand(-1, self.heads, -1).flatten(0, 1)
        ratings = self.rate(repeated, proposals.flatten(0, 1)[None], self.critics.weights[: self.heads])
        values, best = ratings.mean(0).reshape(-1, self.heads).max(1)
        means = proposals.gather(1, best[:, None, None].expand(-1, 1, proposals.shape[2]))[:, 0]
        return {
            "logits": torch.cat([means, torch.full_like(means, _LOG_STD)], 1),
            "values": values,
            "proposals": proposals,
            "noise": self.noise.expand_as(values),
        }

    def observe(self, seen: Seen) -> None:
        self.normaliser.observe(seen.observations.flatten(1))
