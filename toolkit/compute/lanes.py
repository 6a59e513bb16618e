"""Explicit float32 vectors for kernels: the only low-level code in tk.

A `Lanes` value takes + - * / with its like or with a number. LLVM splits it over whatever registers
the processor has, so kernels written with it run anywhere. Indices count elements from the start of
a C-contiguous array, whatever its shape, and are not checked.

Matrix products add up in an *accumulator*: some rows of COLUMNS numbers, held in registers.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import lower_builtin, models, register_model, type_callable

from toolkit.compute.arrays import Array

intrinsic: Any = numba.extending.intrinsic  # untyped, since kernels call these without the context

LANES = 16
GROUP = 32
# What Numba compiles for, which its settings may make less than the processor has.
FEATURES = codegen.get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES


def _registers() -> tuple[int, int, int]:
    """The lanes of a register, and the rows and columns of the largest accumulator that leaves a few free."""
    features = FEATURES.split(",")
    if "+avx512f" in features:
        return 16, 12, 32
    if "+avx" in features or "+avx2" in features:
        return 8, 6, 16
    return 4, (6 if platform.machine().lower() in ("aarch64", "arm64") else 3), 16


REGISTER, ROWS, COLUMNS = _registers()

_FLOAT, _I32 = ir.FloatType(), ir.IntType(32)


def aligned_zeros(count: int, dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(count * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + raw.size - 64].view(dtype)


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.count))


_VECTOR, _REGISTER, _ROW = _Lanes(LANES), _Lanes(REGISTER), _Lanes(COLUMNS)


def _pick(builder: Any, first: Any, second: Any, indices: Any) -> Any:
    chosen = list(indices)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(chosen)), chosen))


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, _I32(0))
    return _pick(builder, single, single, [0] * count)


def _split(builder: Any, vector: Any, size: int) -> list[Any]:
    return [_pick(builder, vector, vector, range(i, i + size)) for i in range(0, vector.type.count, size)]


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


class _Place:
    """An element of an array, from which vectors are read and written."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        data = context.make_array(kinds[0])(context, builder, values[0]).data
        self.pointer = builder.gep(data, [context.cast(builder, values[1], kinds[1], types.intp)])
        self.builder, self.dtype = builder, kinds[0].dtype
        self.element = context.get_data_type(self.dtype)

    def _at(self, kind: Any, offset: Any) -> Any:
        offset = _I32(offset) if isinstance(offset, int) else offset
        return self.builder.bitcast(self.builder.gep(self.pointer, [offset]), kind.as_pointer())

    def raw(self, kind: Any, offset: Any = 0) -> Any:
        return self.builder.load(self._at(kind, offset), align=1)

    def read(self, count: int, offset: Any = 0) -> Any:
        value = self.raw(ir.VectorType(self.element, count), offset)
        if self.dtype == types.float32:
            return value
        return self.builder.sitofp(value, ir.VectorType(_FLOAT, count))

    def write(self, value: Any, offset: Any = 0) -> None:
        if self.dtype != types.float32:  # the caller keeps it in the integer's range
            whole = _call(self.builder, f"llvm.rint.v{LANES}f32", value.type, value)
            words = self.builder.fptosi(whole, ir.VectorType(_I32, LANES))
            value = self.builder.trunc(words, ir.VectorType(self.element, LANES))
        self.builder.store(value, self._at(value.type, offset), align=1)


def _memory(result: Any, emit: Callable[..., Any]) -> Any:
    """`function(array, index)` that returns a `result`, from `emit(builder, place)`."""

    def typer(_: Any, array: Any, index: Any) -> Any:
        return result(array, index), lambda c, b, s, v: emit(b, _Place(c, b, s.args, v))

    return intrinsic(typer)


def _prefetch(builder: Any, place: _Place) -> None:
    to_read, into_every_cache, as_data = _I32(0), _I32(3), _I32(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), place.pointer, to_read, into_every_cache, as_data)


load = _memory(_VECTOR, lambda b, at: at.read(LANES))
load_register = _memory(_REGISTER, lambda b, at: at.read(REGISTER))  # for code that has many values live
prefetch = _memory(types.void, _prefetch)  # a cache line; the index may lie outside the array


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    return types.void(array, index, lanes), lambda c, b, s, v: _Place(c, b, s.args, v).write(v[2])


@intrinsic
def transpose(_: Any, source: Any, i: Any, target: Any, j: Any) -> Any:
    """Write LANES columns from `source[i]`, whose LANES rows lie GROUP apart, as vectors from `target[j]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        before = _Place(context, builder, signature.args, values)
        after = _Place(context, builder, signature.args[2:], values[2:])
        rows, half = [before.read(LANES, row * GROUP) for row in range(LANES)], LANES // 2
        zips = [[start + k // 2 + k % 2 * LANES for k in range(LANES)] for start in (0, half)]
        for _ in range(LANES.bit_length() - 1):  # perfect shuffles
            rows = [_pick(builder, rows[k], rows[k + half], order) for k in range(half) for order in zips]
        for number, row in enumerate(rows):
            after.write(row, number * LANES)

    return types.void(source, i, target, j), emit


@intrinsic(prefer_literal=True)
def accumulator(_: Any, rows: Any) -> Any:
    """Zeros, in a constant number of rows."""
    kind = types.UniTuple(_ROW, rows.literal_value)
    return kind(rows), lambda context, *_: context.get_constant_null(kind)


def _rows(builder: Any, sums: Any, stride: Any) -> list[tuple[Any, Any]]:
    """Each row of an accumulator, and its offset in memory."""
    rows = cgutils.unpack_tuple(builder, sums)
    return [(row, builder.mul(stride, stride.type(number))) for number, row in enumerate(rows)]


def _multiplier(depth: int) -> Any:
    """`function(sums, left, i, stride, right, j)`, unrolled here because LLVM leaves such loops alone:

    sums[r, c] + the sum over k < depth of left[i + r * stride + k] * right[j + k * COLUMNS + c]
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = _Place(context, builder, signature.args[1:], values[1:])
        right = _Place(context, builder, signature.args[4:], values[4:])
        rows, offsets = map(list, zip(*_rows(builder, values[0], values[3]), strict=True))
        for k in range(depth):
            vector = right.read(COLUMNS, k * COLUMNS)
            for r, offset in enumerate(offsets):
                factor = _repeat(builder, left.raw(_FLOAT, builder.add(offset, offset.type(k))), COLUMNS)
                rows[r] = _call(builder, f"llvm.fmuladd.v{COLUMNS}f32", vector.type, factor, vector, rows[r])
        return cgutils.pack_array(builder, rows)

    def typer(_: Any, sums: Any, left: Any, i: Any, stride: Any, right: Any, j: Any) -> Any:
        return sums(sums, left, i, types.intp, right, j), emit

    return intrinsic(typer)


add_outer, add_four_outers = _multiplier(1), _multiplier(4)


def _writer(add: bool) -> Any:
    """`function(array, index, stride, sums)`, for an accumulator whose rows lie `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _Place(context, builder, signature.args, values)
        for row, offset in _rows(builder, values[3], values[2]):
            place.write(builder.fadd(row, place.read(COLUMNS, offset)) if add else row, offset)

    return intrinsic(lambda _, array, index, stride, sums: (types.void(array, index, types.intp, sums), emit))


store_rows, add_to_rows = _writer(add=False), _writer(add=True)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The typing of an operation on vectors, in which a number stands for a vector full of it."""

    def typed(*kinds: Any) -> Any:
        lanes = next((kind for kind in kinds if isinstance(kind, _Lanes)), _VECTOR)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vectors = [
                value
                if kind == lanes
                else _repeat(builder, context.cast(builder, value, kind, types.float32), lanes.count)
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *vectors)

        return lanes(*kinds), generate

    return typed


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a: _lanewise(emit)(a))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _lanewise(emit)(a, b))


def _less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


splat = _unary(lambda b, x: x)
absolute = _unary(lambda b, x: _call(b, f"llvm.fabs.v{x.type.count}f32", x.type, x))
minimum = _binary(lambda b, x, y: _less(b, x, y, x, y))
maximum = _binary(lambda b, x, y: _less(b, y, x, x, y))
where_less = intrinsic(lambda _, a, b, then, otherwise: _lanewise(_less)(a, b, then, otherwise))


def _define_operator(name: str, instruction: str) -> None:
    """Lowered in place: `overload` would compile a function for each pair of operand types."""
    typed = _lanewise(lambda b, x, y: getattr(b, instruction)(x, y, flags=("contract",)))

    def typer(a: Any, b: Any) -> Any:
        return next((kind for kind in (a, b) if isinstance(kind, _Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return typed(*signature.args)[1](context, builder, signature, values)

    for function in getattr(operator, name), getattr(operator, f"i{name}"):
        type_callable(function)(lambda _: typer)
        for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
            lower_builtin(function, *kinds)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(_name, _instruction)


@intrinsic
def sum_lanes(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while vector.type.count > 1:
            vector = builder.fadd(*_split(builder, vector, vector.type.count // 2))
        return builder.extract_element(vector, _I32(0))

    return types.float32(lanes), emit


@intrinsic
def negative_lanes(_: Any, lanes: Any) -> Any:
    """An integer whose bit n tells whether lane n is below zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        below = builder.fcmp_ordered("<", values[0], ir.Constant(values[0].type, None))
        return builder.zext(builder.bitcast(below, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(lanes), emit


@intrinsic
def tag(_: Any, lanes: Any, mask: Any, number: Any) -> Any:
    """Put `number` in the low bits (`mask`) of each lane, so that it travels through a sort."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, bits = (_repeat(builder, builder.trunc(value, _I32), lanes.count) for value in values[1:])
        kept = builder.and_(builder.bitcast(values[0], low.type), builder.not_(low))
        return builder.bitcast(builder.or_(kept, bits), values[0].type)

    return lanes(lanes, types.int64, types.int64), emit
