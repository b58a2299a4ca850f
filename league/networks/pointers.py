"""Heads for actions that name a place: a point or a column of a board, or a unit in a list.

A game does not say how its actions are numbered, so each numbering that fits the sizes gets outputs of its own. They
add to the logits of a dense head, and training finds the one that helps.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec

if TYPE_CHECKING:
    from torch import Tensor

_MOST_OTHERS = 16  # options that name no place, such as a pass or a card, before or after those that do
_MOST_A_POINT = 80  # as with chess's 73 ways to move from a square


@dataclass(frozen=True, slots=True)
class Numbering:
    """The logits from `start` on name each of `places` in `each` ways."""

    start: int
    places: int
    each: int = 1
    is_place_major: bool = True  # whether a place's logits are consecutive


def reads_masks(spec: GameSpec, settings: NetworkSettings) -> bool:
    """Return whether the network takes the legal moves as an input."""
    if settings.version == 1 or settings.factory or settings.heads or not (parts := spec.planar_parts):
        return False
    return parts[0].kind == "board" and bool(legal_numberings(spec, *parts[0].planes_first[1:]))


def numberings(spec: GameSpec, places: int, most_each: int = 1) -> list[Numbering]:
    """Return the ways in which each choice of an action may name one of this many places."""
    found, start = [], 0
    for size in spec.combinations or spec.choices:
        each, others = divmod(size, places) if most_each > 1 else (int(size >= places), size - places)
        if 1 <= each <= most_each and others <= _MOST_OTHERS:
            # A symmetry was verified on the numbering that starts with the places.
            starts = [start] if spec.symmetries or not others else [start, start + others]
            orders = [True, False] if each > 1 else [True]
            found += [Numbering(first, places, each, order) for first in starts for order in orders]
        start += size
    return found


def point_numberings(spec: GameSpec, height: int, width: int) -> list[Numbering]:
    return numberings(spec, height * width, _MOST_A_POINT)


def column_numberings(spec: GameSpec, width: int) -> list[Numbering]:
    return [Numbering(0, width)] if spec.is_discrete and spec.actions == width and not spec.combinations else []


def legal_numberings(spec: GameSpec, height: int, width: int) -> list[Numbering]:
    """Return the numberings under which the mask is a plane of the board."""
    return [] if spec.combinations else [each for each in point_numberings(spec, height, width) if each.each == 1]


def legal_planes(spec: GameSpec, height: int, width: int, masks: "Tensor | None") -> list["Tensor"]:
    """Return the legal moves as planes, each [B, H, W, 1]."""
    planes = []
    for each in legal_numberings(spec, height, width):
        assert masks is not None
        planes.append(masks[:, each.start : each.start + each.places].reshape(-1, height, width, 1).float())
    return planes


def pointed(outputs: "Tensor", found: list[Numbering], logits: int) -> "Tensor":
    """Turn outputs for each place, [B, places, the sum of `each`], into [B, logits]."""
    from torch.nn import functional

    total, channel = None, 0
    for numbering in found:
        own = outputs[:, :, channel : channel + numbering.each]
        flat = (own if numbering.is_place_major else own.transpose(1, 2)).flatten(1)
        placed = functional.pad(flat, (numbering.start, logits - numbering.start - numbering.places * numbering.each))
        total = placed if total is None else total + placed
        channel += numbering.each
    assert total is not None
    return total
