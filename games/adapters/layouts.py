"""Converts a library's observations to league's layouts: a board or pixels with the planes first, or a flat vector."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from league.games.protocol import Observations, Part

_SMALLEST_BOARD = 4  # on a smaller board, a dense layer does as well as convolutions and costs less
_SMALLEST_PICTURE = 32
_LARGEST_PICTURE = 128  # larger pictures keep every second pixel, or every third, and so on


class Layout:
    """The shape and dtype in which a game's observations reach the network, and the conversion to them.

    Seats whose shapes differ share one flat vector, padded with zeros. Frames are stacked oldest first, and are
    followed by `marks` entries or planes that hold a one-hot of the seat.
    """

    def __init__(self, shapes: Sequence[tuple[int, ...]], is_uint8: bool, marks: int, frames: int, axes: str) -> None:
        shape = shapes[0] if len(set(shapes)) == 1 else (max(map(math.prod, shapes)),)
        if len(shape) == 2 and is_uint8 and min(shape) >= _SMALLEST_PICTURE:
            shape = (1, *shape)
            axes = "chw"
        self.kind: Literal["flat", "board", "pixels"] = "flat"
        self.source_shape = shape
        self._marks = marks
        self._frames = frames
        frame: tuple[int, ...] = (math.prod(shape),)
        if len(shape) == 3:
            self._axes = (2, 0, 1) if axes == "hwc" else (0, 1, 2)
            planes, *extent = (shape[axis] for axis in self._axes)
            self.kind = kind_of_planes((planes, *extent), is_uint8)
            if self.kind != "flat":
                self._stride = math.ceil(max(extent) / _LARGEST_PICTURE) if self.kind == "pixels" else 1
                frame = (planes, *(math.ceil(length / self._stride) for length in extent))
        self.dtype = "uint8" if self.kind == "pixels" and is_uint8 else "float32"
        self._depth = frame[0]
        self.shape = (frame[0] * frames + marks, *frame[1:])

    def sources(self, size: int) -> NDArray[np.int64]:
        """Return, for each value of one frame, its index in an observation of `size` values, or -1 for padding."""
        frame = self.arrange(np.arange(1, size + 1)[None], [0], "int64")[0]
        return np.asarray(frame[self._depth * (self._frames - 1) : self._depth * self._frames].ravel() - 1)

    def arrange(self, rows: NDArray[Any], seats: NDArray[np.int64] | Sequence[int], dtype: str = "") -> Observations:
        """Convert G observations of equal size. Each becomes the newest frame of an otherwise empty stack."""
        arranged = np.zeros((len(rows), *self.shape), dtype or self.dtype)
        start, end = self._depth * (self._frames - 1), self._depth * self._frames
        if self.kind == "flat":
            flat = rows.reshape(len(rows), -1)
            arranged[:, start : start + flat.shape[1]] = flat
        else:
            planes = rows.reshape(len(rows), *self.source_shape).transpose(0, *(axis + 1 for axis in self._axes))
            arranged[:, start:end] = planes[:, :, :: self._stride, :: self._stride]
        if self._marks:
            arranged[np.arange(len(rows)), end + np.asarray(seats)] = 255 if self.dtype == "uint8" else 1
        return arranged

    def in_each_frame(self, parts: Sequence[Part]) -> tuple[Part, ...]:
        """Return the parts of a flat observation, given those of one frame."""
        starts = range(0, self._depth * self._frames, self._depth)
        return tuple(dataclasses.replace(part, start=start + part.start) for start in starts for part in parts)

    def describe(self, source: str) -> str:
        """Describe in words what `arrange` does to the observation that `source` names."""
        if self.kind == "flat":
            steps = [f"flattened in C order, and padded with zeros to {self._depth} values if it is shorter"]
        else:
            steps = [f"shaped {list(self.source_shape)}"]
            if self._axes[0] != 0:
                steps.append("with its last axis moved first")
            if self._stride > 1:
                steps.append(f"keeping one row and column in {self._stride}")
        if self._frames > 1:
            steps.append(f"stacked with the seat's last {self._frames - 1}, oldest first, or zeros")
        if self._marks:
            marks = f"{self._marks} {'values' if self.kind == 'flat' else 'planes'}"
            one = 255 if self.dtype == "uint8" else 1
            steps.append(f"followed by {marks} of 0, but for {one} in the one for the seat to move")
        return f"{source}, {', '.join(steps)}."


def kind_of_planes(shape: Sequence[int], is_uint8: bool) -> Literal["flat", "board", "pixels"]:
    """Return how a network should read an array of [planes, H, W]."""
    planes, *extent = shape
    if min(extent) < _SMALLEST_BOARD:
        return "flat"
    return "pixels" if min(extent) >= _SMALLEST_PICTURE and (is_uint8 or planes <= 4) else "board"


def guess_axes(shape: Sequence[int], actions: int, sample: Callable[[], Sequence[NDArray[Any]]]) -> str:
    """Guess whether a three-dimensional observation has its planes first, "chw", or last, "hwc".

    `sample` returns some observations, and is called only if the shape leaves a doubt. If nothing else decides, the
    board's height and width are the two neighbouring axes that are closest in length.
    """
    first, middle, last = shape
    if (first < _SMALLEST_BOARD) != (last < _SMALLEST_BOARD) and middle >= _SMALLEST_BOARD:
        return "chw" if first < last else "hwc"
    if _SMALLEST_BOARD <= middle < _SMALLEST_PICTURE and min(first, last) >= _SMALLEST_BOARD:
        seen = np.array(sample()).reshape(-1, *shape)
        signs = {"chw": _looks_like_planes(seen), "hwc": _looks_like_planes(np.moveaxis(seen, 3, 1))}
        if signs["chw"] == signs["hwc"]:  # an action for each point, and perhaps a pass
            signs = {"chw": 0 <= actions - middle * last <= 1, "hwc": 0 <= actions - first * middle <= 1}
        if signs["chw"] != signs["hwc"]:
            return "chw" if signs["chw"] else "hwc"
    as_last, as_first = max(first / middle, middle / first), max(last / middle, middle / last)
    return "hwc" if as_last < as_first or first == middle else "chw"


def _looks_like_planes(seen: NDArray[Any]) -> bool:
    """Return whether axis 1 of [G, planes, H, W] is one-hot at every point, or has a constant non-zero plane."""
    if not len(seen):
        return False
    is_one_hot = ((seen != 0).sum(1) == 1).all()
    is_filled = (seen == seen[:, :, :1, :1]).all((0, 2, 3)) & seen.any((0, 2, 3))
    return bool(is_one_hot or is_filled.any())


def axes_of_first_version(shape: Sequence[int]) -> str:
    """Return the axes that adapter version 1 guessed, for a stored spec that does not name its axes."""
    first, middle, last = shape
    return "hwc" if first == middle or (middle != last and last < first) else "chw"


def stack_frames(newest: Observations, before: Observations | None, frames: int, marks: int) -> Observations:
    """Fill the older frames of an observation from the same seat's previous observation."""
    if frames > 1 and before is not None:
        depth = (len(newest) - marks) // frames
        newest[: depth * (frames - 1)] = before[depth : depth * frames]
    return newest
