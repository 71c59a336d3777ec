"""Eight numbers side by side, so that a compiled loop tries eight columns at the price of one.

Lanes take the usual operators, with each other or with a plain number. LLVM maps them to the processor's vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from exactcp._jit.simd import address, intrinsic, loader

LANES = 8


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """Return lanes as they are, and a plain number in every lane."""
    if isinstance(given, Lanes):
        return value
    number, blank = context.cast(builder, value, given, wanted.dtype), context.get_value_type(wanted)(ir.Undefined)
    return _shuffled(builder, builder.insert_element(blank, number, ir.IntType(32)(0)), [0] * LANES)


def _define(operation: Any, on_integers: str, on_floats: str | None, *comparison: str) -> None:
    @type_callable(operation)
    def _type(_: Any) -> Callable[[Any, Any], Any]:
        return lambda a, b: (Lanes(types.boolean) if comparison else a) if isinstance(a, Lanes) else None

    @lower_builtin(operation, Lanes, types.Any)
    def _build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, other = signature.args
        instruction = getattr(builder, str(on_floats) if isinstance(lanes.dtype, types.Float) else on_integers)
        return instruction(*comparison, args[0], _spread(context, builder, args[1], other, lanes))


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_", None)
_define(operator.xor, "xor", None)
_define(operator.lt, "icmp_signed", "fcmp_ordered", "<")
_define(operator.gt, "icmp_signed", "fcmp_ordered", ">")
_define(operator.eq, "icmp_signed", "fcmp_ordered", "==")


load = loader(Lanes)


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write lanes, or a number eight times, at a flat offset of a C-contiguous array. Bounds are not checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = _spread(context, builder, args[2], value, Lanes(array.dtype))
        builder.store(lanes, address(context, builder, array, args[0], args[1], Lanes(array.dtype)), align=1)

    return types.void(array, types.intp, value), build


@intrinsic
def integers(_: Any, value: Any) -> Any:
    """Put a number in every lane, as a 32-bit integer."""
    lanes = Lanes(types.int32)
    return lanes(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, lanes)


@intrinsic
def floats(_: Any, value: Any) -> Any:
    """Convert lanes of integers to float64."""
    lanes = Lanes(types.float64)
    return lanes(value), lambda context, builder, _, args: builder.sitofp(args[0], context.get_value_type(lanes))


@intrinsic
def ones(_: Any, mask: Any) -> Any:
    """Turn true into a 32-bit integer whose bits are all set, −1, and false into 0."""
    lanes = Lanes(types.int32)
    return lanes(mask), lambda context, builder, _, args: builder.sext(args[0], context.get_value_type(lanes))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Like `numpy.where`. One of the two may be a plain number."""
    lanes = chosen if isinstance(chosen, Lanes) else other

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args[1:], (chosen, other), strict=True)
        return builder.select(args[0], *(_spread(context, builder, value, given, lanes) for value, given in pairs))

    return lanes(mask, chosen, other), build


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """Return the largest of lanes of floats, none of which is NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        best = args[0]
        for distance in (4, 2, 1):
            rival = _shuffled(builder, best, [lane ^ distance for lane in range(LANES)])
            best = builder.select(builder.fcmp_ordered(">", rival, best), rival, best)
        return builder.extract_element(best, ir.IntType(32)(0))

    return lanes.dtype(lanes), build


@intrinsic
def first_true(_: Any, mask: Any) -> Any:
    """Return the first lane that is true, or LANES if none is."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = builder.cttz(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(1)(0))
        return builder.zext(zeros, context.get_value_type(types.intp))

    return types.intp(mask), build
