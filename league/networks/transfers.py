"""Copies between the CPU and a GPU. One to the CPU waits for all the GPU's work, so many tensors travel as one."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor


def sent(tensor: Tensor, place: torch.device) -> Tensor:
    """Start a copy to the device, and do not wait for it."""
    is_pinned = place.type == "cuda" and tensor.numel()
    return (tensor.pin_memory() if is_pinned else tensor).to(place, non_blocking=True)


def fetched(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors on the CPU, with one wait for each dtype. Gradients flow back with none."""
    found = dict(tensors)
    for dtype in {each.dtype for each in tensors.values()}:
        away = {name: each for name, each in tensors.items() if each.dtype == dtype and not each.is_cpu}
        if away:
            flat = torch.cat([each.flatten() for each in away.values()])
            joined = _Fetch.apply(flat)  # type: ignore[no-untyped-call]
            parts = joined.split([each.numel() for each in away.values()])
            found |= {name: part.view(each.shape) for (name, each), part in zip(away.items(), parts, strict=True)}
    return found


class _Fetch(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: Tensor) -> Tensor:
        context.place = tensor.device
        return tensor.cpu()

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> Tensor:
        return sent(slopes, context.place)
