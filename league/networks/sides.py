"""The network for games whose seats are not alike: one for each side, inside one set of weights."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from league.games.protocol import GameSpec
from league.networks.base import Heads, Network, Seen, joined


class SidesNetwork(Network):
    def __init__(self, spec: GameSpec, make_one: Callable[[], Network]) -> None:
        super().__init__()
        self._networks = [make_one() for _ in set(spec.sides)]
        self.memory = self._networks[0].memory
        self.sides = nn.ModuleList(self._networks)
        self._side_of_seat = torch.tensor(spec.sides).unique(return_inverse=True)[1]

    def unroll(self, seen: Seen, memories: Tensor, lengths: Tensor) -> tuple[Heads, Tensor]:
        row_sides = self._sides_of(seen.observations)
        parts, rows, memories = [], [], memories.clone()
        for side, network in enumerate(self._networks):
            if len(own := (row_sides == side).nonzero()[:, 0]):
                seats = row_sides[lengths.cumsum(0) - 1] == side if memories.numel() else slice(None)
                outputs, after = network.unroll(seen.rows(own), memories[seats], lengths[seats])
                memories[seats] = after.detach()
                parts.append(outputs)
                rows.append(own)
        order = torch.cat(rows).argsort()
        return {name: head[order] for name, head in joined(parts).items()}, memories

    def step(self, seen: Seen, memories: Tensor) -> tuple[Heads, Tensor]:
        """Every side answers every row, and each row then takes its own side's answer."""
        own = self._sides_of(seen.observations), torch.arange(seen.observations.shape[0])
        heads, after = zip(*(network.step(seen, memories) for network in self._networks), strict=True)
        chosen = {name: torch.stack([each[name] for each in heads])[own] for name in heads[0]}
        return chosen, torch.stack(after)[own] if self.memory else memories

    def observe(self, seen: Seen) -> None:
        row_sides = self._sides_of(seen.observations)
        for side, network in enumerate(self._networks):
            if len(own := (row_sides == side).nonzero()[:, 0]):
                network.observe(seen.rows(own))

    def tied(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        rest = iter(gradients)
        return [each for network in self._networks for each in network.tied([next(rest) for _ in network.trained()])]

    def _sides_of(self, observations: Tensor) -> Tensor:
        marks = observations[:, -len(self._side_of_seat) :]
        sides: Tensor = self._side_of_seat[marks.reshape(*marks.shape[:2], -1)[:, :, 0].float().argmax(1).cpu()]
        return sides
