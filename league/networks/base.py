"""What every network offers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from league.networks.layers import Residual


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

    def tied(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """The gradients of `trained`, averaged wherever weights are to stay equal."""
        return gradients

    def weights(self) -> dict[str, NDArray[Any]]:
        """A copy, which later training leaves alone."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.tensors().items()}

    @torch.no_grad()
    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(torch.from_numpy(weights[name]).view_as(tensor))

    def tensors(self) -> dict[str, Tensor]:
        return {**dict(self.named_parameters()), **dict(self.named_buffers())}

    def trained(self) -> dict[str, Tensor]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}


class Front(NamedTuple):
    """What a network's first stages made of B observations."""

    stages: int
    features: Tensor  # [B, ...]


class StagedNetwork(Network):
    """One that can be begun in one place and finished in another. A stage is the first layer, or a residual block."""

    def unroll(
        self, observations: Tensor, memories: Tensor, lengths: Tensor, front: Front | None = None
    ) -> tuple[Outputs, Tensor]:
        return self(observations, front), memories

    def first_stages(self, observations: Tensor, stages: int) -> Tensor:
        return _through(self._body()[: self._cut(stages)], self._inputs(observations))

    def _features(self, inputs: Tensor, front: Front | None) -> Tensor:
        """What the whole body makes of the inputs."""
        return (
            _through(self._body()[self._cut(front.stages) :], front.features)
            if front
            else _through(self._body(), inputs)
        )

    def _cut(self, stages: int) -> int:
        """A guest may have fewer."""
        return [end for end, layer in enumerate(self._body(), 1) if isinstance(layer, nn.ReLU | Residual)][:stages][-1]

    def _inputs(self, observations: Tensor) -> Tensor:
        raise NotImplementedError

    def _body(self) -> list[nn.Module]:
        raise NotImplementedError


def _through(layers: list[nn.Module], features: Tensor) -> Tensor:
    for layer in layers:
        features = layer(features)
    return features


def margin(ownership: Tensor) -> Tensor:
    """The lead in points, [B], scaled so that a quarter of the board is worth as much as a win."""
    return ownership.sum(1) * (4 / max(1, ownership.shape[1]))


def padded(observations: Tensor, sizes_an_octave: int = 32) -> Tensor:
    """Add rows of zeros up to one of a few sizes: each new shape costs a kernel, and memory for it."""
    rows = len(observations)
    spare = -rows % (1 << max(1, rows.bit_length() - sizes_an_octave.bit_length()))
    return torch.cat([observations, observations.new_zeros(spare, *observations.shape[1:])]) if spare else observations
