"""The parts that the networks share."""

import functools
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from league.networks import precision


def board_trunk(planes: int, width: int, blocks: int) -> nn.Sequential:
    return nn.Sequential(
        _Convolution(planes, width),
        nn.ReLU(inplace=True),
        *(_BoardResidual(width) for _ in range(blocks - 1)),
        _PooledBias(width),
        _BoardResidual(width),
    )


class Residual(nn.Module):
    def __init__(self, make_layer: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.first, self.second = make_layer(), quiet(make_layer())

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu_(self.second(functional.relu_(self.first(features))).add_(features))


class _Convolution(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)
        _kernels()

    def forward(self, features: Tensor) -> Tensor:
        if _kernels().applies(features, self.weight):
            return cast(Tensor, _kernels().Convolution.apply(features, self.weight, self.bias))
        return super().forward(features)


class _BoardResidual(Residual):
    def __init__(self, width: int) -> None:
        super().__init__(lambda: _Convolution(width, width))

    def forward(self, features: Tensor) -> Tensor:
        weights = self.first.weight, self.first.bias, self.second.weight, self.second.bias
        if _kernels().applies(features, weights[0]):
            return cast(Tensor, _kernels().ResidualBlock.apply(features, *weights))
        return super().forward(features)


@functools.cache
def _kernels() -> Any:
    """The kernels are imported when the first board network is made. Other networks need no numba."""
    from league.networks.kernels import arithmetic, convolution

    if precision.allows_integers:
        arithmetic.integers_are_faster()  # now, so that no budget pays for compiling
    return convolution


class _PooledBias(nn.Module):
    """Lets every point know about the whole board."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = quiet(nn.Linear(width, width))

    def forward(self, features: Tensor) -> Tensor:
        bias: Tensor = self.linear(pooled(by_point(features)))
        return features + bias[:, :, None, None]


def by_point(features: Tensor) -> Tensor:
    """[B, C, H, W] as [B, H * W, C], which in channels-last layout copies nothing."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


def pooled(points: Tensor) -> Tensor:
    """The mean of [B, points, C] over its points. Unlike `mean`, it writes out no gradient for each."""
    return points.sum(1) / points.shape[1]


@torch.no_grad()
def quiet(layer: nn.Module) -> nn.Module:
    """Start a layer near zero. That stands in for normalisation, which would cost time."""
    layer.get_parameter("weight").mul_(0.1)
    layer.get_parameter("bias").zero_()
    return layer
