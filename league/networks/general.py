"""The network for any game: a trunk that suits its observation, an optional recurrent core, and the heads."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec
from league.networks.base import Front, Heads, Seen, StagedNetwork
from league.networks.core import remember
from league.networks.critic import Critic
from league.networks.layers import Residual, board_trunk, by_point, quiet
from league.networks.pointers import Numbering, column_numberings, point_numberings, pointed
from league.networks.reader import FixedReader, Inputs, Reader
from league.networks.symmetry import Ties, general_ties
from league.networks.units import UnitList

_UNITS = 128  # between a convolutional trunk and the head
_BOARD_VALUES = 2048  # at most, into those units
_CONTEXT_PLANES = 8  # that bring the values beside a board to each of its points
_MOST_JOINT = 256  # combinations that each get a logit of their own, besides their choices'


class GeneralNetwork(StagedNetwork):
    """Convolutions read a board or pixels, attention reads lists of units, and dense layers read the rest."""

    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        super().__init__()
        self.memory, width = settings.memory, settings.width
        self.reader = reader = Reader(spec) if settings.version > 1 else FixedReader(spec)
        self._by_point, self._by_column = _board_numberings(spec, settings, reader.kind, reader.planes_shape)
        outputs = sum(each.each for each in self._by_point + self._by_column)
        self.points = quiet(nn.Linear(width, outputs)) if outputs else None
        units = width if reader.kind == "flat" else _UNITS // 2 if outputs == 1 else _UNITS
        self.units = units
        features = units + settings.core_size * bool(settings.memory)

        self.lists = nn.ModuleList(UnitList(spec, shape, reader.values, features) for shape in reader.list_shapes)
        values = reader.values + UnitList.outputs * len(self.lists)
        self.context = nn.Linear(values, _CONTEXT_PLANES) if values and reader.kind == "board" else None
        self.beside = nn.Linear(values, units) if values and reader.kind != "flat" else None
        self.mixer = nn.ModuleDict({"trunk": Residual(lambda: nn.Linear(units, units))}) if self.beside else None
        planes, *extent = reader.planes_shape or (values,)
        layers = {"flat": _dense, "board": _board, "pixels": _pixels}[reader.kind]
        shape = planes + _CONTEXT_PLANES * bool(self.context), *extent
        self.trunk = nn.Sequential(*layers(shape, width, settings.blocks, units))
        # Features of a steady size let the head move the policy as fast in one game as in another.
        self.norm = nn.RMSNorm(units, eps=1e-6, elementwise_affine=False)
        self.core = (
            {"gru": nn.GRU, "lstm": nn.LSTM}[settings.core](units, settings.core_size) if settings.memory else None
        )

        self._combinations = spec.combinations if settings.version > 1 else ()
        joint = spec.actions if not self._combinations or spec.actions <= _MOST_JOINT else 0
        self.head = quiet(nn.Linear(features, 1 + sum(self._combinations) + joint + spec.continuous))
        self.log_stds = nn.Parameter(torch.zeros(spec.continuous)) if spec.continuous else None
        self._critic_reads_vector = reader.kind == "flat" and not (self.core or self.lists)
        own_inputs = reader.values if self._critic_reads_vector else features
        valued = spec.actions if settings.action_values and spec.is_discrete else 0
        self.critic = Critic(own_inputs, spec.state_size, units, valued) if settings.critic else None

        self._ties: list[Ties] = []
        if spec.symmetries and settings.symmetric and settings.version > 1 and not (self.core or self.critic):
            self._ties = general_ties(self, spec)
        if reader.kind != "flat":
            self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def unroll(
        self, seen: Seen, memories: Tensor, lengths: Tensor | None, front: Front | None = None
    ) -> tuple[Heads, Tensor]:
        features, maps, reads, vector = self.encode(seen, front)
        if self.core:
            remembered, memories = remember(self.core, features, memories, lengths)
            features = torch.cat([features, remembered], 1)
        head = self.head(features)
        heads = {"logits": self._logits(head[:, 1:], features, maps, reads), "values": head[:, 0]}
        if self.critic and seen.states is not None:
            heads |= self.critic(vector if self._critic_reads_vector else features.detach(), seen.states)
        return heads, memories

    def encode(self, seen: Seen, front: Front | None = None) -> tuple[Tensor, Tensor, list[Tensor], Tensor | None]:
        """Return the features, [B, units], and for the other heads the trunk's maps, the lists and the vector."""
        inputs = self.reader(seen)
        reads, vector = self._read_lists(inputs)
        features = maps = self._features(self._trunk_inputs(inputs, vector), front)
        for layer in list(self.trunk)[1:] if self.reader.kind == "board" else []:
            features = layer(features)
        if self.beside and self.mixer:
            features = self.mixer["trunk"](features + self.beside(vector).relu())
        return self.norm(features), maps, reads, vector

    def step(self, seen: Seen, memories: Tensor) -> tuple[Heads, Tensor]:
        return self.unroll(seen, memories, None)

    def observe(self, seen: Seen) -> None:
        self.reader.observe(seen.observations)
        if self.critic and self.critic.states and seen.states is not None:
            self.critic.states.observe(seen.states)

    def tied(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        return [ties.mean(each) for ties, each in zip(self._ties, gradients, strict=True)] if self._ties else gradients

    def _body(self) -> list[nn.Module]:
        return list(self.trunk[0].children() if self.reader.kind == "board" else self.trunk)

    def _inputs(self, seen: Seen) -> Tensor:
        inputs = self.reader(seen)
        return self._trunk_inputs(inputs, self._read_lists(inputs)[1])

    def _read_lists(self, inputs: Inputs) -> tuple[list[Tensor], Tensor | None]:
        """Return each list's features by unit, and the vector with each list's summary added."""
        if not self.lists:
            return [], inputs.vector
        pairs = [read(units, inputs.vector) for read, units in zip(self.lists, inputs.lists, strict=True)]
        vectors = [] if inputs.vector is None else [inputs.vector]
        return [read for read, _ in pairs], torch.cat([*vectors, *(summary for _, summary in pairs)], 1)

    def _trunk_inputs(self, inputs: Inputs, vector: Tensor | None) -> Tensor:
        if inputs.planes is None:
            assert vector is not None
            return vector
        if not self.context:
            return inputs.planes
        planes = inputs.planes.permute(0, 2, 3, 1)
        context = self.context(vector)[:, None, None].expand(-1, planes.shape[1], planes.shape[2], -1)
        return torch.cat([planes, context], 3).permute(0, 3, 1, 2)

    def _logits(self, logits: Tensor, features: Tensor, maps: Tensor, reads: list[Tensor]) -> Tensor:
        """Add the pointer heads to the dense head's logits, and lay them out as the distribution takes them."""
        if self.points:
            points = self.points(by_point(maps))
            if self._by_column:
                points = points.unflatten(1, maps.shape[2:]).sum(1)
            logits = logits + pointed(points, self._by_column or self._by_point, logits.shape[1])
        for units, read in zip(self.lists, reads, strict=True):
            assert isinstance(units, UnitList)
            logits = units.with_pointer(logits, read, features)
        if self._combinations:
            logits = _of_combinations(logits, self._combinations)
        if self.log_stds is not None:
            logits = torch.cat([logits, self.log_stds.expand(logits.shape[0], -1)], 1)
        return logits


def _board_numberings(
    spec: GameSpec, settings: NetworkSettings, kind: str, shape: tuple[int, ...]
) -> tuple[list[Numbering], list[Numbering]]:
    """Return the ways in which the actions may name points, and columns."""
    if kind != "board":
        return [], []
    _, height, width = shape
    if settings.version > 1:
        return point_numberings(spec, height, width), column_numberings(spec, width)
    by_point = [Numbering(0, height * width)] if 0 <= spec.actions - height * width <= 2 else []
    return by_point, [Numbering(0, width)] if spec.actions == width else []


def _of_combinations(logits: Tensor, sizes: tuple[int, ...]) -> Tensor:
    """A combination's logit is the sum of its choices', and of its own if the logits go on to give one."""
    total, start = logits[:, : sizes[0]], sizes[0]
    for size in sizes[1:]:
        total = (total[:, :, None] + logits[:, None, start : start + size]).flatten(1)
        start += size
    return total + logits[:, start:] if logits.shape[1] > start else total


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
