"""From boards of floats to the 25 points of their tiles in int16.

A board is rounded into a *frame* of zeros, [H + 4, W + 4, C], one point from its corner. The transforms are those of
`tiles.py` with only whole coefficients, so they are exact. A *unit* is the value that the integer 1 stands for.
"""

from typing import Any

import numpy as np

from league.compiling import inner
from league.games.protocol import Floats
from league.networks.kernels.lanes import LANES, filled, load, paired, rounded, store
from league.networks.kernels.tiles import Line

# A point of a surround is at most GAIN times the board's range, and one of a tile SLOPES_GAIN times its largest size.
# At any one point, the product of the two gains is at most PRODUCT_GAIN.
GAIN, SLOPES_GAIN, PRODUCT_GAIN = 18, 49, 162
_FRACTIONS = np.array([1 / 2, -1 / 2, -1 / 6, 1 / 6, 1], np.float32)
UNITS_OF_SLOPES = np.outer(_FRACTIONS, _FRACTIONS).ravel()  # at each point: what `from_framed_tiles` leaves out
TINY = np.float32(1e-30)  # the least unit
_SIGN = np.int32(-(2**31))

_inner = inner(error_model="numpy")
_inlined = inner(forceinline=True, error_model="numpy")


@_inner
def extremes(bits: Any, first: int, end: int) -> tuple[np.float32, np.float32]:
    """Return how far some boards reach above zero, and below. `bits` is their floats as int32s, so that a NaN wins."""
    above, below = np.int32(0), np.int32(0)
    for board in range(first, end):
        for index in range(bits.shape[1]):
            above, below = max(above, bits[board, index]), max(below, np.int32(bits[board, index] ^ _SIGN))
    return np.int32(above).view(np.float32), np.int32(below).view(np.float32)


@_inlined
def unit_for(size: np.float32, levels: int) -> np.float32:
    """One level is spare, for rounding."""
    return np.float32(size / (levels - 1) + TINY)


@_inner
def round_board(boards: Floats, board: int, unit: np.float32, frame: Any) -> None:
    scale = filled(1 / unit)
    for row in range(boards.shape[1]):
        for column in range(boards.shape[2]):
            for start in range(0, boards.shape[3], LANES):
                channel = min(start, boards.shape[3] - LANES)
                scaled = load(boards, (board, row, column, channel)) * scale
                store(frame, (row + 1, column + 1, channel), rounded(scaled))


@_inner
def round_pair(boards: Floats, board: int, unit: np.float32, frame: Any) -> None:
    """Round a board and the next into a frame of int32s. After the last board come zeros."""
    other = min(board + 1, len(boards) - 1)
    scale, other_scale = filled(1 / unit), filled((other - board) / unit)
    for row in range(boards.shape[1]):
        for column in range(boards.shape[2]):
            for start in range(0, boards.shape[3], LANES):
                channel = min(start, boards.shape[3] - LANES)
                own, others = load(boards, (board, row, column, channel)), load(boards, (other, row, column, channel))
                store(frame, (row + 1, column + 1, channel), paired(own * scale, others * other_scale))


@_inner
def from_framed_surrounds(frame: Any, tile: int, points: Any) -> None:
    """Transform the 5x5 squares around a framed board's tiles into [25, tiles, C], from that tile on."""
    for top in range(0, frame.shape[0] - 4, 3):
        for left in range(0, frame.shape[1] - 4, 3):
            for channel in range(0, frame.shape[2], LANES):
                a = _spread_five(_five(frame, top, left, channel))
                b = _spread_five(_five(frame, top + 1, left, channel))
                c = _spread_five(_five(frame, top + 2, left, channel))
                d = _spread_five(_five(frame, top + 3, left, channel))
                e = _spread_five(_five(frame, top + 4, left, channel))
                for x in range(5):
                    line = _spread_five((a[x], b[x], c[x], d[x], e[x]))
                    for y in range(5):
                        store(points, (5 * y + x, tile, channel), line[y])
            tile += 1


@_inner
def from_framed_tiles(frame: Any, tile: int, points: Any) -> None:
    for top in range(0, frame.shape[0] - 4, 3):
        for left in range(0, frame.shape[1] - 4, 3):
            for channel in range(0, frame.shape[2], LANES):
                a = _spread_three(_five(frame, top + 1, left, channel)[1:4])
                b = _spread_three(_five(frame, top + 2, left, channel)[1:4])
                c = _spread_three(_five(frame, top + 3, left, channel)[1:4])
                for x in range(5):
                    line = _spread_three((a[x], b[x], c[x]))
                    for y in range(5):
                        store(points, (5 * y + x, tile, channel), line[y])
            tile += 1


@_inlined
def _spread_five(line: Line) -> Line:
    a, b, c, d, e = line
    odd, near, even = d - b, b - c, a - c
    return even + even + odd, odd - (b + c), odd + near + near + near, odd, e - c - (odd + odd)


@_inlined
def _spread_three(line: Line) -> Line:
    a, b, c = line
    ends, rest = a + c, b + c + c
    return a, ends + b, ends - b, a + rest + rest, c


@_inlined
def _five(frame: Any, row: int, column: int, channel: int) -> Line:
    def at(x: int) -> Any:
        return load(frame, (row, x, channel))

    return at(column), at(column + 1), at(column + 2), at(column + 3), at(column + 4)
