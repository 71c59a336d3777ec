"""A vector type for compiled loops, so that a block of sums stays in registers.

Numba vectorises simple loops but keeps their sums in memory. LLVM maps the operations here to whatever vector
instructions the processor has. Vectors take the usual operators, and a plain number beside one counts for every lane.
Offsets are into flat C-contiguous arrays, and their bounds are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from exactcp._jit.simd import CACHE_LINE, VECTOR_BITS

Operation = Callable[..., Any]
LANES = 8  # of a short vector. The others fill VECTOR_BITS.
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype, self.lanes = dtype, lanes or VECTOR_BITS // dtype.bitwidth
        super().__init__(name=f"Vector({dtype} x {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _operation(result: Callable[..., Any], symbol: Any = None) -> Callable[[Operation], Operation]:
    """Make a function of compiled code, or an operator, from one that emits its instructions.

    `result` gives the type from the arguments' types. The emitter gets a builder, that type in LLVM, and the arguments.
    """

    def define(emit: Operation) -> Operation:
        class Typing(AbstractTemplate):
            key = symbol or emit

            def generic(self, args: Any, _: Any) -> Any:
                return result(*args)(*args) if symbol is None or isinstance(args[0], Vector) else None

        @lower_builtin(symbol or emit, *([Vector, types.Any] if symbol else [types.VarArg(types.Any)]))
        def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = _prepared(context, builder, signature, args)
            return emit(builder, context.get_value_type(signature.return_type), *values)

        infer_global(symbol or emit, types.Function(Typing))
        return emit

    return define


def _prepared(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Turn arrays into their addresses. Where there are none, put each plain number in every lane."""
    kinds = [*signature.args, signature.return_type]
    vectors = [kind for kind in kinds if isinstance(kind, Vector) and kind.dtype != types.boolean]
    for value, kind in zip(args, signature.args, strict=True):
        if isinstance(kind, types.Array):
            yield context.make_array(kind)(context, builder, value).data
        elif isinstance(kind, Vector) or not vectors:
            yield value
        elif isinstance(kinds[0], types.Array):
            yield context.cast(builder, value, kind, types.intp)
        else:
            blank = context.get_value_type(vectors[0])(ir.Undefined)
            first = builder.insert_element(blank, context.cast(builder, value, kind, vectors[0].dtype), _INT32(0))
            yield builder.shuffle_vector(first, blank, ir.VectorType(_INT32, vectors[0].lanes)(None))


def _operator(symbol: Any, on_integers: str, on_floats: str, *comparison: str) -> None:
    @_operation(lambda a, _: Vector(types.boolean, a.lanes) if comparison else a, symbol)
    def _emit(builder: Any, _: Any, a: Any, b: Any) -> Any:
        return getattr(builder, on_integers if isinstance(a.type.element, ir.IntType) else on_floats)(*comparison, a, b)


_operator(operator.add, "add", "fadd")
_operator(operator.sub, "sub", "fsub")
_operator(operator.mul, "mul", "fmul")
_operator(operator.truediv, "sdiv", "fdiv")
_operator(operator.and_, "and_", "")
_operator(operator.xor, "xor", "")
_operator(operator.lt, "icmp_signed", "fcmp_ordered", "<")
_operator(operator.gt, "icmp_signed", "fcmp_ordered", ">")
_operator(operator.eq, "icmp_signed", "fcmp_ordered", "==")


def _at(builder: Any, array: Any, offset: Any, shape: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), shape.as_pointer())


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    """Call one of LLVM's own functions on vectors."""
    shape, element = ir.FunctionType(result, [each.type for each in args]), args[0].type.element.intrinsic_name
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{args[0].type.count}{element}")
    return builder.call(function, args, **options)


def _loader(lanes: int | None) -> Operation:
    define = _operation(lambda array, _: Vector(array.dtype, lanes))
    return define(lambda builder, shape, array, offset: builder.load(_at(builder, array, offset, shape), align=1))


def _converter(dtype: Any) -> Operation:
    define = _operation(lambda vector: Vector(dtype, vector.lanes))
    return define(lambda builder, shape, vector: vector if vector.type == shape else builder.sitofp(vector, shape))


load, load_short = _loader(None), _loader(LANES)
singles, doubles = _converter(types.float32), _converter(types.float64)
#: A number in every lane: of its own type, or of a short vector of 32-bit integers.
splat = _operation(Vector)(lambda builder, _, vector: vector)
integers = _operation(lambda _: Vector(types.int32, LANES))(lambda builder, _, vector: vector)
#: Zeros of an array's type.
zeros_for = _operation(lambda array: Vector(array.dtype))(lambda builder, shape, _: shape(None))


@_operation(lambda *_: types.UniTuple(Vector(types.float64, LANES), 2))
def load_complex(builder: Any, shape: Any, array: Any, offset: Any) -> Any:
    """Return two short vectors: the real parts and the imaginary ones."""
    both = builder.load(_at(builder, array, offset, ir.VectorType(ir.DoubleType(), 2 * LANES)), align=1)
    places = (ir.VectorType(_INT32, LANES)([*range(first, 2 * LANES, 2)]) for first in (0, 1))
    return cgutils.pack_array(builder, [builder.shuffle_vector(both, both, each) for each in places])


@_operation(lambda *_: types.void)
def store(builder: Any, _: Any, array: Any, offset: Any, vector: Any) -> None:
    # Where some lanes keep their value, LLVM would write the others with a masked store, which is very slow on a Zen 3.
    # This fence is for the compiler alone, and costs no instruction.
    builder.fence("release", "singlethread")
    builder.store(vector, _at(builder, array, offset, vector.type), align=1)


@_operation(lambda *_: types.void)
def prefetch(builder: Any, _: Any, array: Any, offset: Any) -> None:
    """Start to bring an offset into the cache. The three numbers say: for reading, into every level, as data."""
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[_INT32] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
    builder.call(function, [_at(builder, array, offset, ir.IntType(8)), *map(_INT32, (0, 3, 1))])


@_operation(lambda _, chosen, other: chosen if isinstance(chosen, Vector) else other)
def where(builder: Any, _: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return builder.select(mask, chosen, other)


@_operation(lambda a, _: a)
def maximum(builder: Any, _: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(lambda vector: vector)
def square_root(builder: Any, shape: Any, vector: Any) -> Any:
    return _call(builder, "sqrt", shape, vector)


@_operation(lambda a, _: a)
def minimum(builder: Any, _: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(lambda vector: vector.dtype)
def largest(builder: Any, number: Any, vector: Any) -> Any:
    """Return the largest lane of floats, none of which is NaN."""
    return _call(builder, "vector.reduce.fmax", number, vector, fastmath=("nnan",))


@_operation(lambda mask: Vector(types.int32, mask.lanes))
def ones(builder: Any, shape: Any, mask: Any) -> Any:
    """Turn true into a 32-bit integer whose bits are all set, −1, and false into 0."""
    return builder.sext(mask, shape)


@_operation(lambda _: types.int64)
def as_bits(builder: Any, _: Any, mask: Any) -> Any:
    """Return an integer whose bit j says whether lane j is true."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _INT64)


@_operation(lambda bits: bits)
def lowest_bit(builder: Any, _: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set. One must be."""
    return builder.cttz(bits, cgutils.true_bit)


@_operation(lambda vector: vector)
def as_exponent(builder: Any, shape: Any, vector: Any) -> Any:
    """Move the lowest bits of each lane to where a float64 keeps its exponent."""
    whole = ir.VectorType(_INT64, shape.count)
    return builder.bitcast(builder.shl(builder.bitcast(vector, whole), whole([52] * shape.count)), shape)


@_operation(lambda *terms: next(each for each in terms if isinstance(each, Vector)))
def multiply_add(builder: Any, shape: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, fused where the processor can.

    A lane of 32-bit integers in a or b is a pair of 16-bit ones, and a * b is the sum of the pair's two products.
    """
    if shape.element != _INT32:
        return _call(builder, "fmuladd", shape, a, b, c)
    # Spelt out in the way that LLVM knows for the instruction.
    short, long = (ir.VectorType(ir.IntType(bits), 2 * shape.count) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(each, short), long) for each in (a, b)))
    halves = (shape([*range(first, 2 * shape.count, 2)]) for first in (0, 1))
    return builder.add(builder.add(*(builder.shuffle_vector(products, products, half) for half in halves)), c)


@_operation(lambda *terms: terms[-1])
def multiply_add_bytes(builder: Any, shape: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, where a lane is four unsigned bytes in a and four signed ones in b. It needs HAS_BYTE_PRODUCTS.

    LLVM has this for one register at a time, and a vector is two or four of them.
    """
    register = ir.VectorType(_INT32, max(shape.count // 4, 8))
    name = f"llvm.x86.avx512.vpdpbusd.{32 * register.count}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(register, [register] * 3), name)

    def lanes(first: Any, second: Any, start: int, count: int) -> Any:
        return builder.shuffle_vector(first, second, ir.VectorType(_INT32, count)([*range(start, start + count)]))

    starts = range(0, shape.count, register.count)
    parts = [builder.call(function, [lanes(v, v, start, register.count) for v in (c, a, b)]) for start in starts]
    while len(parts) > 1:
        parts = [lanes(low, high, 0, 2 * low.type.count) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@_operation(lambda *_: types.int32)
def squared_byte_distance(builder: Any, _: Any, a: Any, i: Any, b: Any, j: Any, lines: Any) -> Any:
    """Sum the squared differences of some cache lines of unsigned bytes. LLVM alone would widen eight at a time."""
    octets, shorts, words = (ir.VectorType(ir.IntType(bits), 8 * CACHE_LINE // bits) for bits in (8, 16, 32))
    starts = _at(builder, a, i, octets), _at(builder, b, j, octets)
    totals = [cgutils.alloca_once_value(builder, words(None)) for _ in range(2)]
    with cgutils.for_range(builder, lines) as loop:
        x, y = (builder.load(builder.gep(start, [loop.index]), align=1) for start in starts)
        is_less = builder.icmp_unsigned("<", x, y)
        steps = builder.bitcast(builder.sub(builder.select(is_less, y, x), builder.select(is_less, x, y)), shorts)
        halves = builder.and_(steps, shorts([255] * shorts.count)), builder.lshr(steps, shorts([8] * shorts.count))
        for total, half in zip(totals, halves, strict=True):
            builder.store(multiply_add(builder, words, half, half, builder.load(total)), total)
    return _call(builder, "vector.reduce.add", _INT32, builder.add(*map(builder.load, totals)))
