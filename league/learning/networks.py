"""The networks, chosen from what a game declares."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from league.games.protocol import GameSpec
from league.run.settings import NetworkSettings

_HEAD_UNITS = 32


class Outputs(NamedTuple):
    logits: Tensor  # [B, actions]
    values: Tensor  # [B], for the observing seat
    ownership: Tensor  # [B, points], for the observing seat; no columns unless the game declares it


class Network(nn.Module):
    """Maps observations to `Outputs`. Muon trains the matrices of `trunk`."""

    trunk: nn.Module
    __call__: Callable[..., Outputs]

    def weights(self) -> dict[str, NDArray[Any]]:
        """A copy, which later training leaves alone."""
        return {name: parameter.detach().numpy().copy() for name, parameter in self.named_parameters()}

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        for name, parameter in self.named_parameters():
            parameter.copy_(torch.from_numpy(weights[name]).view_as(parameter))


def make_network(spec: GameSpec, settings: NetworkSettings) -> Network:
    kind = BoardNetwork if spec.per_point_actions else FlatNetwork
    return kind(spec, settings.width, settings.blocks)


def margin(ownership: Tensor) -> Tensor:
    """The lead in points, [B], scaled so that a quarter of the board is worth as much as a win."""
    return ownership.sum(1) * (4 / max(1, ownership.shape[1]))


def padded(observations: Tensor) -> Tensor:
    """Add rows of zeros up to one of eight sizes an octave: each new shape costs a kernel, and memory for it."""
    rows = len(observations)
    spare = -rows % (1 << max(1, rows.bit_length() - 4))
    return torch.cat([observations, observations.new_zeros(spare, *observations.shape[1:])]) if spare else observations


class BoardNetwork(Network):
    def __init__(self, spec: GameSpec, width: int, blocks: int) -> None:
        super().__init__()
        planes, height, columns = spec.observation_shape

        def convolution(inputs: int = width) -> nn.Module:
            return nn.Conv2d(inputs, width, 3, padding=1)

        self.trunk = nn.Sequential(
            convolution(planes),
            nn.ReLU(inplace=True),
            *(_Residual(convolution) for _ in range(blocks - 1)),
            _PooledBias(width),
            _Residual(convolution),
        )
        self.per_point = _quiet(nn.Linear(width, 1 + spec.ownership))
        # The pooled input planes tell the head its colour, from which it learns the komi.
        self.head = nn.Sequential(
            nn.Linear(width + planes + 2, _HEAD_UNITS),
            nn.ReLU(inplace=True),
            _quiet(nn.Linear(_HEAD_UNITS, 1 + spec.actions - height * columns)),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, observations: Tensor) -> Outputs:
        planes = observations.to(torch.float32, memory_format=torch.channels_last)
        features = _by_point(self.trunk(planes))
        per_point = self.per_point(features)
        ownership = per_point[:, :, 1:].flatten(1).tanh()
        lead, certainty = margin(ownership.detach()), margin(ownership.detach().abs()) / 4
        summary = [features.mean(1), _by_point(planes).mean(1), lead[:, None], certainty[:, None]]
        head = self.head(torch.cat(summary, 1))
        return Outputs(torch.cat([per_point[:, :, 0], head[:, 1:]], 1), (head[:, 0] + lead).tanh(), ownership)


class FlatNetwork(Network):
    def __init__(self, spec: GameSpec, width: int, blocks: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Linear(math.prod(spec.observation_shape), width),
            nn.ReLU(inplace=True),
            *(_Residual(lambda: nn.Linear(width, width)) for _ in range(blocks)),
        )
        self.head = _quiet(nn.Linear(width, 1 + spec.actions))

    def forward(self, observations: Tensor) -> Outputs:
        head = self.head(self.trunk(observations.flatten(1).float()))
        return Outputs(head[:, 1:], head[:, 0].tanh(), head[:, :0])


class _Residual(nn.Module):
    def __init__(self, make_layer: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.first, self.second = make_layer(), _quiet(make_layer())

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu_(self.second(functional.relu_(self.first(features))).add_(features))


class _PooledBias(nn.Module):
    """Lets every point know about the whole board."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = _quiet(nn.Linear(width, width))

    def forward(self, features: Tensor) -> Tensor:
        bias: Tensor = self.linear(_by_point(features).mean(1))
        return features + bias[:, :, None, None]


def _by_point(features: Tensor) -> Tensor:
    """[B, C, H, W] as [B, H * W, C], which in channels-last layout copies nothing."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


@torch.no_grad()
def _quiet(layer: nn.Module) -> nn.Module:
    """Start a layer near zero. That stands in for normalisation, which would cost time."""
    layer.get_parameter("weight").mul_(0.1)
    layer.get_parameter("bias").zero_()
    return layer
