"""Bitboards for compiled code: a set of points is one wide integer, so a whole chain grows in a few instructions.

A point's bit is its action. Sets support `&`, `|`, `-`, `==` and truth tests. A set's numba type includes the size of
its board, so code that uses sets is compiled once for each size.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic, models, overload, register_model

from league.games.go.rules import CELLS, STRIDE

Points: TypeAlias = Any

ROOM = 3 * CELLS
_WORD, _BIT, _BYTE = ir.IntType(64), ir.IntType(1), ir.IntType(8)


class _Set(types.Type):  # type: ignore[misc]
    """The numba type of a set of points on a board of one size."""

    def __init__(self, size: int) -> None:
        self.size, self.bits = size, ir.IntType(64 * -(-size * size // 64))
        super().__init__(f"Points{size}")

    def where(self, wanted: Callable[[int, int], bool]) -> Any:
        """Return the constant set of the points whose row and column pass this test."""
        return self.bits(sum(wanted(*divmod(bit, self.size)) << bit for bit in range(self.size**2)))


register_model(_Set)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.bits))


def _unary(build: Callable[..., Any], result: Any = None) -> Any:
    """Make an intrinsic from `build`, which takes LLVM's builder and a set. It returns a set, or the type `result`."""

    def typed(context: Any, points: Any) -> Any:
        return (result or points)(points), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _binary(build: Callable[..., Any], result: Any = None) -> Any:
    def typed(context: Any, points: Any, other: Any) -> Any:
        return (result or points)(points, other), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _operator(symbol: Callable[..., Any], operation: Any) -> None:
    overload(symbol)(lambda own, other: (lambda own, other: operation(own, other)) if isinstance(own, _Set) else None)


def _shift(down: int, across: int) -> Any:
    """Make an intrinsic that moves every point by one step, and drops the points that leave the board."""

    @intrinsic
    def shift(context: Any, points: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
            size, step = points.size, down * points.size + across
            staying = points.where(lambda row, column: 0 <= row + down < size and 0 <= column + across < size)
            return (builder.shl if step > 0 else builder.lshr)(builder.and_(values[0], staying), points.bits(abs(step)))

        return points(points), build

    return shift


@intrinsic
def whole_board(context: Any, rows: Any) -> Any:
    """Return the set of all points. `rows` is any tuple whose length is the board's size."""
    kind = _Set(len(rows))
    return kind(rows), lambda *_: kind.where(lambda *_: True)


@intrinsic
def room(context: Any, like: Any) -> Any:
    """Allocate space for ROOM sets on the caller's stack."""
    return types.CPointer(like)(like), lambda _, builder, __, values: alloca_once(builder, values[0].type, ROOM)


def _bytes_at(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int) -> Any:
    start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(start, ir.VectorType(_BYTE, count).as_pointer())


@intrinsic
def holding(context: Any, like: Any, cells: Any, value: Any) -> Any:
    """Return the points whose cells, a byte each, have this value."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wanted, rows = ir.VectorType(_BYTE, 32)(None), []
        for index in range(32):
            wanted = builder.insert_element(wanted, values[2], _WORD(index))
        for row in range(like.size):
            line = builder.load(
                _bytes_at(context, builder, cells, values[1], _WORD((row + 1) * STRIDE + 1), 32), align=1
            )
            found = builder.zext(builder.bitcast(builder.icmp_unsigned("==", line, wanted), ir.IntType(32)), like.bits)
            rows.append(builder.shl(builder.and_(found, like.bits((1 << like.size) - 1)), like.bits(row * like.size)))
        return functools.reduce(builder.or_, rows)

    return like(like, cells, types.int8), build


@intrinsic
def draw(context: Any, planes: Any, plane: Any, points: Any) -> Any:
    """Write a set into one plane of `planes`, [planes, points], as a byte for each point."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        total = points.size**2
        width = 32 if total >= 32 else 16
        for start in [*range(0, total - width, width), total - width]:
            bits = builder.trunc(builder.lshr(values[2], points.bits(start)), ir.IntType(width))
            line = builder.zext(builder.bitcast(bits, ir.VectorType(_BIT, width)), ir.VectorType(_BYTE, width))
            offset = builder.add(builder.mul(values[1], _WORD(total)), _WORD(start))
            builder.store(line, _bytes_at(context, builder, planes, values[0], offset, width), align=1)

    return types.void(planes, types.int64, points), build


def _resized(builder: Any, number: Any, kind: Any) -> Any:
    return builder.trunc(number, kind) if kind.width < number.type.width else builder.zext(number, kind)


north, south, east, west = _shift(1, 0), _shift(-1, 0), _shift(0, 1), _shift(0, -1)
count = _unary(lambda b, points: _resized(b, b.ctpop(points), _WORD), types.int64)
first = _unary(lambda b, points: b.and_(points, b.neg(points)))  # the first point, as a set
rest = _unary(lambda b, points: b.and_(points, b.sub(points, points.type(1))))  # all but the first point
only_if = _binary(lambda b, points, wanted: b.and_(points, b.sext(wanted, points.type)))  # branch-free
first_action = _unary(lambda b, points: _resized(b, b.cttz(points, _BIT(0)), _WORD), types.int64)

_any = _unary(lambda b, points: b.icmp_unsigned("!=", points, points.type(0)), types.boolean)
overload(bool)(lambda points: (lambda points: _any(points)) if isinstance(points, _Set) else None)
_operator(operator.eq, _binary(lambda b, own, other: b.icmp_unsigned("==", own, other), types.boolean))
for _symbols, _build in {
    (operator.and_, operator.iand): lambda b, own, other: b.and_(own, other),
    (operator.or_, operator.ior): lambda b, own, other: b.or_(own, other),
    (operator.sub, operator.isub): lambda b, own, other: b.and_(own, b.not_(other)),
}.items():
    for _symbol in _symbols:
        _operator(_symbol, _binary(_build))
