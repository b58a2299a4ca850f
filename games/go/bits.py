"""Sets of points for compiled code, each held in one wide integer, so that a whole chain grows in a few instructions.

Point (row, column) is bit `row * stride + column`, with a spare column between rows. Sets have `&`, `|`, `-`, `==` and
truth. They are 128 bits wide up to 10x10 and 384 beyond, and code that uses them is compiled for the width it meets.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import alloca_once
from numba.extending import intrinsic, models, overload, register_model

Points: TypeAlias = Any
Words: TypeAlias = tuple[np.uint64, ...]

ROOM = 600
_STRIDES = {128: 11, 384: 20}  # by width


@functools.cache
def layout(size: int) -> tuple[Words, int]:
    """All the points of a board, for `from_words`, and its stride."""
    width, stride = next(each for each in _STRIDES.items() if each[1] > size)
    board = sum(1 << (row * stride + column) for row in range(size) for column in range(size))
    return tuple(np.frombuffer(board.to_bytes(width // 8, "little"), "<u8")), stride


class _Set(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Points{width}")


register_model(_Set)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(kind.width)))


def _unary(build: Callable[..., Any], result: Any = None) -> Any:
    """`build` takes LLVM's builder and a set. It gives a set too, unless `result` is another type."""

    def typed(context: Any, points: Any) -> Any:
        return (result or points)(points), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _binary(build: Callable[..., Any], result: Any = None) -> Any:
    def typed(context: Any, points: Any, other: Any) -> Any:
        return (result or points)(points, other), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _operator(symbol: Callable[..., Any], operation: Any) -> None:
    overload(symbol)(lambda own, other: (lambda own, other: operation(own, other)) if isinstance(own, _Set) else None)


def _beside(builder: Any, points: Any) -> Any:
    steps = points.type(1), points.type(_STRIDES[points.type.width])
    return functools.reduce(builder.or_, [go(points, step) for go in (builder.shl, builder.lshr) for step in steps])


@intrinsic
def from_words(context: Any, words: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide = ir.IntType(64 * len(words))
        parts = [builder.zext(builder.extract_value(values[0], index), wide) for index in range(len(words))]
        return functools.reduce(builder.or_, [builder.shl(part, wide(64 * index)) for index, part in enumerate(parts)])

    return _Set(64 * len(words))(words), build


@intrinsic
def room(context: Any, like: Any) -> Any:
    """Space for ROOM sets, on the caller's own stack."""
    return types.CPointer(like)(like), lambda _, builder, __, values: alloca_once(builder, values[0].type, ROOM)


_WORD = ir.IntType(64)
beside = _unary(_beside)  # every neighbour, with some that are off the board
count = _unary(lambda b, points: b.trunc(b.ctpop(points), _WORD), types.int64)
first = _unary(lambda b, points: b.and_(points, b.neg(points)))  # as a set
first_bit = _unary(lambda b, points: b.trunc(b.cttz(points, ir.IntType(1)(0)), _WORD), types.int64)
only = _binary(lambda b, points, bit: b.and_(points, b.shl(points.type(1), b.zext(bit, points.type))))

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
