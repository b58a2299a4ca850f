"""Vectors of 16 floats for compiled code, which LLVM fits to the CPU's own registers. Nothing here checks a bound."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = Any

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

LANES = 16
# A block of a matrix product has as many rows, and vectors in each, as the registers hold.
ROWS, VECTORS = (8, 3) if "+avx512f" in _FEATURES else (4, 1)

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = _VECTOR([0.0] * LANES)
_FUSED = ("contract",)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, kind: Any, array: Any, indices: Sequence[Any]) -> Any:
    return cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), indices)


def _load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)


def _store(builder: Any, address: Any, lanes: Any) -> None:
    builder.store(lanes, builder.bitcast(address, _VECTOR.as_pointer()), align=4)


def _filled(builder: Any, number: Any) -> Any:
    first, index = ir.VectorType(ir.IntType(32), LANES)([0] * LANES), ir.IntType(32)(0)
    return builder.shuffle_vector(builder.insert_element(_ZEROS, number, index), _ZEROS, first)


def _place(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim)


@intrinsic
def load(context: Any, array: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _load(builder, _address(context, builder, array, values[0], cgutils.unpack_tuple(builder, values[1])))

    return _LANES(array, _place(array)), build


@intrinsic
def store(context: Any, array: Any, place: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], cgutils.unpack_tuple(builder, values[1]))
        _store(builder, address, values[2])

    return types.void(array, _place(array), lanes), build


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    """Start to bring a line into the second-level cache. Any address is safe."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        arguments = [builder.inttoptr(values[0], cgutils.voidptr_t), *map(cgutils.int32_t, (0, 2, 1))]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return types.void(types.intp), build


@intrinsic
def filled(context: Any, number: Any) -> Any:
    return _LANES(types.float32), lambda _, builder, __, values: _filled(builder, values[0])


def _binary(build: Callable[..., Any]) -> Any:
    def typed(context: Any, own: Any, other: Any) -> Any:
        return _LANES(own, other), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _operator(symbol: Callable[..., Any], instruction: str) -> None:
    operation = _binary(lambda builder, own, other: getattr(builder, instruction)(own, other, flags=_FUSED))
    overload(symbol)(lambda own, other: (lambda own, other: operation(own, other)) if own == _LANES else None)


for _symbol, _instruction in {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}.items():
    _operator(_symbol, _instruction)

# The first, or zero where the second is not positive. A NaN passes, as it does in torch.
gated = _binary(lambda builder, own, gate: builder.select(builder.fcmp_unordered(">", gate, _ZEROS), own, _ZEROS))


@intrinsic(prefer_literal=True)
def multiply_block(
    context: Any, left: Any, right: Any, out: Any, place: Any, depth: Any, vectors: Any, adds: Any
) -> Any:
    """`out[:, p] = left[:, p, :depth] @ right[:depth, p]`, or `+=`, in the block that starts at (row, p, column)."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        def at(argument: int, *indices: Any) -> Any:
            return _address(context, builder, (left, right, out)[argument], values[argument], indices)

        row, point, column = cgutils.unpack_tuple(builder, values[3])
        rows = [builder.add(row, row.type(each)) for each in range(ROWS)]
        columns = [builder.add(column, column.type(LANES * each)) for each in range(vectors.literal_value)]
        sums = {
            (r, c): cgutils.alloca_once_value(
                builder, _load(builder, at(2, r, point, c)) if adds.literal_value else _ZEROS
            )
            for r in rows
            for c in columns
        }
        with cgutils.for_range(builder, values[4]) as loop:
            rights = {c: _load(builder, at(1, loop.index, point, c)) for c in columns}
            for r in rows:
                factor = _filled(builder, builder.load(at(0, r, point, loop.index)))
                for c in columns:
                    product = builder.fmul(factor, rights[c], flags=_FUSED)
                    builder.store(builder.fadd(builder.load(sums[r, c]), product, flags=_FUSED), sums[r, c])
        for (r, c), total in sums.items():
            _store(builder, at(2, r, point, c), builder.load(total))

    return types.void(left, right, out, _place(out), types.intp, vectors, adds), build
