"""Weights that are shared between the ways to turn and reflect a board.

Each game then teaches all its images at once. The layers stay ordinary ones: weights that should be equal start
equal, and get the same gradient. Muon and Adam both keep them so.

A channel stands for a point near the middle of a small board, and a turn takes it to the channel of the point that it
moves to. So one at the middle is the same from every side, four on the axes see the same thing in four directions, and
so on. Only their sums reach the outputs, which is why many must be of the first kind.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from league.games.protocol import GameSpec
from league.games.symmetries import action_sources, turned

_ALL = tuple(range(8))
_AXIS, _DIAGONAL, _KNIGHT = 7, 6, 1  # points of a 5x5 board, with 4, 4 and 8 images
_KINDS = _AXIS, _KNIGHT, _DIAGONAL, _AXIS  # in turn, while they fit in their share
_TURNING_SHARE = 0.625


class Ties:
    """The sets of a parameter's weights that stay equal."""

    def __init__(self, moves: Sequence[Tensor]) -> None:
        """For each axis of the parameter, `moves` has where each symmetry takes each index, [symmetries, length]."""
        numbers = torch.arange(math.prod(len(each[0]) for each in moves)).view([len(each[0]) for each in moves])
        firsts = numbers
        for images in zip(*moves, strict=True):
            image = numbers
            for axis, indices in enumerate(images):
                image = image.index_select(axis, indices)
            firsts = firsts.minimum(image)
        self._firsts = firsts.flatten()  # for each weight, the first that it is tied to
        # With the size of each weight's set. Networks on different devices may share these ties.
        self._by_device = {self._firsts.device: (self._firsts, self._firsts.bincount()[self._firsts])}

    def first(self, values: Tensor) -> Tensor:
        """Replace each value by the first of those that it is tied to."""
        return values.flatten()[self._firsts].view(values.shape)

    def mean(self, values: Tensor) -> Tensor:
        """Replace each value by the mean of those that it is tied to."""
        if values.device not in self._by_device:
            firsts, counts = self._by_device[self._firsts.device]
            self._by_device[values.device] = firsts.to(values.device), counts.to(values.device)
        firsts, counts = self._by_device[values.device]
        sums = values.new_zeros(values.numel()).index_add_(0, firsts, values.flatten())
        return (sums.index_select(0, firsts) / counts).view(values.shape)


def square_ties(parameter: Tensor, outputs: int, inputs: int) -> Ties:
    """Tie a parameter of [outputs, inputs, side, side], or of the first one or two of those, under all eight.

    The first `outputs` and `inputs` are a trunk's channels. Any others are the same from every side.
    """
    return _square_ties((*parameter.shape, 1, 1)[:3], outputs, inputs)


@functools.cache
def _square_ties(shape: tuple[int, ...], outputs: int, inputs: int) -> Ties:
    return Ties([_channels(outputs, shape[0]), _channels(inputs, shape[1]), _points(shape[2], shape[2])])


def general_ties(network: nn.Module, spec: GameSpec) -> list[Ties]:
    """Tie the parameters of a general network for a board under the spec's symmetries, and make their values equal."""
    group, (_, height, width) = spec.symmetries, spec.observation_shape
    board, ties = _points(height, width, group), []

    def still(length: int) -> Tensor:
        return torch.arange(length).repeat(len(group), 1)

    def hidden(length: int) -> Tensor:
        return _channels(length, length, group)

    actions = torch.from_numpy(np.array([action_sources(spec, each) for each in group]))
    parameters = dict(network.named_parameters())
    dense = [name for name in parameters if name.startswith("trunk.") and name.endswith(".weight")][-1]
    for name, parameter in parameters.items():
        outputs, *rest = parameter.shape
        moves = [still(outputs) if name.startswith("points.") else hidden(outputs)]
        if name.startswith("head."):
            moves = [torch.cat([still(1), 1 + actions], 1)]  # the value, and then the logits
        if name == dense:
            moves += [hidden(rest[0] // (height * width)), board]
        elif rest:
            moves.append(still(rest[0]) if name == "trunk.0.0.weight" else hidden(rest[0]))
            moves += [_points(rest[1], rest[2], group)] if len(rest) > 1 else []
        ties.append(Ties(moves))
        parameter.data = ties[-1].first(parameter.data)
    return ties


def _points(height: int, width: int, group: tuple[int, ...] = _ALL) -> Tensor:
    """Return, for each symmetry and each point, the point that moves there."""
    points = np.arange(height * width).reshape(height, width)
    return torch.from_numpy(np.array([turned(points, each).ravel() for each in group]))


@functools.cache
def _channels(width: int, total: int, group: tuple[int, ...] = _ALL) -> Tensor:
    """Return the same for channels, of which the first `width` are a trunk's."""
    moves, points, used = torch.arange(total).repeat(len(group), 1), _points(5, 5, group), 0
    for kind in (_KINDS if group == _ALL else (_KNIGHT,)) * width:
        images = points[:, kind].unique()
        if used + len(images) > width * _TURNING_SHARE:
            break
        moves[:, used : used + len(images)] = used + torch.searchsorted(images, points[:, images])
        used += len(images)
    return moves
