"""The parts that the networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional


def board_trunk(planes: int, width: int, blocks: int) -> nn.Sequential:
    def convolution(inputs: int = width) -> nn.Module:
        return nn.Conv2d(inputs, width, 3, padding=1)

    return nn.Sequential(
        convolution(planes),
        nn.ReLU(inplace=True),
        *(Residual(convolution) for _ in range(blocks - 1)),
        _PooledBias(width),
        Residual(convolution),
    )


class Residual(nn.Module):
    def __init__(self, make_layer: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.first, self.second = make_layer(), quiet(make_layer())

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu_(self.second(functional.relu_(self.first(features))).add_(features))


class _PooledBias(nn.Module):
    """Lets every point know about the whole board."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = quiet(nn.Linear(width, width))

    def forward(self, features: Tensor) -> Tensor:
        bias: Tensor = self.linear(by_point(features).mean(1))
        return features + bias[:, :, None, None]


def by_point(features: Tensor) -> Tensor:
    """[B, C, H, W] as [B, H * W, C], which in channels-last layout copies nothing."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


@torch.no_grad()
def quiet(layer: nn.Module) -> nn.Module:
    """Start a layer near zero. That stands in for normalisation, which would cost time."""
    layer.get_parameter("weight").mul_(0.1)
    layer.get_parameter("bias").zero_()
    return layer
