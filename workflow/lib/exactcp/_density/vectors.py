"""The vector operations that sums of exponentials need beyond those of `simd`."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from exactcp._jit.compiler import inline_kernel
from exactcp._jit.simd import add, intrinsic, maximum, multiply_add, splat, subtract

# Adding this rounds to a whole number, and leaves that number's biased exponent in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_TAYLOR = tuple(math.log(2) ** power / math.factorial(power) for power in range(7, -1, -1))
# The series stops before z⁸/8!, for |z| ≤ log(2)/2. That leaves out at most √2·z⁸/8! of the value.
POWER_ERROR = 7.4e-9


@intrinsic
def largest_lane(_: Any, vector: Any) -> Any:
    """Return the largest number of a vector that holds no NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(ir.DoubleType(), [args[0].type])
        name = f"llvm.vector.reduce.fmax.v{vector.lanes}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args, fastmath=("nnan",))

    return vector.dtype(vector), build


@intrinsic
def _as_exponent(_: Any, vector: Any) -> Any:
    """Move the lowest bits of each lane to where a float64 keeps its exponent."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), vector.lanes)
        return builder.bitcast(builder.shl(builder.bitcast(args[0], whole), whole([52] * vector.lanes)), args[0].type)

    return vector(vector), build


@inline_kernel
def add_powers_of_two(total: Any, exponents: Any) -> Any:
    """Return total + 2^exponents, for exponents up to 0. One that is NaN, or below −900, counts as −900."""
    exponents = maximum(exponents, splat(-900.0))
    rounded = add(exponents, splat(_ROUNDER))
    rest, power = subtract(exponents, subtract(rounded, splat(_ROUNDER))), splat(_TAYLOR[0])
    for coefficient in _TAYLOR[1:]:
        power = multiply_add(power, rest, splat(coefficient))
    return multiply_add(power, _as_exponent(rounded), total)
