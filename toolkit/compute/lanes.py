"""Explicit float32 vectors for kernels: the only low-level code in tk.

A `Lanes` value takes + - * / with its like or with a number. LLVM splits it over whatever registers
the processor has, so kernels written with it run anywhere. Indices count elements from the start of
a C-contiguous array, whatever its shape, and are not checked.

A *tile* is the accumulator of a matrix product: TILE_ROWS rows of TILE_COLUMNS, as one long vector.
In memory its rows lie GROUP elements apart. Its factors are stored as FACTOR: bfloat16 where the
processor multiplies pairs of them (at twice the float32 rate), and float32 elsewhere.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from toolkit.compute.arrays import Array

_FEATURES = numba.config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = "" if numba.config.CPU_NAME else llvmlite.binding.get_host_cpu_features().flatten()

intrinsic: Any = numba.extending.intrinsic  # untyped, since kernels call these without the context

LANES = 16
GROUP = 32
# As many accumulators as hide the multiplier's latency and still fit the registers.
TILE_ROWS, TILE_COLUMNS = (8, 32) if "+avx512f" in _FEATURES else (4, 16)
PAIR = 2 if "+avx512bf16" in _FEATURES else 1  # factors that one multiply-add consumes
FACTOR = np.dtype(np.uint16 if PAIR == 2 else np.float32)
Factors = Annotated[Array, FACTOR.name, 1]

_FLOAT, _I32 = ir.FloatType(), ir.IntType(32)


def aligned_zeros(count: int, dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(count * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + raw.size - 64].view(dtype)


def to_factors(values: Array) -> Array:
    """Any array as flat, aligned factors."""
    factors = aligned_zeros(values.size, FACTOR)
    exact = np.ascontiguousarray(values, np.float32).ravel()
    factors[:] = (exact.view(np.uint32) + 0x8000) >> 16 if PAIR == 2 else exact
    return factors


def from_factors(factors: Array) -> Array:
    return np.left_shift(factors, 16, dtype=np.uint32).view(np.float32) if PAIR == 2 else factors.copy()


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.count))


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_VECTOR, _TILE = _Lanes(LANES), _Lanes(TILE_ROWS * TILE_COLUMNS)
_PAIRS = ir.VectorType(_BFloat(), 2 * LANES)


def _pick(builder: Any, first: Any, second: Any, indices: Any) -> Any:
    chosen = list(indices)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(chosen)), chosen))


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, _I32(0))
    return _pick(builder, single, single, [0] * count)


def _split(builder: Any, vector: Any, size: int) -> list[Any]:
    return [_pick(builder, vector, vector, range(i, i + size)) for i in range(0, vector.type.count, size)]


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_pick(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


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

    def _at(self, kind: Any, offset: int) -> Any:
        return self.builder.bitcast(self.builder.gep(self.pointer, [_I32(offset)]), kind.as_pointer())

    def raw(self, kind: Any, offset: int = 0) -> Any:
        return self.builder.load(self._at(kind, offset), align=1)

    def read(self, count: int, offset: int = 0) -> Any:
        floats, words = ir.VectorType(_FLOAT, count), ir.VectorType(_I32, count)
        value = self.raw(ir.VectorType(self.element, count), offset)
        if self.dtype == types.uint16:  # bfloat16 is the upper half of a float32
            widened = self.builder.shl(self.builder.zext(value, words), ir.Constant(words, [16] * count))
            return self.builder.bitcast(widened, floats)
        return value if self.dtype == types.float32 else self.builder.sitofp(value, floats)

    def write(self, value: Any, offset: int = 0) -> None:
        if self.dtype == types.uint16:
            low, high = _split(self.builder, value, LANES)
            value = _call(self.builder, "llvm.x86.avx512bf16.cvtne2ps2bf16.512", _PAIRS, high, low)
        elif self.dtype != types.float32:  # the caller keeps it in the integer's range
            whole = _call(self.builder, f"llvm.rint.v{LANES}f32", value.type, value)
            words = self.builder.fptosi(whole, ir.VectorType(_I32, LANES))
            value = self.builder.trunc(words, ir.VectorType(self.element, LANES))
        self.builder.store(value, self._at(value.type, offset), align=1)


def _memory(result: Any, emit: Callable[..., Any]) -> Any:
    """`function(array, index)` that returns a `result`, from `emit(builder, place)`."""

    def typer(_: Any, array: Any, index: Any) -> Any:
        return result(array, index), lambda c, b, s, v: emit(b, _Place(c, b, s.args, v))

    return intrinsic(typer)


_ROW_STARTS = range(0, TILE_ROWS * GROUP, GROUP)
load = _memory(_VECTOR, lambda b, at: at.read(LANES))
load_tile = _memory(_TILE, lambda b, at: _join(b, [at.read(TILE_COLUMNS, row) for row in _ROW_STARTS]))
load_rows = _memory(_TILE, lambda b, at: _join(b, [at.read(TILE_COLUMNS)] * TILE_ROWS))  # all rows alike


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write a vector or a tile."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _Place(context, builder, signature.args, values)
        for row, part in enumerate(_split(builder, values[2], TILE_COLUMNS if lanes == _TILE else LANES)):
            place.write(part, row * GROUP)

    return types.void(array, index, lanes), emit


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
def multiply_add(_: Any, tile: Any, left: Any, i: Any, right: Any, j: Any, stride: Any) -> Any:
    """tile[r, c] + sum over p < PAIR of left[i + r * stride + p] * right[j + c * PAIR + p]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = _Place(context, builder, signature.args[1:], values[1:])
        columns = _Place(context, builder, signature.args[3:], values[3:])
        kind = _PAIRS if PAIR == 2 else ir.VectorType(_FLOAT, LANES)
        sums = []
        for number, total in enumerate(_split(builder, values[0], LANES)):
            row, column = divmod(number * LANES, TILE_COLUMNS)
            a = builder.bitcast(_repeat(builder, rows.raw(_FLOAT, row * stride.literal_value), LANES), kind)
            b = columns.raw(kind, column * PAIR)
            if PAIR == 2:
                sums.append(_call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", total.type, total, b, a))
            else:
                sums.append(_call(builder, f"llvm.fmuladd.v{LANES}f32", total.type, a, b, total))
        return _join(builder, sums)

    return tile(tile, left, i, right, j, stride), emit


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
