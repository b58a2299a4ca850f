"""From the shape of a library's observations to ours: a board or pixels with the planes first, or a flat vector."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from league.games.protocol import Observations

_SMALLEST_BOARD = 4  # below this, a dense layer sees as much for less
_SMALLEST_PICTURE = 32
_LARGEST_PICTURE = 128  # larger ones keep every second pixel, or every third, and so on


class Layout:
    """Seats whose shapes differ share one flat vector, padded with zeros. Frames are stacked, oldest first."""

    def __init__(self, shapes: Sequence[tuple[int, ...]], is_uint8: bool, marks: int, frames: int, axes: str) -> None:
        shape = shapes[0] if len(set(shapes)) == 1 else (max(map(math.prod, shapes)),)
        if len(shape) == 2 and is_uint8 and min(shape) >= _SMALLEST_PICTURE:
            shape, axes = (1, *shape), "chw"
        self.kind: Literal["flat", "board", "pixels"] = "flat"
        self._source, self._marks, self._frames = shape, marks, frames
        frame: tuple[int, ...] = (math.prod(shape),)
        if len(shape) == 3:
            self._axes = (2, 0, 1) if axes == "hwc" else (0, 1, 2)
            planes, *sides = (shape[axis] for axis in self._axes)
            if min(sides) >= _SMALLEST_BOARD:
                self.kind = "pixels" if min(sides) >= _SMALLEST_PICTURE and (is_uint8 or planes <= 4) else "board"
                self._stride = math.ceil(max(sides) / _LARGEST_PICTURE) if self.kind == "pixels" else 1
                frame = (planes, *(math.ceil(side / self._stride) for side in sides))
        self.dtype = "uint8" if self.kind == "pixels" and is_uint8 else "float32"
        self._depth = frame[0]
        self.shape = (frame[0] * frames + marks, *frame[1:])

    def arrange(self, rows: NDArray[Any], seats: NDArray[np.int64] | Sequence[int]) -> Observations:
        """G observations with the same number of values, each as the newest frame of an otherwise empty stack."""
        arranged = np.zeros((len(rows), *self.shape), self.dtype)
        start, end = self._depth * (self._frames - 1), self._depth * self._frames
        if self.kind == "flat":
            flat = rows.reshape(len(rows), -1)
            arranged[:, start : start + flat.shape[1]] = flat
        else:
            planes = rows.reshape(len(rows), *self._source).transpose(0, *(axis + 1 for axis in self._axes))
            arranged[:, start:end] = planes[:, :, :: self._stride, :: self._stride]
        if self._marks:
            arranged[np.arange(len(rows)), end + np.asarray(seats)] = 255 if self.dtype == "uint8" else 1
        return arranged

    def describe(self, source: str) -> str:
        """What `arrange` does to `source`, in words."""
        if self.kind == "flat":
            steps = [f"flattened in C order, and padded with zeros to {self._depth} values if it is shorter"]
        else:
            steps = [f"shaped {list(self._source)}", *["with its last axis moved first"] * (self._axes[0] != 0)]
            steps += [f"keeping one row and column in {self._stride}"] * (self._stride > 1)
        steps += [f"stacked with the seat's last {self._frames - 1}, oldest first, or zeros"] * (self._frames > 1)
        marks = f"{self._marks} {'values' if self.kind == 'flat' else 'planes'}"
        one = 255 if self.dtype == "uint8" else 1
        steps += [f"followed by {marks} of 0, but for {one} in the one for the seat to move"] * bool(self._marks)
        return f"{source}, {', '.join(steps)}."


def guess_axes(shape: Sequence[int], actions: int, sample: Callable[[], Sequence[NDArray[Any]]]) -> str:
    """Whether a three-dimensional observation has its planes first, "chw", or last, "hwc".

    `sample` gives some observations, and is called only if the shape leaves a doubt. Failing all other signs, a
    board's two sides are the neighbouring axes that are nearest in length.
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
    """Whether axis 1 of [G, planes, H, W] is a one-hot at every point, or has a plane that is filled with one value."""
    if not len(seen):
        return False
    is_one_hot = ((seen != 0).sum(1) == 1).all()
    is_filled = (seen == seen[:, :, :1, :1]).all((0, 2, 3)) & seen.any((0, 2, 3))
    return bool(is_one_hot or is_filled.any())


def axes_of_first_version(shape: Sequence[int]) -> str:
    """The guess that an environment's stored spec was made with, if it does not name its axes."""
    first, middle, last = shape
    return "hwc" if first == middle or (middle != last and last < first) else "chw"


def stack_frames(newest: Observations, before: Observations | None, frames: int, marks: int) -> Observations:
    """Fill the older frames of one observation from the seat's observation before it."""
    if frames > 1 and before is not None:
        depth = (len(newest) - marks) // frames
        newest[: depth * (frames - 1)] = before[depth : depth * frames]
    return newest
