"""Many numbers at a time, for Numba kernels.

These are LLVM's generic vectors, which it lowers to AVX, NEON or plain arithmetic as the processor
allows. Arithmetic operators work on two of a kind, or on one and a float of its type. Arrays are
C-contiguous and addressed by flat offset, and nothing checks bounds.

A *lane* is the place of one number in a SIMD vector. A vector has LANES lanes, or any other power
of two. WIDE is as many as one register holds under AVX-512, and LANES elsewhere, so it serves only
work whose result does not depend on it.

Each operation is a Numba intrinsic, which has two parts. The outer function runs while a kernel is
compiled: it gets a typing context, `_`, and the types of the arguments, and returns the call's
signature and an `emit` function. Its docstring says what the call does in a kernel. `emit` then
writes the instructions with LLVM's `builder`. It also gets Numba's target `context`, the
`signature`, and `args`, the arguments as LLVM values.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lexcore._utils.arrays import Array

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 8
WIDE = 16 if "+avx512bw" in _FEATURES else LANES
_CACHE_LINE = 64
_SHORT, _INT, _INTP = ir.IntType(16), ir.IntType(32), cgutils.intp_t

Combine = Callable[[Any, Any, Any], Any]


def aligned_zeros(*shape: int, dtype: type = np.float32) -> Array:
    """Return zeros of this `shape` that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(np.dtype(dtype).itemsize * math.prod(shape) + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -addressof(c_char.from_buffer(raw.data)) % _CACHE_LINE)


class Vector(types.Type):  # type: ignore[misc]
    """Numba's type for a vector of `lanes` numbers of one `dtype`."""

    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    """Tells Numba to hold a `Vector` as an LLVM vector."""

    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _instruction(typer: Callable[..., Any]) -> Any:
    """Make an intrinsic of `typer`, which maps argument types to a signature and a code emitter."""
    return intrinsic(typer)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    """Emit a pointer, to the LLVM type `kind`, at the flat offset `args[1]` of array `args[0]`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), kind.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Iterable[int], more: Any = None) -> Any:
    """Emit a vector whose numbers are those of `vector` at the indices `lanes`, in that order.

    Indices past the end of `vector` pick from `more`, a second vector of the same type.
    """
    picked = list(lanes)
    return builder.shuffle_vector(vector, more or vector, ir.VectorType(_INT, len(picked))(picked))


def _repeat(builder: Any, number: Any, lanes: int) -> Any:
    """Emit a vector that has `number` in each of so many `lanes`."""
    blank = ir.VectorType(number.type, lanes)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, number, _INT(0)), [0] * lanes)


def _join(builder: Any, vectors: list[Any]) -> Any:
    """Emit one vector of `vectors` end to end. They are alike, and a power of two in number."""
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [_shuffle(builder, a, range(2 * a.type.count), b) for a, b in pairs]
    return vectors[0]


def _call(builder: Any, name: str, returned: Any, *args: Any) -> Any:
    """Emit a call to the LLVM function `name`, whose result has the type `returned`.

    `args` are its arguments, as LLVM values. The result is the call's value.
    """
    kind = ir.FunctionType(returned, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def loader(lanes: Sequence[int]) -> Any:
    """Make `load(array, offset)`, which puts `array[offset + lanes[k]]` in lane k."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit a load of the numbers from the offset on, and pick the chosen lanes from them."""
        kind = context.get_value_type(Vector(signature.return_type.dtype, max(lanes) + 1))
        numbers = builder.load(_address(context, builder, signature, args, kind), align=1)
        return _shuffle(builder, numbers, lanes)

    def load(_: Any, array: Any, offset: Any) -> Any:
        """Return the chosen numbers of `array`, counted from `offset`, as a vector."""
        return Vector(array.dtype, len(lanes))(array, types.intp), emit

    return intrinsic(load)


def block_loader(height: int, width: int) -> Any:
    """Make `load(table, row, column)`, for a block of floats that may pass the table's edges.

    The block has `height` rows and `width` columns, and comes as one vector, row after row. Past
    the table's last row it repeats that row, and past the last column it gives zeros.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit a load of each of the block's rows, masked at the right edge, and join them."""
        (table, row, column), dtype = args, signature.return_type.dtype
        shape = context.make_array(signature.args[0])(context, builder, table).shape
        rows, columns = cgutils.unpack_tuple(builder, shape)
        kind, last = context.get_value_type(Vector(dtype, width)), builder.sub(rows, _INTP(1))
        starts = []
        for step in range(height):
            line = builder.add(row, _INTP(step))
            line = builder.select(builder.icmp_signed("<", line, last), line, last)
            offset = builder.add(builder.mul(line, columns), column)
            starts.append(_address(context, builder, signature, (table, offset), kind))
        block = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
        left = builder.sub(columns, column)
        with builder.if_else(builder.icmp_signed(">=", left, _INTP(width)), True) as (inside, edge):
            with inside:
                builder.store(_join(builder, [builder.load(at, align=1) for at in starts]), block)
            with edge:
                lefts = _repeat(builder, builder.trunc(left, _INT), width)
                wanted = builder.icmp_signed("<", lefts.type(list(range(width))), lefts)
                name = f"llvm.masked.load.v{width}f{dtype.bitwidth}.p0"
                lines = [
                    _call(builder, name, kind, at, _INT(1), wanted, kind(None)) for at in starts
                ]
                builder.store(_join(builder, lines), block)
        return builder.load(block)

    def load(_: Any, table: Any, row: Any, column: Any) -> Any:
        """Return the block of the 2-D array `table` that begins at `row` and `column`."""
        return Vector(table.dtype, height * width)(table, types.intp, types.intp), emit

    return intrinsic(load)


def splatter(lanes: int) -> Any:
    """Make `splat(number)`, which returns a vector with that number in each of so many `lanes`."""

    def splat(_: Any, number: Any) -> Any:
        """Return a vector that has `number` in every lane."""
        return Vector(number, lanes)(number), lambda _, b, __, args: _repeat(b, args[0], lanes)

    return intrinsic(splat)


@_instruction
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write the lanes of `vector` into `array`, from the flat index `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        """Emit a store of the vector at the offset, which need not be aligned."""
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, types.intp, Vector(array.dtype, vector.lanes)), emit


@_instruction
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Hint that `array` will soon be read at the flat index `offset`, which may lie outside it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        """Emit LLVM's hint to fetch that address into the data cache, for reading."""
        address = _address(context, builder, signature, args, cgutils.int8_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), emit


@_instruction
def single(_: Any, vector: Any) -> Any:
    """Convert a vector of int32 or float64 to float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit the conversion of each lane to float32."""
        convert = builder.sitofp if vector.dtype == types.int32 else builder.fptrunc
        return convert(args[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, vector.lanes)(vector), emit


@_instruction
def paired(_: Any, vector: Any) -> Any:
    """Round each float32 of `vector` to a 16-bit integer, and pack the results two to an int32.

    The numbers must lie within ±2¹⁵. The result has half as many lanes: lane k holds the numbers 2k
    and 2k + 1.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit the rounding of each lane, and pack the 16-bit results in pairs."""
        # Adding 1.5 · 2²³ leaves the nearest whole number in a float's lower half.
        shifted = _arithmetic("fadd")(builder, args[0], args[0].type([1.5 * 2**23] * vector.lanes))
        halves = builder.bitcast(shifted, ir.VectorType(_SHORT, 2 * vector.lanes))
        lower = _shuffle(builder, halves, range(0, 2 * vector.lanes, 2))
        return builder.bitcast(lower, context.get_value_type(signature.return_type))

    return Vector(types.int32, vector.lanes // 2)(vector), emit


def _add_neighbours(builder: Any, vector: Any) -> Any:
    """Emit a vector of half the length, with the sums of lanes 0 and 1, 2 and 3, and so on."""
    add = builder.add if vector.type.element == _INT else builder.fadd
    return add(*(_shuffle(builder, vector, range(k, vector.type.count, 2)) for k in (0, 1)))


@_instruction
def add_products(_: Any, sums: Any, a: Any, b: Any) -> Any:
    """Add to each lane of `sums` the dot product of that lane's 16-bit pairs in `a` and `b`.

    All three are vectors of int32, with `a` and `b` packed as by `paired`. The new sums are
    returned.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit the 32-bit products of the 16-bit halves, and add each pair to its sum."""
        short, long = (ir.VectorType(each, 2 * sums.lanes) for each in (_SHORT, _INT))
        products = builder.mul(*(builder.sext(builder.bitcast(x, short), long) for x in args[1:]))
        return builder.add(_add_neighbours(builder, products), args[0])

    return sums(sums, sums, sums), emit


def summer(lanes: int) -> Any:
    """Make `sums(vector)`, which cuts the vector into `lanes` equal runs and adds up each."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit additions of neighbouring lanes until only `lanes` sums are left."""
        (vector,) = args
        while vector.type.count > lanes:
            vector = _add_neighbours(builder, vector)
        return vector

    def sums(_: Any, vector: Any) -> Any:
        """Return a shorter vector, with the sum of each run of `vector` in one lane."""
        return Vector(vector.dtype, lanes)(vector), emit

    return intrinsic(sums)


@_instruction
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, take `then` where a < b, and `otherwise` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit a comparison of the first two vectors, which selects between the other two."""
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return a(a, a, a, a), emit


@_instruction
def minimum(_: Any, a: Any, b: Any) -> Any:
    """In each lane, take the lesser of two vectors; `b` where either is NaN."""
    return a(a, a), lambda context, builder, signature, args: _lesser(builder, *args)


@_instruction
def find(_: Any, vector: Any, number: Any) -> Any:
    """Return the first lane of `vector` that holds `number`, or -1."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit a comparison of all lanes with the number, and the index of the first match."""
        same = builder.fcmp_ordered("==", args[0], _repeat(builder, args[1], vector.lanes))
        bits = builder.zext(builder.bitcast(same, ir.IntType(vector.lanes)), _INTP)
        first = builder.cttz(bits, cgutils.false_bit)
        return builder.select(cgutils.is_null(builder, bits), _INTP(-1), first)

    return types.intp(vector, vector.dtype), emit


def _across(combine: Combine) -> Any:
    """Make an intrinsic that reduces a vector's lanes to one number, two at a time by `combine`.

    `combine(builder, a, b)` emits an operation on two vectors, such as their sum.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit rounds that combine each lane with a partner, until lane 0 covers them all."""
        (vector,) = args
        step = lanes = vector.type.count
        while step := step // 2:
            partners = _shuffle(builder, vector, [lane ^ step for lane in range(lanes)])
            vector = combine(builder, vector, partners)
        return builder.extract_element(vector, _INT(0))

    def across(_: Any, vector: Any) -> Any:
        """Return all lanes of `vector` combined into one number."""
        return vector.dtype(vector), emit

    return intrinsic(across)


def _arithmetic(name: str) -> Combine:
    """Make an emitter of LLVM's operation `name`, such as fadd, on two vectors.

    `contract` lets LLVM fuse a product into a sum, and keeps the meaning of NaN.
    """
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    """Emit the lesser of two vectors in each lane; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _bind(symbol: Any, combine: Combine) -> None:
    """Let the operator `symbol` work on vectors in kernels, with the code that `combine` emits.

    An `overload` would be compiled as a function of its own for each type of vector.
    """

    def typer(a: Any, b: Any) -> Any:
        """Return the vector type of the result for operands of the types `a` and `b`.

        They must be two like vectors, or a vector and a number of its type. Otherwise the result is
        None.
        """
        vector = a if isinstance(a, Vector) else b
        return vector if isinstance(vector, Vector) and {a, b} <= {vector, vector.dtype} else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit the operation on two vectors, after repeating any plain number in all lanes."""
        lanes = signature.return_type.lanes
        a, b = (
            x if isinstance(x.type, ir.VectorType) else _repeat(builder, x, lanes) for x in args
        )
        return combine(builder, a, b)

    type_callable(symbol)(lambda _: typer)
    for kinds in ((Vector, Vector), (Vector, types.Float), (types.Float, Vector)):
        lower_builtin(symbol, *kinds)(emit)


load, splat = loader(range(LANES)), splatter(LANES)
least, total = _across(_lesser), _across(_arithmetic("fadd"))
_bind(operator.add, _arithmetic("fadd"))
_bind(operator.sub, _arithmetic("fsub"))
_bind(operator.mul, _arithmetic("fmul"))
_bind(operator.truediv, _arithmetic("fdiv"))
