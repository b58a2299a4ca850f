"""From boards to the 25 points of each 3x3 tile, and back, by the matrices of Winograd's F(3x3, 3x3).

Boards are [B, H, W, C], with at least LANES channels, and their tiles are numbered in that order. Points are
[25, tiles, C rounded up to whole vectors]. Where C is not whole vectors, the last overlaps the one before.
"""

from typing import TypeAlias

from league.compiling import inner
from league.games.protocol import Floats
from league.networks.kernels.lanes import LANES, Lanes, filled, gated, load, store

Line: TypeAlias = tuple[Lanes, ...]

QUARTER_SUM = 6  # the point at which `from_tiles` gives a quarter of the tile's sum
_inner = inner(error_model="numpy")
_inlined = inner(forceinline=True, error_model="numpy")


@_inlined
def tiles_a_board(boards: Floats) -> int:
    return int(((boards.shape[1] + 2) // 3) * ((boards.shape[2] + 2) // 3))


@_inner
def from_surrounds(boards: Floats, first: int, count: int, points: Floats) -> None:
    """Transform the 5x5 squares around `count` tiles."""
    for tile in range(count):
        board, top, left = _corner(boards, first + tile)
        for start in range(0, boards.shape[3], LANES):
            channel = min(start, boards.shape[3] - LANES)
            a = _spread_five(_five(boards, board, top - 1, left - 1, channel))
            b = _spread_five(_five(boards, board, top, left - 1, channel))
            c = _spread_five(_five(boards, board, top + 1, left - 1, channel))
            d = _spread_five(_five(boards, board, top + 2, left - 1, channel))
            e = _spread_five(_five(boards, board, top + 3, left - 1, channel))
            for x in range(5):
                line = _spread_five((a[x], b[x], c[x], d[x], e[x]))
                for y in range(5):
                    store(points, (5 * y + x, tile, channel), line[y])


@_inner
def from_tiles(boards: Floats, first: int, count: int, points: Floats) -> None:
    for tile in range(count):
        board, top, left = _corner(boards, first + tile)
        for start in range(0, boards.shape[3], LANES):
            channel = min(start, boards.shape[3] - LANES)
            a = _spread_three(_five(boards, board, top, left, channel)[:3])
            b = _spread_three(_five(boards, board, top + 1, left, channel)[:3])
            c = _spread_three(_five(boards, board, top + 2, left, channel)[:3])
            for x in range(5):
                line = _spread_three((a[x], b[x], c[x]))
                for y in range(5):
                    store(points, (5 * y + x, tile, channel), line[y])


@_inner
def to_tiles(
    points: Floats, first: int, count: int, bias: Floats, skip: Floats, gate: Floats, rectify: bool, out: Floats
) -> None:
    """Add `bias` and `skip` on the way, and keep only where `gate` is positive. Those three may be empty."""
    for tile in range(count):
        board, top, left = _corner(out, first + tile)
        for start in range(0, out.shape[3], LANES):
            channel = min(start, out.shape[3] - LANES)
            offset = load(bias, (channel,)) if len(bias) else filled(0)
            a = _gather(_row(points, tile, 0, channel))
            b = _gather(_row(points, tile, 5, channel))
            c = _gather(_row(points, tile, 10, channel))
            d = _gather(_row(points, tile, 15, channel))
            e = _gather(_row(points, tile, 20, channel))
            for x in range(3):
                line = _gather((a[x], b[x], c[x], d[x], e[x]))
                for y in range(3):
                    if top + y < out.shape[1] and left + x < out.shape[2]:
                        place = board, top + y, left + x, channel
                        total = line[y] + (offset + load(skip, place) if len(skip) else offset)
                        total = gated(total, load(gate, place)) if len(gate) else total
                        store(out, place, gated(total, total) if rectify else total)


@_inlined
def _spread_five(line: Line) -> Line:
    a, b, c, d, e = line
    two, odd = filled(2), d - b
    return (a - c) * two + odd, odd - (b + c), odd + (b - c) * filled(3), odd, e - c - odd * two


@_inlined
def _spread_three(line: Line) -> Line:
    a, b, c = line
    sixth, ends = filled(1 / 6), a + c
    return a * filled(0.5), (ends + b) * filled(-0.5), (b - ends) * sixth, (a + (b + c + c) * filled(2)) * sixth, c


@_inlined
def _gather(line: Line) -> Line:
    a, b, c, d, e = line
    return a + (b + c) + d, b - c + d * filled(2), b + c + d * filled(4) + e


@_inlined
def _corner(boards: Floats, tile: int) -> tuple[int, int, int]:
    rest, column = divmod(tile, (boards.shape[2] + 2) // 3)
    board, row = divmod(rest, (boards.shape[1] + 2) // 3)
    return board, 3 * row, 3 * column


@_inlined
def _five(boards: Floats, board: int, row: int, column: int, channel: int) -> Line:
    """Along a row, with zeros off the board."""

    def at(x: int) -> Lanes:
        inside = 0 <= row < boards.shape[1] and 0 <= x < boards.shape[2]
        return load(boards, (board, row, x, channel)) if inside else filled(0)

    return at(column), at(column + 1), at(column + 2), at(column + 3), at(column + 4)


@_inlined
def _row(points: Floats, tile: int, first: int, channel: int) -> Line:
    def at(point: int) -> Lanes:
        return load(points, (point, tile, channel))

    return at(first), at(first + 1), at(first + 2), at(first + 3), at(first + 4)
