"""Winograd's convolution, after Lavin and Gray (2016), with the points 0, 1, -1, 2 and infinity.

A board is cut into 3x3 tiles. Each, with its surround, is transformed to 25 points, and so is each filter. There a
convolution is one product a point, which is 25 where the plain way takes 81. The filters' gradient is the same sum,
with tiles in place of filters.

Boards are [B, H, W, C]. Filters are boards too: [inputs, 3, 3, outputs].
"""

import functools
import threading

from league.compiling import compiled
from league.games.protocol import Floats
from league.networks.kernels.lanes import LANES, ROWS, load, store
from league.networks.kernels.products import KEPT_SCRATCH, multiply, span, with_spare, zeros
from league.networks.kernels.tiles import QUARTER_SUM, from_surrounds, from_tiles, tiles_a_board, to_tiles

_TILES = 36 // ROWS * ROWS  # at a time, so that their points stay in the cache


def convolve(
    boards: Floats, filters: Floats, bias: Floats, skip: Floats, gate: Floats, rectify: bool, out: Floats
) -> None:
    """Fill `out` with the convolution, finished as `to_tiles` says."""
    scratch = _scratch(boards.shape[3], out.shape[3], threading.get_ident())
    _convolve(boards, filters, bias, skip, gate, rectify, out, *scratch)


@functools.lru_cache(KEPT_SCRATCH)
def _scratch(inputs: int, outputs: int, thread: int) -> tuple[Floats, Floats, Floats]:
    rows = with_spare(_TILES)
    return zeros(25, with_spare(inputs), outputs), zeros(25, rows, inputs), zeros(25, rows, outputs)


def weight_slopes(boards: Floats, slopes: Floats, filters: Floats, bias: Floats) -> None:
    """Fill `filters` and `bias` with their gradients, given that of the convolution of `boards`."""
    inputs, outputs, rows = boards.shape[3], slopes.shape[3], with_spare(_TILES)
    spread, totals = zeros(25, rows, inputs), zeros(outputs)
    sums, weights = zeros(25, with_spare(inputs), outputs), zeros(25, rows, outputs)
    _weight_slopes(boards, slopes, filters, bias[:0], filters[:0], spread, spread.swapaxes(1, 2), weights, sums, totals)
    bias[:] = 4 * totals[:outputs]


@compiled(nogil=True, error_model="numpy")
def _convolve(
    boards: Floats,
    filters: Floats,
    bias: Floats,
    skip: Floats,
    gate: Floats,
    rectify: bool,
    out: Floats,
    weights: Floats,
    spread: Floats,
    products: Floats,
) -> None:
    inputs, tiles = boards.shape[3], len(boards) * tiles_a_board(boards)
    from_tiles(filters, 0, inputs, weights)
    added = gate if len(gate) else skip
    for first in range(0, tiles, _TILES):
        count = min(_TILES, tiles - first)
        from_surrounds(boards, first, count, spread)
        ahead = span(boards, first + count + 3, count, tiles)
        soon = ahead, span(added, first, count, tiles), span(out, first, count, tiles)
        multiply(spread, weights, products, None, count, inputs, False, soon)
        to_tiles(products, first, count, bias, skip, gate, rectify, out)


@compiled(nogil=True, error_model="numpy")
def _weight_slopes(
    boards: Floats,
    slopes: Floats,
    filters: Floats,
    no_bias: Floats,
    nothing: Floats,
    spread: Floats,
    transposed: Floats,
    weights: Floats,
    sums: Floats,
    totals: Floats,
) -> None:
    inputs, outputs, tiles = boards.shape[3], slopes.shape[3], len(boards) * tiles_a_board(boards)
    for first in range(0, tiles, _TILES):
        count = min(_TILES, tiles - first)
        from_surrounds(boards, first, count, spread)
        from_tiles(slopes, first, count, weights)
        soon = span(boards, first + count + 3, count, tiles), span(slopes, first + count, count, tiles)
        multiply(transposed, weights, sums, None, inputs, count, True, soon)
        for tile in range(count):
            for channel in range(0, outputs, LANES):
                store(totals, (channel,), load(totals, (channel,)) + load(weights, (QUARTER_SUM, tile, channel)))
    to_tiles(sums, 0, inputs, no_bias, nothing, nothing, False, filters)
