"""For games whose seats are not alike: a network for each side, behind one set of weights."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from league.games.protocol import GameSpec
from league.networks.base import Network, Outputs


class SidesNetwork(Network):
    def __init__(self, spec: GameSpec, make_one: Callable[[], Network]) -> None:
        super().__init__()
        self._networks = [make_one() for _ in set(spec.sides)]
        self.sides = nn.ModuleList(self._networks)
        self._side_of_seat = torch.tensor(spec.sides).unique(return_inverse=True)[1]

    def unroll(self, observations: Tensor, memories: Tensor, lengths: Tensor) -> tuple[Outputs, Tensor]:
        row_sides = self._sides_of(observations)
        parts, rows, memories = [], [], memories.clone()
        for side, network in enumerate(self._networks):
            if len(own := (row_sides == side).nonzero()[:, 0]):
                seats = row_sides[lengths.cumsum(0) - 1] == side if memories.numel() else slice(None)
                outputs, after = network.unroll(observations[own], memories[seats], lengths[seats])
                memories[seats] = after.detach()
                parts.append(outputs)
                rows.append(own)
        order = torch.cat(rows).argsort()
        return Outputs(*(torch.cat(part)[order] for part in zip(*parts, strict=True))), memories

    def step(self, observations: Tensor, memories: Tensor) -> tuple[Outputs, Tensor]:
        """Every side answers every row."""
        own = self._sides_of(observations), torch.arange(observations.shape[0])
        answers = [network.step(observations, memories) for network in self._networks]
        *outputs, after = (
            torch.stack(parts)[own] if parts[0].shape[1:].numel() else parts[0]
            for parts in zip(*((*each, memory) for each, memory in answers), strict=True)
        )
        return Outputs(*outputs), after

    def tied(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        rest = iter(gradients)
        return [each for network in self._networks for each in network.tied([next(rest) for _ in network.trained()])]

    def _sides_of(self, observations: Tensor) -> Tensor:
        marks = observations[:, -len(self._side_of_seat) :]
        sides: Tensor = self._side_of_seat[marks.reshape(*marks.shape[:2], -1)[:, :, 0].float().argmax(1).cpu()]
        return sides
