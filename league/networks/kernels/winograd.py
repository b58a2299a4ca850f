"""Winograd's convolution, after Lavin and Gray (2016), with the points 0, 1, -1, 2 and infinity.

A board is cut into 3x3 tiles. Each, with its surround, is transformed to 25 points, and so is each filter. There a
convolution is one product a point, which is 25 where the plain way takes 81. The filters' gradient is the same sum,
with tiles in place of filters.

Boards are [B, H, W, C]. Filters are boards too: [inputs, 3, 3, outputs].
"""

import functools
from typing import TypeAlias

import numpy as np
from numba import njit

from league.compiling import compiled
from league.games.protocol import Floats
from league.networks.kernels.lanes import LANES, ROWS, VECTORS, load, multiply_block, prefetch, store
from league.networks.kernels.tiles import QUARTER_SUM, empty_points, from_surrounds, from_tiles, tile_count, to_tiles

Span: TypeAlias = tuple[int, int]  # an address, and a number of bytes

_TILES = 32  # at a time, so that their points stay in the cache
_LINE_BYTES = 64
_BOARDS = "f4[:, :, :, ::1]"
_on_import = functools.partial(compiled, nogil=True, error_model="numpy")  # so that no budget pays for it


@compiled(error_model="numpy")
def _multiply(
    left: Floats, right: Floats, out: Floats, rows: int, depth: int, adds: bool, soon: tuple[Span, ...]
) -> None:
    """At each point, a product of matrices. Meanwhile it fetches what is wanted `soon`, which saves a fifth."""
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
                    multiply_block(left, right, out, (row, point, column), depth, 3, adds)
                elif step == 2:
                    multiply_block(left, right, out, (row, point, column), depth, 2, adds)
                else:
                    multiply_block(left, right, out, (row, point, column), depth, 1, adds)


@njit(forceinline=True, error_model="numpy")
def _span(boards: Floats, first: int) -> Span:
    """Roughly where a batch of tiles lies."""
    each = boards.nbytes // max(1, tile_count(boards))
    return int(np.int64(boards.ctypes.data)) + first * each, _TILES * each


@_on_import(f"void({_BOARDS}, {_BOARDS}, f4[::1], {_BOARDS}, {_BOARDS}, b1, {_BOARDS})")
def convolve(
    boards: Floats, filters: Floats, bias: Floats, skip: Floats, gate: Floats, rectify: bool, out: Floats
) -> None:
    """Fill `out` with the convolution, finished as `to_tiles` says."""
    inputs, outputs, tiles = boards.shape[3], out.shape[3], tile_count(boards)
    assert filters.shape == (inputs, 3, 3, outputs) and min(inputs, outputs) >= LANES
    weights = empty_points(inputs, outputs)
    spread, products = empty_points(_TILES, inputs), empty_points(_TILES, outputs)
    from_tiles(filters, 0, inputs, weights)
    for first in range(0, tiles, _TILES):
        count = min(_TILES, tiles - first)
        from_surrounds(boards, first, count, spread)
        soon = _span(boards, first + count + 3), _span(gate if len(gate) else skip, first), _span(out, first)
        _multiply(spread, weights, products, count, inputs, False, soon)
        to_tiles(products, first, count, bias, skip, gate, rectify, out)


@_on_import(f"void({_BOARDS}, {_BOARDS}, {_BOARDS}, f4[::1])")
def weight_slopes(boards: Floats, slopes: Floats, filters: Floats, bias: Floats) -> None:
    """Fill `filters` and `bias` with their gradients, given that of the convolution of `boards`."""
    inputs, outputs, tiles = boards.shape[3], slopes.shape[3], tile_count(boards)
    spread, weights = empty_points(_TILES, inputs), empty_points(_TILES, outputs)
    sums, totals = empty_points(spread.shape[2], outputs), np.zeros(weights.shape[2], np.float32)
    sums.transpose(1, 0, 2)[:] = 0
    for first in range(0, tiles, _TILES):
        count = min(_TILES, tiles - first)
        from_surrounds(boards, first, count, spread)
        from_tiles(slopes, first, count, weights)
        soon = _span(boards, first + count + 3), _span(slopes, first + count)
        _multiply(spread.T, weights, sums, inputs, count, True, soon)
        for tile in range(count):
            for channel in range(0, outputs, LANES):
                store(totals, (channel,), load(totals, (channel,)) + load(weights, (tile, QUARTER_SUM, channel)))
    to_tiles(sums, 0, inputs, bias[:0], filters[:0], filters[:0], False, filters)
    for channel in range(outputs):
        bias[channel] = 4 * totals[channel]
