"""The product of matrices at each of the 25 points, where a convolution spends most of its time."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.compiling import inner
from league.games.protocol import Floats
from league.networks.kernels.lanes import LANES, ROWS, VECTORS, multiply_block, prefetch

Span: TypeAlias = tuple[int, int]  # an address, and a number of bytes

KEPT_SCRATCH = 128  # sets of working arrays, of which each thread has one for each shape of layer
_LINE_BYTES = 64


def zeros(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """Return an array that starts on a line of the cache, with its last axis rounded up to whole vectors."""
    shape = *shape[:-1], -(-shape[-1] // LANES) * LANES
    room: NDArray[Any] = np.zeros(math.prod(shape) + _LINE_BYTES, dtype)
    start = -room.ctypes.data % _LINE_BYTES // room.itemsize
    return room[start : start - _LINE_BYTES].reshape(shape)


def with_spare(rows: int) -> int:
    """Leave room for a last block of rows. An odd number keeps the 25 points out of each other's way in the cache."""
    return (rows + ROWS) | 1


@inner(error_model="numpy")
def multiply(
    left: Any, right: Any, out: Floats, units: Any, rows: int, depth: int, adds: bool, soon: tuple[Span, ...]
) -> None:
    """At each point, `out = left @ right`, or `+=`. Meanwhile it fetches what is wanted `soon`, which saves a fifth."""
    vectors = out.shape[2] // LANES
    step = 3 if VECTORS >= 3 and vectors % 3 == 0 else 2 if VECTORS >= 2 and vectors % 2 == 0 else 1
    blocks, done = 25 * (vectors // step) * -(-rows // ROWS), 0
    for point in range(25):
        for column in range(0, out.shape[2], step * LANES):
            for row in range(0, rows, ROWS):
                for start, length in soon:
                    share = length // _LINE_BYTES // blocks + (length > 0)
                    for line in range(done * share, (done + 1) * share):
                        prefetch(start + _LINE_BYTES * line)
                done += 1
                if step == 3:
                    multiply_block(left, right, out, units, (row, point, column), depth, 3, adds)
                elif step == 2:
                    multiply_block(left, right, out, units, (row, point, column), depth, 2, adds)
                else:
                    multiply_block(left, right, out, units, (row, point, column), depth, 1, adds)


@inner(forceinline=True, error_model="numpy")
def span(boards: Floats, first: int, count: int, parts: int) -> Span:
    """Return roughly where `count` of the boards' equal parts lie, such as tiles."""
    each = boards.nbytes // max(1, parts)
    return int(np.int64(boards.ctypes.data)) + first * each, count * each
