"""Winograd's convolution in 16-bit integers, of which a CPU multiplies twice as many at once as it does floats.

A board is rounded before it is transformed, so the transform magnifies no error, and the results are within about half
a percent. The units are chosen so that no sum can overflow, whatever the values. Arrays come and go in float32, and the
two functions are those of `winograd.py`.
"""

import functools
import math
import threading
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.compiling import compiled, inner
from league.games.protocol import Floats
from league.networks.kernels.lanes import LANES, ROWS, filled, gated, load, paired, store
from league.networks.kernels.products import KEPT_SCRATCH, multiply, span, with_spare, zeros
from league.networks.kernels.rounding import (
    GAIN,
    PRODUCT_GAIN,
    SLOPES_GAIN,
    TINY,
    UNITS_OF_SLOPES,
    extremes,
    from_framed_surrounds,
    from_framed_tiles,
    round_board,
    round_pair,
    unit_for,
)
from league.networks.kernels.tiles import from_tiles, tiles_a_board, to_tiles

Pairs: TypeAlias = NDArray[np.int32]  # each of which is two int16

_TILES, _SUMMED_TILES = 6 * ROWS, 72  # at a time, in whole boards: for a convolution, and for the filters' gradient
_MOST_TILES = 64  # of a board. A longer sum would need coarser units.
_INT16, _INT32 = 2**15 - 1, 2**31 - 1
_WEIGHTS_SUM = 30_000  # of the sizes of the weights that meet in one sum, in their unit


def fits(boards: Floats) -> bool:
    return tiles_a_board(boards) <= _MOST_TILES


def convolve(
    boards: Floats, filters: Floats, bias: Floats, skip: Floats, gate: Floats, rectify: bool, out: Floats
) -> None:
    """Here a pair is two neighbouring channels. Each board has its own unit, so the rest of a batch plays no part."""
    each = tiles_a_board(boards)
    step = max(1, _TILES // each)
    points, frame, factors = _scratch(boards.shape[1:], out.shape[3], step * each, threading.get_ident())
    spread, weights, _, (_, weight_units) = factors
    _round_filters(filters, points, weights, weight_units)
    _convolve(boards, step, (_bits(boards), frame, spread.view(np.int16)), factors, bias, skip, gate, rectify, out)


@functools.lru_cache(KEPT_SCRATCH)
def _scratch(board: tuple[int, ...], outputs: int, tiles: int, thread: int) -> tuple[Any, ...]:
    (height, width, inputs), rows = board, with_spare(tiles)
    spread = zeros(25, rows, inputs, dtype=np.int16).view(np.int32)
    weights = zeros(25, (inputs + 1) // 2 | 1, outputs, dtype=np.int32)
    factors = spread, weights, zeros(25, rows, outputs), (zeros(rows), zeros(25, outputs))
    return zeros(25, with_spare(inputs), outputs), zeros(height + 4, width + 4, inputs, dtype=np.int16), factors


def weight_slopes(boards: Floats, slopes: Floats, filters: Floats, bias: Floats) -> None:
    """Here a pair is the same tile of two boards. The boards that are summed together share a unit."""
    inputs, outputs, each = boards.shape[3], slopes.shape[3], tiles_a_board(boards)
    pairs = max(1, _SUMMED_TILES // 2 // each)
    levels = min(_INT16 // SLOPES_GAIN, math.isqrt(_INT32 // (PRODUCT_GAIN * 2 * pairs * each)))

    def scratch(source: Floats) -> tuple[Any, ...]:
        frame = zeros(source.shape[1] + 4, source.shape[2] + 4, source.shape[3], dtype=np.int32)
        points = zeros(25, (pairs * each + 1) | 1, source.shape[3], dtype=np.int32)
        return source, _bits(source), frame, frame.view(np.int16), points.view(np.int16)

    spread, weights, sums = scratch(boards), scratch(slopes), zeros(25, with_spare(inputs), outputs)
    units = zeros(with_spare(inputs)), UNITS_OF_SLOPES.repeat(sums.shape[2]).reshape(25, -1)
    factors = spread[-1].view(np.int32).swapaxes(1, 2), weights[-1].view(np.int32), sums, units
    bias[:] = 0
    _weight_slopes(2 * pairs, levels, spread, weights, factors, filters, bias, bias[:0], filters[:0])


def _bits(boards: Floats) -> NDArray[np.int32]:
    return boards.view(np.int32).reshape(len(boards), math.prod(boards.shape[1:]))


@compiled(nogil=True, error_model="numpy")
def _round_filters(filters: Floats, points: Floats, weights: Pairs, units: Floats) -> None:
    """Filters are rounded after their transform, with a unit for each point and output."""
    from_tiles(filters, 0, len(filters), points)
    for point in range(25):
        for channel in range(0, points.shape[2], LANES):
            total = filled(0)
            for row in range(len(filters)):
                weight = load(points, (point, row, channel))
                total = total + (gated(weight, weight) * filled(2) - weight)
            unit = total * filled(1 / _WEIGHTS_SUM) + filled(TINY)
            store(units, (point, channel), unit)
            scale = filled(1) / unit
            for pair in range(weights.shape[1]):
                even, odd = load(points, (point, 2 * pair, channel)), load(points, (point, 2 * pair + 1, channel))
                store(weights, (point, pair, channel), paired(even * scale, odd * scale))


@compiled(nogil=True, error_model="numpy")
def _convolve(
    boards: Floats,
    step: int,
    rounded: tuple[Any, ...],
    factors: tuple[Any, ...],
    bias: Floats,
    skip: Floats,
    gate: Floats,
    rectify: bool,
    out: Floats,
) -> None:
    bits, frame, points = rounded
    spread, weights, products, units = factors
    total, each, added = len(boards), tiles_a_board(boards), gate if len(gate) else skip
    for first in range(0, total, step):
        count = min(step, total - first)
        for number in range(count):
            above, below = extremes(bits, first + number, first + number + 1)
            unit = unit_for(above + below, _INT16 // GAIN)
            for tile in range(number * each, (number + 1) * each):
                units[0][tile] = unit
            round_board(boards, first + number, unit, frame)
            from_framed_surrounds(frame, number * each, points)
        soon = span(boards, first + step, step, total), span(added, first, step, total), span(out, first, step, total)
        multiply(spread, weights, products, units, count * each, (boards.shape[3] + 1) // 2, False, soon)
        to_tiles(products, first * each, count * each, bias, skip, gate, rectify, out)


@compiled(nogil=True, error_model="numpy")
def _weight_slopes(
    step: int,
    levels: int,
    of_boards: tuple[Any, ...],
    of_slopes: tuple[Any, ...],
    factors: tuple[Any, ...],
    filters: Floats,
    bias: Floats,
    no_bias: Floats,
    nothing: Floats,
) -> None:
    boards, bits, frame, shorts, points = of_boards
    slopes, slopes_bits, slopes_frame, slopes_shorts, slopes_points = of_slopes
    spread, weights, sums, units = factors
    total, each, inputs = len(boards), tiles_a_board(boards), boards.shape[3]
    for first in range(0, total, step):
        end = min(first + step, total)
        above, below = extremes(bits, first, end)
        unit = unit_for(above + below, levels)
        above, below = extremes(slopes_bits, first, end)
        slopes_unit = unit_for(np.maximum(above, below), levels)
        for row in range(len(units[0])):
            units[0][row] = unit * slopes_unit
        for board in range(first, end, 2):
            round_pair(boards, board, unit, frame)
            from_framed_surrounds(shorts, (board - first) // 2 * each, points)
            round_pair(slopes, board, slopes_unit, slopes_frame)
            from_framed_tiles(slopes_shorts, (board - first) // 2 * each, slopes_points)
        _add_up(slopes, first, end, bias)
        soon = span(boards, end, step, total), span(slopes, end, step, total)
        multiply(spread, weights, sums, units, inputs, (end - first + 1) // 2 * each, True, soon)
    to_tiles(sums, 0, inputs, no_bias, nothing, nothing, False, filters)


@inner(error_model="numpy")
def _add_up(boards: Floats, first: int, end: int, totals: Floats) -> None:
    """Add every point of these boards to `totals`, [C]. Where two vectors overlap, they find the same sums."""
    last = len(totals) - LANES
    before = load(totals, (last,))
    for start in range(0, len(totals), LANES):
        channel = min(start, last)
        total = filled(0)
        for board in range(first, end):
            for row in range(boards.shape[1]):
                for column in range(boards.shape[2]):
                    total = total + load(boards, (board, row, column, channel))
        store(totals, (channel,), total + (before if channel == last else load(totals, (channel,))))
