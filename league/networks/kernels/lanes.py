"""Vectors of 16 numbers for compiled code, which LLVM fits to the CPU's own registers. Nothing here checks a bound.

A vector holds float32, int32 or int16, as its array does.
"""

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
ROWS, VECTORS = (8, 3) if "+avx512f" in _FEATURES else (6, 1)
MULTIPLIES_PAIRS = "+avx2" in _FEATURES  # of int16, in one instruction
_SUMS = 16 if "+avx512bw" in _FEATURES else 8  # of pairs, that such an instruction gives
_HAS_VNNI = ("+avx512vnni" if _SUMS == 16 else "+avxvnni") in _FEATURES.split(",")

_INT16, _INT32 = ir.IntType(16), ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.int32: _INT32, types.int16: _INT16}
_ZEROS = ir.VectorType(ir.FloatType(), LANES)([0.0] * LANES)
_FUSED = ("contract",)
_ROUNDER = 1.5 * 2**23  # A float32 of this size has no fraction, so adding it leaves an integer in the low bits.


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.vector = dtype, ir.VectorType(_ELEMENTS[dtype], LANES)
        super().__init__(f"Lanes({dtype})")


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _address(context: Any, builder: Any, kind: Any, array: Any, indices: Sequence[Any]) -> Any:
    return cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), indices)


def _load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, ir.VectorType(address.type.pointee, LANES).as_pointer()), align=2)


def _store(builder: Any, address: Any, lanes: Any) -> None:
    builder.store(lanes, builder.bitcast(address, lanes.type.as_pointer()), align=2)


def _picked(builder: Any, first: Any, second: Any, places: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(places))(list(places)))


def _filled(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, _INT32(0))
    return _picked(builder, vector, vector, [0] * LANES)


def _place(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim)


@intrinsic
def load(context: Any, array: Any, place: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _load(builder, _address(context, builder, array, values[0], cgutils.unpack_tuple(builder, values[1])))

    return _Lanes(array.dtype)(array, _place(array)), build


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
    return _Lanes(types.float32)(types.float32), lambda _, builder, __, values: _filled(builder, values[0])


def _binary(build: Callable[..., Any], result: Any = None) -> Any:
    def typed(context: Any, own: Any, other: Any) -> Any:
        return (result or own)(own, other), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _operator(symbol: Callable[..., Any], instruction: str) -> None:
    def build(builder: Any, own: Any, other: Any) -> Any:
        if own.type == _ZEROS.type:
            return getattr(builder, f"f{instruction}")(own, other, flags=_FUSED)
        return getattr(builder, instruction)(own, other)

    operation = _binary(build)
    overload(symbol)(lambda own, other: (lambda own, other: operation(own, other)) if isinstance(own, _Lanes) else None)


for _symbol, _name in {operator.add: "add", operator.sub: "sub", operator.mul: "mul", operator.truediv: "div"}.items():
    _operator(_symbol, _name)


def _whole(builder: Any, lanes: Any) -> Any:
    """Return int32s whose low halves are the nearest integers."""
    shifted = builder.fadd(lanes, _ZEROS.type([_ROUNDER] * LANES), flags=_FUSED)
    return builder.bitcast(shifted, ir.VectorType(_INT32, LANES))


def _paired(builder: Any, first: Any, second: Any) -> Any:
    low, high = _whole(builder, first), _whole(builder, second)
    return builder.or_(builder.and_(low, low.type([0xFFFF] * LANES)), builder.shl(high, low.type([16] * LANES)))


# The first, or zero where the second is not positive. A NaN passes, as it does in torch.
gated = _binary(lambda builder, own, gate: builder.select(builder.fcmp_unordered(">", gate, _ZEROS), own, _ZEROS))
# Two vectors of floats, rounded to int16, with one of each in every int32.
paired = _binary(_paired, _Lanes(types.int32))


@intrinsic
def rounded(context: Any, lanes: Any) -> Any:
    """Round floats to int16."""
    kind = _Lanes(types.int16)
    return kind(lanes), lambda _, builder, __, values: builder.trunc(_whole(builder, values[0]), kind.vector)


def _plus_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Each int32 of a factor is a pair of int16, and both products are added."""
    if total.type == _ZEROS.type:
        return builder.fadd(total, builder.fmul(left, right, flags=_FUSED), flags=_FUSED)
    parts = [
        _plus_pairs(builder, *(_picked(builder, each, each, range(at, at + _SUMS)) for each in (total, left, right)))
        for at in range(0, LANES, _SUMS)
    ]
    return _picked(builder, parts[0], parts[-1], range(LANES))


def _plus_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    def call(name: str, *arguments: Any) -> Any:
        kind = ir.FunctionType(total.type, [each.type for each in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), arguments)

    if _HAS_VNNI:  # Nothing saturates here, but LLVM would split the plain instruction in two.
        return call(f"avx512.vpdpwssds.{32 * _SUMS}", total, left, right)
    factors = (builder.bitcast(each, ir.VectorType(_INT16, 2 * _SUMS)) for each in (left, right))
    return builder.add(total, call("avx512.pmaddw.d.512" if _SUMS == 16 else "avx2.pmadd.wd", *factors))


def _keep_rolled(module: Any, branch: Any) -> None:
    """Forbid unrolling the loop that this branch closes. LLVM would reorder its sums, and run out of registers."""
    option = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, option
    branch.set_metadata("llvm.loop", loop)


@intrinsic(prefer_literal=True)
def multiply_block(
    context: Any, left: Any, right: Any, out: Any, units: Any, place: Any, depth: Any, vectors: Any, adds: Any
) -> Any:
    """`out[p] = left[p, :, :depth] @ right[p, :depth]`, or `+=`, in the block that starts at (row, p, column).

    Floats have None for `units`. Integers have what 1 stands for: by row, and by point and column.
    """

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        def at(argument: int, *indices: Any) -> Any:
            return _address(context, builder, (left, right, out)[argument], values[argument], indices)

        def unit(which: int, *indices: Any) -> Any:
            return _address(context, builder, units[which], builder.extract_value(values[3], which), indices)

        row, point, column = cgutils.unpack_tuple(builder, values[4])
        rows = [builder.add(row, row.type(each)) for each in range(ROWS)]
        columns = [builder.add(column, column.type(LANES * each)) for each in range(vectors.literal_value)]
        zeros = _Lanes(left.dtype).vector(None)
        sums = {(r, c): cgutils.alloca_once_value(builder, zeros) for r in rows for c in columns}
        with cgutils.for_range(builder, values[5]) as loop:
            rights = {c: _load(builder, at(1, point, loop.index, c)) for c in columns}
            for r in rows:
                factor = _filled(builder, builder.load(at(0, point, r, loop.index)))
                for c in columns:
                    builder.store(_plus_product(builder, builder.load(sums[r, c]), factor, rights[c]), sums[r, c])
            body = builder.block
        _keep_rolled(builder.module, body.terminator)
        totals = {}
        for (r, c), place in sums.items():
            total = builder.load(place)
            if units != types.none:
                total = builder.fmul(builder.sitofp(total, _ZEROS.type), _load(builder, unit(1, point, c)))
                total = builder.fmul(total, _filled(builder, builder.load(unit(0, r))), flags=_FUSED)
            totals[at(2, point, r, c)] = total
        with builder.if_else(values[7]) as (adding, replacing):
            with adding:
                for address, total in totals.items():
                    _store(builder, address, builder.fadd(total, _load(builder, address)))
            with replacing:
                for address, total in totals.items():
                    _store(builder, address, total)

    return types.void(left, right, out, units, _place(out), types.intp, vectors, types.boolean), build
