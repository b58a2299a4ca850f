"""Winograd's convolution as layers of torch's, with their gradients."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from league.games.protocol import Floats
from league.networks.kernels.arithmetic import kernels_for
from league.networks.kernels.lanes import LANES

_NO_BIAS, _NOTHING = torch.empty(0), torch.empty(0, 0, 0, 0)


def applies(features: Tensor, weight: Tensor) -> bool:
    is_plain = features.is_cpu and features.dtype == torch.float32
    return is_plain and not torch.compiler.is_exporting() and min(weight.shape[:2]) >= LANES


class Convolution(torch.autograd.Function):
    """`conv2d` with a padding of 1."""

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(features, weight)
        return _convolve(features, weight, bias)

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        features, weight = context.saved_tensors
        earlier = _convolve(slopes, _reversed(weight)) if context.needs_input_grad[0] else None
        return earlier, *_weight_slopes(features, slopes)


class ResidualBlock(torch.autograd.Function):
    """`relu(second(relu(first(features))) + features)`, with few passes over memory."""

    @staticmethod
    def forward(context: Any, features: Tensor, first: Tensor, bias: Tensor, second: Tensor, late: Tensor) -> Tensor:
        hidden = _convolve(features, first, bias, rectify=True)
        out = _convolve(hidden, second, late, skip=features, rectify=True)
        context.save_for_backward(features, first, hidden, second, out)
        return out

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, ...]:
        features, first, hidden, second, out = context.saved_tensors
        slopes = torch.ops.aten.threshold_backward(slopes, out, 0)
        inner = _convolve(slopes, _reversed(second), gate=hidden)
        earlier = _convolve(inner, _reversed(first), skip=slopes)
        return earlier, *_weight_slopes(features, inner), *_weight_slopes(hidden, slopes)


def _convolve(
    features: Tensor,
    weight: Tensor,
    bias: Tensor = _NO_BIAS,
    skip: Tensor = _NOTHING,
    gate: Tensor = _NOTHING,
    rectify: bool = False,
) -> Tensor:
    if features.shape[1] != weight.shape[1]:
        raise ValueError(f"The filters take {weight.shape[1]} channels, and were given {features.shape[1]}.")
    out = torch.empty(len(features), len(weight), *features.shape[2:], memory_format=torch.channels_last)
    given = _boards(features), _boards(weight.transpose(0, 1)), bias.numpy(force=True), _boards(skip), _boards(gate)
    kernels_for(given[0]).convolve(*given, rectify, _boards(out))
    return out


def _weight_slopes(features: Tensor, slopes: Tensor) -> tuple[Tensor, Tensor]:
    filters, bias = torch.empty(features.shape[1], 3, 3, slopes.shape[1]), torch.empty(slopes.shape[1])
    boards = _boards(features)
    kernels_for(boards).weight_slopes(boards, _boards(slopes), filters.numpy(), bias.numpy())
    return filters.permute(3, 0, 1, 2), bias


def _reversed(weight: Tensor) -> Tensor:
    """The filters that take a gradient backwards."""
    return weight.transpose(0, 1).flip(2, 3)


def _boards(tensor: Tensor) -> Floats:
    """[B, C, H, W] as [B, H, W, C], which in channels-last layout copies nothing."""
    return np.ascontiguousarray(tensor.numpy(force=True).transpose(0, 2, 3, 1))
