"""The network for any game: a trunk that suits its layout, an optional recurrent core, and a dense head."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn

from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec
from league.networks.base import Front, Heads, StagedNetwork
from league.networks.layers import Residual, board_trunk, by_point, quiet

_UNITS = 128  # between a convolutional trunk and the head
_BOARD_VALUES = 2048  # at most, into those units
_EXTRA_ACTIONS = 2  # such as a pass, after one for each point


class GeneralNetwork(StagedNetwork):
    """If a board has an action for each point or column, the convolutions add to those logits directly."""

    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.memory = settings.memory
        self._layout, self._core_size, shape = spec.layout, settings.core_size, spec.observation_shape
        self._signed = spec.layout == "board" and spec.seat_marks and len(spec.seats) == 2
        self._by_column = spec.layout == "board" and spec.actions == shape[2]
        by_points = spec.layout == "board" and 0 <= spec.actions - math.prod(shape[1:]) <= _EXTRA_ACTIONS
        self.points = quiet(nn.Linear(settings.width, 1)) if self._by_column or by_points else None
        units = settings.width if spec.layout == "flat" else _UNITS // 2 if self.points else _UNITS
        shape = (2 * shape[0] - 2, *shape[1:]) if self._signed else shape
        layers = {"flat": _dense, "board": _board, "pixels": _pixels}[spec.layout]
        self.trunk = nn.Sequential(*layers(shape, settings.width, settings.blocks, units))
        # Features of a steady size let the head move the policy as fast in one game as in another.
        self.norm = nn.RMSNorm(units, eps=1e-6, elementwise_affine=False)
        self.core = (
            {"gru": nn.GRU, "lstm": nn.LSTM}[settings.core](units, settings.core_size) if settings.memory else None
        )
        self.head = quiet(nn.Linear(units + settings.core_size * bool(self.core), 1 + spec.actions))
        if spec.layout != "flat":
            self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def unroll(
        self, observations: Tensor, memories: Tensor, lengths: Tensor | None, front: Front | None = None
    ) -> tuple[Heads, Tensor]:
        features = maps = self._features(self._inputs(observations), front)
        for layer in list(self.trunk)[1:] if self._layout == "board" else []:
            features = layer(features)
        features = self.norm(features)
        if self.core:
            remembered, memories = self._remember(self.core, features, memories, lengths)
            features = torch.cat([features, remembered], 1)
        head = self.head(features)
        logits = head[:, 1:]
        if self.points:
            points = self.points(by_point(maps)).unflatten(1, maps.shape[2:])[..., 0]
            own = points.sum(1) if self._by_column else points.flatten(1)
            logits = logits + functional.pad(own, (0, logits.shape[1] - own.shape[1]))
        return {"logits": logits, "values": head[:, 0]}, memories

    def step(self, observations: Tensor, memories: Tensor) -> tuple[Heads, Tensor]:
        return self.unroll(observations, memories, None)

    def _body(self) -> list[nn.Module]:
        return list(self.trunk[0].children() if self._layout == "board" else self.trunk)

    def _inputs(self, observations: Tensor) -> Tensor:
        """asinh leaves small values alone, and tames a game that counts in thousands."""
        if self._layout == "flat":
            return observations.flatten(1).float().asinh()
        if self._signed:  # so that one linear layer can turn "first player's stone" into "my stone"
            planes = observations.float()
            observations = torch.cat([planes, planes[:, :-2] * (planes[:, -1:] - planes[:, -2:-1])], 1)
        planes = observations.to(torch.float32, memory_format=torch.channels_last)
        return planes / 255 if self._layout == "pixels" and observations.dtype == torch.uint8 else planes.asinh()

    def _remember(
        self, core: nn.Module, rows: Tensor, memories: Tensor, lengths: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        before = [part.contiguous() for part in memories[None].split(self._core_size, 2)]  # an LSTM's has two parts
        state = before[0] if len(before) == 1 else tuple(before)
        if lengths is None:
            (outputs,), after = core(rows[None], state)
        else:
            held = torch.arange(int(lengths.max())) < lengths[:, None]  # [N, longest]
            sequences = rows.new_zeros(*held.shape, rows.shape[1]).index_put((held,), rows)
            packed, after = core(rnn.pack_padded_sequence(sequences, lengths, True, enforce_sorted=False), state)
            outputs = rnn.pad_packed_sequence(packed, batch_first=True)[0][held]
        return outputs, (after if len(before) == 1 else torch.cat(after, 2))[0]


def _dense(shape: tuple[int, ...], width: int, blocks: int, units: int) -> list[nn.Module]:
    residuals = [Residual(lambda: nn.Linear(width, width)) for _ in range(blocks)]
    return [nn.Linear(math.prod(shape), width), nn.ReLU(inplace=True), *residuals]


def _board(shape: tuple[int, ...], width: int, blocks: int, units: int) -> list[nn.Module]:
    points = math.prod(shape[1:])
    depth = min(width, max(2, _BOARD_VALUES // points))
    narrowing = [nn.Conv2d(width, depth, 1), nn.ReLU(inplace=True)] if depth < width else []
    return [board_trunk(shape[0], width, blocks), *narrowing, *_to_units(depth * points, units)]


def _pixels(shape: tuple[int, ...], width: int, blocks: int, units: int) -> list[nn.Module]:
    """Two strided convolutions shrink the picture eightfold, and residual blocks follow."""
    sides = [((side - 8) // 4 + 1 - 4) // 2 + 1 for side in shape[1:]]
    strided = [
        nn.Conv2d(shape[0], width, 8, 4),
        nn.ReLU(inplace=True),
        nn.Conv2d(width, width, 4, 2),
        nn.ReLU(inplace=True),
    ]
    residuals = [Residual(lambda: nn.Conv2d(width, width, 3, padding=1)) for _ in range(blocks)]
    return [*strided, *residuals, *_to_units(width * math.prod(sides), units)]


def _to_units(values: int, units: int) -> list[nn.Module]:
    return [nn.Flatten(), nn.Linear(values, units), nn.ReLU(inplace=True)]
