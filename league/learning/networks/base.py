"""What every network offers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class Outputs(NamedTuple):
    logits: Tensor  # [B, actions]
    values: Tensor  # [B], for the observing seat
    ownership: Tensor  # [B, points], for the observing seat; no columns unless the network predicts it


class Network(nn.Module):
    """Muon trains the matrices of any part that is named `trunk`."""

    def unroll(self, observations: Tensor, memories: Tensor, lengths: Tensor) -> tuple[Outputs, Tensor]:
        """B observations, which are N seats' consecutive ones laid end to end, with `lengths` [N].

        `memories`, [N, memory], is what each seat remembered before its first, and is returned as it is after its last.
        A network that has no memory only defines `forward`, and may be given rows of padding.
        """
        return self(observations), memories

    def step(self, observations: Tensor, memories: Tensor) -> tuple[Outputs, Tensor]:
        """`unroll` for one decision of each seat, with no branch on the data, so that it can be exported."""
        return self(observations), memories

    def weights(self) -> dict[str, NDArray[Any]]:
        """A copy, which later training leaves alone."""
        return {name: tensor.detach().numpy().copy() for name, tensor in self.tensors().items()}

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(torch.from_numpy(weights[name]).view_as(tensor))

    def tensors(self) -> dict[str, Tensor]:
        return {**dict(self.named_parameters()), **dict(self.named_buffers())}

    def trained(self) -> dict[str, Tensor]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}


def margin(ownership: Tensor) -> Tensor:
    """The lead in points, [B], scaled so that a quarter of the board is worth as much as a win."""
    return ownership.sum(1) * (4 / max(1, ownership.shape[1]))


def padded(observations: Tensor) -> Tensor:
    """Add rows of zeros up to one of 32 sizes an octave: each new shape costs a kernel, and memory for it."""
    rows = len(observations)
    spare = -rows % (1 << max(1, rows.bit_length() - 6))
    return torch.cat([observations, observations.new_zeros(spare, *observations.shape[1:])]) if spare else observations
