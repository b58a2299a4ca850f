"""Weights that are shared between the eight ways to turn and reflect a board.

Each game then teaches all eight at once. The layers stay ordinary ones: weights that should be equal start equal, and
get the same gradient. Muon and Adam both keep them so.

A channel stands for a point near the middle of a small board, and a turn takes it to the channel of the point that it
moves to. So one at the middle is the same from every side, four on the axes see the same thing in four directions, and
so on. Only their sums reach the outputs, which is why many must be of the first kind.
"""

import functools

import torch
from torch import Tensor

_AXIS, _DIAGONAL, _KNIGHT = 7, 6, 1  # points of a 5x5 board, with 4, 4 and 8 images
_KINDS = _AXIS, _KNIGHT, _DIAGONAL, _AXIS  # in turn, while they fit in their share
_TURNING_SHARE = 0.625


class Ties:
    """For a parameter of [outputs, inputs, height, width], or of the first one or two of those."""

    def __init__(self, parameter: Tensor, outputs: int, inputs: int) -> None:
        """The first `outputs` and `inputs` are a trunk's channels. Any others are the same from every side."""
        self._firsts, self._counts = _orbits(parameter.shape, outputs, inputs)

    def first(self, values: Tensor) -> Tensor:
        """Each replaced by the first of those that it is tied to."""
        return values.flatten()[self._firsts].view(values.shape)

    def mean(self, values: Tensor) -> Tensor:
        """Each replaced by their mean."""
        self._firsts, self._counts = self._firsts.to(values.device), self._counts.to(values.device)
        sums = values.new_zeros(values.numel()).index_add_(0, self._firsts, values.flatten())
        return (sums.index_select(0, self._firsts) / self._counts).view(values.shape)


@functools.cache
def _orbits(shape: torch.Size, outputs: int, inputs: int) -> tuple[Tensor, Tensor]:
    """For each weight, the first that it is tied to, and how many there are."""
    numbers = torch.arange(shape.numel()).view(*(*shape, 1, 1)[:2], -1)
    moves = _channels(outputs, len(numbers)), _channels(inputs, numbers.shape[1]), _points((*shape, 1, 1)[2])
    images = [numbers[rows][:, columns][:, :, points] for rows, columns, points in zip(*moves, strict=True)]
    firsts = torch.stack(images).amin(0).flatten()
    return firsts, firsts.bincount()[firsts]


def _points(sides: int) -> Tensor:
    """[8, points]: where each symmetry of a square takes each point."""
    square = torch.arange(sides * sides).view(sides, sides)
    return torch.stack([face.rot90(turns).flatten() for face in (square, square.T) for turns in range(4)])


@functools.cache
def _channels(width: int, total: int) -> Tensor:
    """[8, total]: where each symmetry takes each channel, of which the first `width` are a trunk's."""
    moves, points, used = torch.arange(total).repeat(8, 1), _points(5), 0
    for kind in _KINDS * width:
        images = points[:, kind].unique()
        if used + len(images) > width * _TURNING_SHARE:
            break
        moves[:, used : used + len(images)] = used + torch.searchsorted(images, points[:, images])
        used += len(images)
    return moves
