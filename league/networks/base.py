"""What every network offers."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from league.networks.layers import Residual
from league.networks.normaliser import Normaliser
from league.networks.transfers import fetched

# A network's outputs by name, each [B, ...] and from the point of view of the seat that observes. Every network has
# `logits`, [B, spec.logits], and `values`, [B].
Heads: TypeAlias = dict[str, Tensor]


class Seen(NamedTuple):
    """What a network is given for B decisions."""

    observations: Tensor  # [B, *observation_shape]
    masks: Tensor | None = None  # [B, actions], which a network that reads the legal moves needs
    states: Tensor | None = None  # [B, state_size], which only the learner has
    next_actions: Tensor | None = None  # [B, K], those that followed, along which the learner unrolls a model

    def map(self, change: Callable[[Tensor], Tensor]) -> "Seen":
        return Seen(change(self.observations), *(None if each is None else change(each) for each in self[1:]))

    def rows(self, rows: Tensor | slice) -> "Seen":
        return self.map(lambda each: each[rows])

    def split(self, sizes: Sequence[int]) -> list["Seen"]:
        return [self.rows(slice(*ends)) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]

    def chunks(self, count: int) -> list["Seen"]:
        return self.split([len(each) for each in self.observations.chunk(count)])


class Network(nn.Module):
    """A network without memory only defines `forward`, from what is seen to heads. It may be given rows of padding.

    Parameter names are part of the stored format. Muon trains the matrices of any part that is named `trunk`.
    """

    memory = 0  # the number of values that a seat carries from one decision to the next

    def unroll(self, seen: Seen, memories: Tensor, lengths: Tensor) -> tuple[Heads, Tensor]:
        """Run N trajectories whose observations are laid end to end. `lengths` is [N].

        `memories`, [N, memory], is what each seat remembered before its first observation. It is returned as it is
        after the last.
        """
        return self(seen), memories

    def step(self, seen: Seen, memories: Tensor) -> tuple[Heads, Tensor]:
        """Run one decision of each seat, with no branch on the data, so that it can be exported."""
        return self(seen), memories

    def observe(self, seen: Seen) -> None:
        """Take a batch into the running statistics of the inputs, if the network keeps any."""

    def statistics(self) -> list[Tensor]:
        """Return the tensors that `observe` changes."""
        return [each for part in self.modules() if isinstance(part, Normaliser) for each in part.buffers()]

    def share_statistics(self, other: "Network") -> None:
        """Use the very statistics of another network of the same shape from now on."""
        for own, theirs in zip(self.statistics(), other.statistics(), strict=True):
            own.data = theirs.data

    def tied(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        """Average the gradients of `trained` wherever weights are to stay equal."""
        return gradients

    def weights(self) -> dict[str, NDArray[Any]]:
        """Return a copy of the weights, which later training leaves alone."""
        tensors = fetched({name: tensor.detach() for name, tensor in self.tensors().items()})
        return {name: tensor.numpy().copy() for name, tensor in tensors.items()}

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
    """A network whose first stages can run in another process. A stage is the first layer, or a residual block."""

    def unroll(self, seen: Seen, memories: Tensor, lengths: Tensor, front: Front | None = None) -> tuple[Heads, Tensor]:
        return self(seen, front), memories

    def first_stages(self, seen: Seen, stages: int) -> Tensor:
        return _through(self._body()[: self._cut(stages)], self._inputs(seen))

    def _features(self, inputs: Tensor, front: Front | None) -> Tensor:
        """Run the body, or the rest of it if its first stages have been run."""
        return (
            _through(self._body()[self._cut(front.stages) :], front.features)
            if front
            else _through(self._body(), inputs)
        )

    def _cut(self, stages: int) -> int:
        """Return the number of layers in that many stages. A guest's network may have fewer stages."""
        return [end for end, layer in enumerate(self._body(), 1) if isinstance(layer, nn.ReLU | Residual)][:stages][-1]

    def _inputs(self, seen: Seen) -> Tensor:
        raise NotImplementedError

    def _body(self) -> list[nn.Module]:
        raise NotImplementedError


def _through(layers: list[nn.Module], features: Tensor) -> Tensor:
    for layer in layers:
        features = layer(features)
    return features


def joined(parts: Sequence[Heads]) -> Heads:
    return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}


def padded(observations: Tensor, sizes_an_octave: int = 32) -> Tensor:
    """Add rows of zeros up to one of a few sizes, because each new shape costs a kernel and its memory."""
    rows = len(observations)
    spare = -rows % (1 << max(1, rows.bit_length() - sizes_an_octave.bit_length()))
    return torch.cat([observations, observations.new_zeros(spare, *observations.shape[1:])]) if spare else observations
