"""The network for games whose actions are the points of their board."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec
from league.networks.base import Front, Heads, Seen, StagedNetwork
from league.networks.layers import board_trunk, by_point, pooled, quiet
from league.networks.normaliser import Normaliser
from league.networks.ownership import OWNERSHIP, margin
from league.networks.symmetry import Ties, square_ties

_HEAD_UNITS = 32
_SAMPLE_EVERY = 4  # rows, for the statistics of the planes


class PerPointNetwork(StagedNetwork):
    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        super().__init__()
        (planes, height, columns), width = spec.observation_shape, settings.width
        self._bounded = spec.return_bound is not None
        self.planes = Normaliser(planes, clips=True) if settings.version > 1 else None
        self.trunk = board_trunk(planes, width, settings.blocks)
        self.per_point = quiet(nn.Linear(width, 1 + spec.ownership))
        # The pooled input planes tell the head its seat, from which it learns any head start.
        self.head = nn.Sequential(
            nn.Linear(width + planes + 2, _HEAD_UNITS),
            nn.ReLU(inplace=True),
            quiet(nn.Linear(_HEAD_UNITS, 1 + spec.actions - height * columns)),
        )
        self._ties: list[Ties] = []
        for name, parameter in self.named_parameters() if spec.symmetric and settings.symmetric else ():
            writes, reads = (
                name.startswith("trunk."),
                parameter.ndim > 1 and not name.startswith(("trunk.0.", "head.2.")),
            )
            self._ties.append(square_ties(parameter, outputs=width * writes, inputs=width * reads))
            parameter.data = self._ties[-1].first(parameter.data)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, seen: Seen, front: Front | None = None) -> Heads:
        planes = self._inputs(seen)
        features = by_point(self._features(planes, front))
        per_point = self.per_point(features)
        ownership = per_point[:, :, 1:].flatten(1).tanh()
        lead, certainty = margin(ownership.detach()), margin(ownership.detach().abs()) / 4
        summary = [pooled(features), pooled(by_point(planes)), lead[:, None], certainty[:, None]]
        head = self.head(torch.cat(summary, 1))
        logits, values = torch.cat([per_point[:, :, 0], head[:, 1:]], 1), head[:, 0] + lead
        sureness = 0.7 / (1.1 - certainty)  # the same lead is safer on a settled board
        heads = {"logits": logits, "values": _bounded(values * sureness) if self._bounded else values}
        return heads | {OWNERSHIP: ownership} if ownership.shape[1] else heads

    def tied(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        return [ties.mean(each) for ties, each in zip(self._ties, gradients, strict=True)] if self._ties else gradients

    def observe(self, seen: Seen) -> None:
        if self.planes:
            self.planes.observe(seen.observations[::_SAMPLE_EVERY].permute(0, 2, 3, 1))

    def _inputs(self, seen: Seen) -> Tensor:
        planes = seen.observations.to(torch.float32, memory_format=torch.channels_last)
        return self.planes(planes.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) if self.planes else planes

    def _body(self) -> list[nn.Module]:
        return list(self.trunk)


def _bounded(odds: Tensor) -> Tensor:
    """Return the tanh, with a slope of 1, which makes a squared error's gradient that of the cross-entropy.

    The true slope vanishes at ±1, so a value that was once sure and wrong would stay so for the rest of the run.
    """
    values = odds.detach().tanh()
    return values + (odds - odds.detach()) if odds.requires_grad else values
