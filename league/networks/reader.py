"""The first step of the general network: from an observation to planes, a vector and lists of units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from league.games.protocol import Count, GameSpec, Part
from league.networks.base import Seen
from league.networks.normaliser import Normaliser
from league.networks.pointers import legal_planes

_SMALL_LIST = 256  # values. Such a list also joins the vector, where a dense layer learns from it soonest.
_SAMPLED_VALUES = 1 << 16  # of a batch's planes, which is plenty for one mean and one scale a plane


class Inputs(NamedTuple):
    planes: Tensor | None  # [B, planes, H, W], in channels-last layout
    vector: Tensor | None  # [B, values]
    lists: list[Tensor]  # each [B, units, features]


class Reader(nn.Module):
    """Cuts an observation into its parts, and normalises each. A board also gets a plane for each of its codes, a plane
    of ones that shows where its edge is, and the legal moves.
    """

    def __init__(self, spec: GameSpec) -> None:
        super().__init__()
        self._spec, self._planar = spec, spec.planar_parts
        self._lists = [part for part in spec.parts if part.kind == "units"]
        self.kind = spec.trunk
        apart = [*self._planar, *(part for part in self._lists if math.prod(part.shape) > _SMALL_LIST)]
        ends = [0, *(edge for part in sorted(apart, key=lambda part: part.start) for edge in (part.start, part.end))]
        ends.append(math.prod(spec.observation_shape))
        self._rest = [slice(start, end) for start, end in zip(ends[::2], ends[1::2], strict=True) if start < end]
        numbers = sum(each.stop - each.start for each in self._rest)
        self.values = numbers + sum(each.size for each in spec.counts)
        self.categories = Categories(spec.counts) if spec.counts else None
        self.list_shapes = [part.shape for part in self._lists]
        planes = sum(each.shape[3] for each in self._cut(torch.zeros(1, *spec.observation_shape))[0])
        # The marks of two seats let one linear layer turn "first player's stone" into "my stone".
        self._is_signed = self.kind == "board" and spec.seat_marks and len(spec.seats) == 2

        self.planes = Normaliser(planes, clips=True) if planes else None
        self.vector = Normaliser(numbers) if numbers else None
        self.lists = nn.ModuleList(Normaliser(shape[1]) for shape in self.list_shapes)
        nothing = Seen(torch.zeros(1, *spec.observation_shape), torch.zeros(1, spec.actions, dtype=torch.bool))
        found = self(nothing).planes
        self.planes_shape = () if found is None else tuple(found.shape[1:])

    def forward(self, seen: Seen) -> Inputs:
        raw, vector, lists = self._cut(seen.observations)
        planes = None
        if self.planes:
            planes = self.planes(torch.cat(raw, 3) if len(raw) > 1 else raw[0])
            planes = (self._with_board_planes(planes, raw, seen) if self.kind == "board" else planes).contiguous()
        vector = self.vector(vector) if self.vector else None
        if self.categories and vector is not None:
            vector = torch.cat([vector, self.categories(seen.observations)], 1)
        return Inputs(
            None if planes is None else planes.permute(0, 3, 1, 2),
            vector,
            [normalise(units) for normalise, units in zip(self.lists, lists, strict=True)],
        )

    def observe(self, observations: Tensor) -> None:
        """Take a batch into the running statistics."""
        if self.planes:
            stride = math.ceil(observations.numel() / _SAMPLED_VALUES / (8 if self.kind == "pixels" else 1))
            self.planes.observe(torch.cat(self._cut(observations[::stride])[0], 3))
        if self.vector or self.lists:
            _, vector, lists = self._cut(observations)
            for normaliser, values in zip([self.vector, *self.lists], [vector, *lists], strict=True):
                if isinstance(normaliser, Normaliser) and values is not None:
                    normaliser.observe(values)

    def _cut(self, observations: Tensor) -> tuple[list[Tensor], Tensor | None, list[Tensor]]:
        """Return the planar parts as [B, H, W, planes], the rest of the values, and the lists."""
        flat = observations.flatten(1).float()

        def shaped(part: Part) -> Tensor:
            return flat[:, part.start : part.end].reshape(-1, *part.shape)

        planar = [shaped(part) if part.axes == "hwc" else shaped(part).permute(0, 2, 3, 1) for part in self._planar]
        rest = [flat[:, each] for each in self._rest]
        if self.kind == "pixels" and self._spec.frames > 1:
            planar = [_with_motion(torch.cat(planar, 3) if len(planar) > 1 else planar[0], self._spec)]
        return planar, torch.cat(rest, 1) if len(rest) > 1 else next(iter(rest), None), list(map(shaped, self._lists))

    def _with_board_planes(self, planes: Tensor, raw: list[Tensor], seen: Seen) -> Tensor:
        pairs = zip(raw, self._planar, strict=True)
        content = [planes, *((own == own.new_tensor(part.codes)).float() for own, part in pairs if part.codes)]
        if self._is_signed:
            marks = seen.observations[:, -2:].flatten(1).float()
            signs = (marks[:, -1] - marks[:, 0])[:, None, None, None]
            unmarked = planes[..., :-2] if self._spec.layout == "board" else planes
            content += [each * signs for each in (unmarked, *content[1:])]
        legal = legal_planes(self._spec, planes.shape[1], planes.shape[2], seen.masks)
        return torch.cat([*content, torch.ones_like(planes[..., :1]), *legal], 3)


def _with_motion(planes: Tensor, spec: GameSpec) -> Tensor:
    """Return the newest picture of [B, H, W, planes], and for each older one a plane of the change in brightness."""
    marks = len(spec.seats) * spec.seat_marks * (spec.layout == "pixels")
    depth = (planes.shape[3] - marks) // spec.frames
    planes = planes.permute(0, 3, 1, 2)
    brightness = planes[:, : depth * spec.frames].unflatten(1, (spec.frames, depth)).sum(2)
    changes = brightness[:, 1:] - brightness[:, :-1]
    return torch.cat([changes, planes[:, depth * (spec.frames - 1) :]], 1).permute(0, 2, 3, 1)


class Categories(nn.Module):
    """A one-hot of each count, so that the first layer holds an embedding for each of its values."""

    def __init__(self, counts: Sequence[Count]) -> None:
        super().__init__()
        rows = [
            (each.index, each.low, each.step, each.size - 1, place) for each in counts for place in range(each.size)
        ]
        self._indices, *self._scales = (torch.tensor(column) for column in zip(*rows, strict=True))

    def forward(self, observations: Tensor) -> Tensor:
        flat = observations.flatten(1).float()
        lows, steps, lasts, places = (each.to(flat) for each in self._scales)
        counted = ((flat[:, self._indices.to(flat.device)] - lows) / steps).clamp(min=0).minimum(lasts)
        return ((counted - places).abs() < 0.5).float()


class FixedReader(nn.Module):
    """The reader of version 1 of the network, which keeps no statistics and knows no parts."""

    def __init__(self, spec: GameSpec) -> None:
        super().__init__()
        self.kind, shape = spec.layout, spec.observation_shape
        self._is_signed = spec.layout == "board" and spec.seat_marks and len(spec.seats) == 2
        self.values = math.prod(shape) if spec.layout == "flat" else 0
        self.planes_shape = () if self.values else (2 * shape[0] - 2, *shape[1:]) if self._is_signed else shape
        self.list_shapes: list[tuple[int, ...]] = []

    def forward(self, seen: Seen) -> Inputs:
        observations = seen.observations
        if self.kind == "flat":
            return Inputs(None, observations.flatten(1).float().asinh(), [])
        if self._is_signed:
            planes = observations.float()
            observations = torch.cat([planes, planes[:, :-2] * (planes[:, -1:] - planes[:, -2:-1])], 1)
        planes = observations.to(torch.float32, memory_format=torch.channels_last)
        is_bytes = self.kind == "pixels" and observations.dtype == torch.uint8
        return Inputs(planes / 255 if is_bytes else planes.asinh(), None, [])

    def observe(self, observations: Tensor) -> None:
        pass
