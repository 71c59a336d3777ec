"""A vector type for compiled loops, so that a block of sums stays in registers.

Numba vectorises simple loops but keeps their sums in memory. LLVM maps the operations here to whatever
vector instructions the processor has.
"""

import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

# What numba compiles for, which NUMBA_CPU_NAME, NUMBA_CPU_FEATURES and NUMBA_ENABLE_AVX can narrow.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
# The loops keep four vectors of sums. That fills half of the registers, with AVX-512 or without.
VECTOR_BITS = 2048 if "+avx512f" in _FEATURES else 512
SINGLE_LANES = VECTOR_BITS // 32
DOUBLE_LANES = VECTOR_BITS // 64
CACHE_LINE = 64
# Every x86 processor multiplies pairs of 16-bit integers, and adds each pair, in one instruction.
HAS_PAIRED_PRODUCTS = platform.machine().lower() in ("x86_64", "amd64")


# Callers do not pass an intrinsic's first argument, which its own annotations cannot express.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BITS // dtype.bitwidth
        super().__init__(name=f"Vector({dtype} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def aligned(shape: int | tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Return an unfilled array that starts on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.empty(size + CACHE_LINE, dtype=np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Point at a flat offset of a C-contiguous array, as at a value of the type `vector`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(vector).as_pointer())


def loader(kind: Callable[[Any], types.Type]) -> Callable[..., Any]:
    """Return the function that reads a `kind` of vector from a flat offset of an array. Bounds are not checked."""

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(address(context, builder, array, args[0], args[1], signature.return_type), align=1)

        return kind(array.dtype)(array, types.intp), build

    return load


load = loader(Vector)


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector at a flat offset of a C-contiguous array. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, args[0], args[1], vector), align=1)

    return types.void(array, types.intp, vector), build


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring a flat offset of a C-contiguous array into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        # The three numbers say: for reading, into every level of the cache, as data.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape),
            [builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))],
        )

    return types.void(array, types.intp), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Repeat a number in every lane."""
    vector = Vector(value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), vector.lanes)(None))

    return vector(value), build


def _paired_products(builder: Any, a: Any, b: Any) -> Any:
    """Spell it out in the way that LLVM knows for the instruction."""
    count = 2 * a.type.count
    short, long = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(each, short), long) for each in (a, b)))
    halves = (a.type([*range(first, count, 2)]) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))


@intrinsic
def squared_byte_distance(_: Any, a: Any, i: Any, b: Any, j: Any, lines: Any) -> Any:
    """Sum the squared differences of some cache lines of unsigned bytes, from flat offsets of two arrays.

    Left to itself, LLVM widens the bytes eight at a time.
    """
    octets, shorts, words = (ir.VectorType(ir.IntType(bits), 8 * CACHE_LINE // bits) for bits in (8, 16, 32))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def line(kind: Any, array: Any, offset: Any, number: Any) -> Any:
            start = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
            return builder.load(builder.gep(builder.bitcast(start, octets.as_pointer()), [number]), align=1)

        totals = [cgutils.alloca_once_value(builder, words(None)) for _ in range(2)]
        with cgutils.for_range(builder, args[4]) as loop:
            x, y = line(a, args[0], args[1], loop.index), line(b, args[2], args[3], loop.index)
            is_less = builder.icmp_unsigned("<", x, y)
            steps = builder.bitcast(builder.sub(builder.select(is_less, y, x), builder.select(is_less, x, y)), shorts)
            low, high = (
                builder.and_(steps, shorts([255] * shorts.count)),
                builder.lshr(steps, shorts([8] * shorts.count)),
            )
            for total, half in zip(totals, (low, high), strict=True):
                pairs = builder.bitcast(half, words)
                builder.store(builder.add(_paired_products(builder, pairs, pairs), builder.load(total)), total)
        shape = ir.FunctionType(cgutils.int32_t, [words])
        add_lanes = cgutils.get_or_insert_function(builder.module, shape, f"llvm.vector.reduce.add.v{words.count}i32")
        return builder.call(add_lanes, [builder.add(*map(builder.load, totals))])

    return types.int32(a, types.intp, b, types.intp, types.intp), build


@intrinsic
def as_singles(_: Any, vector: Any) -> Any:
    """Round a vector of 32-bit integers to float32, or return one of float32 as it is."""
    singles = Vector(types.float32)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if vector == singles else builder.sitofp(args[0], context.get_value_type(singles))

    return singles(vector), build


@intrinsic
def zeros_for(_: Any, array: Any) -> Any:
    """Return a vector of zeros, of an array's type."""
    vector = Vector(array.dtype)
    return vector(array), lambda context, builder, signature, args: context.get_value_type(vector)(None)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, fused where the processor can.

    A lane of 32-bit integers in a or b is a pair of 16-bit ones, and a * b is the sum of the pair's two products.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if a.dtype == types.int32:
            return builder.add(_paired_products(builder, *args[:2]), args[2])
        shape = ir.FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{a.lanes}f{a.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return a(a, b, c), build


@intrinsic
def below(_: Any, a: Any, b: Any) -> Any:
    """Return an integer whose bit j says whether a[j] < b[j]."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set."""
    return bits(bits), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, args: operation(builder, *args)

    return apply


add = _lanewise(lambda builder, a, b: (builder.add if a.type.element == cgutils.int32_t else builder.fadd)(a, b))
subtract = _lanewise(ir.IRBuilder.fsub)
multiply = _lanewise(ir.IRBuilder.fmul)
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
