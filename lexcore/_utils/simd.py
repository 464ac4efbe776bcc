"""Eight numbers at a time, for Numba kernels.

These are LLVM's generic vectors, which it lowers to AVX, NEON or plain arithmetic as the processor
allows. Arithmetic operators work on them. Arrays are C-contiguous and addressed by flat offset, and
nothing checks bounds.

A wide vector has sixteen lanes under AVX-512, and eight elsewhere. Its sums round differently from
one processor to the next, so it serves only work whose result does not depend on that.
"""

import math
import operator
from collections.abc import Callable, Iterable
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

from lexcore._utils.arrays import Array

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 8
WIDE = 16 if "+avx512bw" in _FEATURES else LANES
_CACHE_LINE = 64
_INT = ir.IntType(32)


def aligned_zeros(*shape: int, dtype: type = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(np.dtype(dtype).itemsize * math.prod(shape) + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -addressof(c_char.from_buffer(raw.data)) % _CACHE_LINE)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _instruction(typer: Callable[..., Any]) -> Any:
    """`intrinsic`, with a type for mypy."""
    return intrinsic(typer)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Iterable[int], more: Any = None) -> Any:
    picked = list(lanes)
    return builder.shuffle_vector(vector, more or vector, ir.VectorType(_INT, len(picked))(picked))


def _loading(count: int, lanes: int) -> Any:
    """`count` numbers, repeated in turn through the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(Vector(signature.return_type.dtype, count))
        numbers = builder.load(_address(context, builder, signature, args, kind), align=1)
        return _shuffle(builder, numbers, [lane % count for lane in range(lanes)])

    def load(_: Any, array: Any, offset: Any) -> Any:
        return Vector(array.dtype, lanes)(array, types.intp), emit

    return intrinsic(load)


def _splatting(lanes: int) -> Any:
    """A number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        return _shuffle(builder, builder.insert_element(blank, args[0], _INT(0)), [0] * lanes)

    def splat(_: Any, number: Any) -> Any:
        return Vector(number, lanes)(number), emit

    return intrinsic(splat)


@_instruction
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, types.intp, Vector(array.dtype, vector.lanes)), emit


@_instruction
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """A hint that `offset` will be read soon. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, cgutils.int8_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _INT(0), _INT(2), _INT(1)])

    return types.void(array, types.intp), emit


@_instruction
def lane_numbers(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), list(range(LANES)))

    return Vector(types.float32)(), emit


@_instruction
def single(_: Any, vector: Any) -> Any:
    """`vector` as float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convert = builder.sitofp if vector.dtype == types.int32 else builder.fptrunc
        return convert(args[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, vector.lanes)(vector), emit


@_instruction
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return a(a, a, a, a), emit


@_instruction
def pair(_: Any, a: Any, b: Any) -> Any:
    """Two vectors of floats within ±2¹⁵, rounded to 16 bits and joined in one of int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ints, lanes = context.get_value_type(signature.return_type), signature.return_type.lanes
        # Adding 1.5 · 2²³ leaves the nearest whole number in a float's lowest bits.
        shift = args[0].type([1.5 * 2**23] * lanes)
        a, b = (builder.bitcast(_arithmetic("fadd")(builder, x, shift), ints) for x in args)
        low, high = builder.and_(a, ints([0xFFFF] * lanes)), builder.shl(b, ints([16] * lanes))
        return builder.or_(low, high)

    return Vector(types.int32, a.lanes)(a, a), emit


def _add_neighbours(builder: Any, vector: Any) -> Any:
    return builder.add(*(_shuffle(builder, vector, range(k, vector.type.count, 2)) for k in (0, 1)))


@_instruction
def add_quarters(_: Any, a: Any, b: Any) -> Any:
    """The sum of each quarter of a vector of int32: four from `a`, then four from `b`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = _shuffle(builder, args[0], range(2 * a.lanes), args[1])
        while sums.type.count > LANES:
            sums = _add_neighbours(builder, sums)
        return sums

    return Vector(types.int32)(a, a), emit


@_instruction
def add_products(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """`sums` plus, in each lane, the dot product of two pairs: twice the work of a float's."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        short, long = (ir.VectorType(ir.IntType(bits), 2 * sums.lanes) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(x, short), long) for x in args[1:]))
        return builder.add(_add_neighbours(builder, products), args[0])

    return sums(sums, sums, sums), emit


def _lanewise(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def lanewise(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: combine(builder, *args)

    return intrinsic(lanewise)


def _across(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (vector,) = args
        step = lanes = vector.type.count
        while step := step // 2:
            partners = _shuffle(builder, vector, [lane ^ step for lane in range(lanes)])
            vector = combine(builder, vector, partners)
        return builder.extract_element(vector, _INT(0))

    def across(_: Any, vector: Any) -> Any:
        return vector.dtype(vector), emit

    return intrinsic(across)


def _arithmetic(name: str) -> Callable[[Any, Any, Any], Any]:
    """`contract` lets LLVM fuse a product into a sum, and keeps the meaning of NaN."""
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _picking(comparison: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _bind(symbol: Any, instruction: Any) -> None:
    overload(symbol)(
        lambda a, b: (lambda a, b: instruction(a, b)) if isinstance(a, Vector) else None
    )


load, load_wide = _loading(LANES, LANES), _loading(WIDE, WIDE)
load_quarter = _loading(WIDE // 4, WIDE)
splat, splat_wide = _splatting(LANES), _splatting(WIDE)
minimum, maximum = _lanewise(_picking("<")), _lanewise(_picking(">"))
least, total = _across(_picking("<")), _across(_arithmetic("fadd"))
_bind(operator.add, _lanewise(_arithmetic("fadd")))
_bind(operator.sub, _lanewise(_arithmetic("fsub")))
_bind(operator.mul, _lanewise(_arithmetic("fmul")))
_bind(operator.truediv, _lanewise(_arithmetic("fdiv")))
