"""Powers of two for vectors, since LLVM would call the C library for each lane in turn.

With n the whole number nearest to x, 2^x is 2^n·exp((x − n)·log 2). The first factor is written straight into a float's
exponent, and the second is a Taylor series in a number of at most log(2)/2.
"""

import math
from typing import Any

from exactcp._jit.compiler import inline_kernel
from exactcp._jit.vectors import as_exponent, maximum, multiply_add, splat

# Adding this rounds to a whole number, and leaves that number's biased exponent in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023


def taylor_series(degree: int) -> tuple[float, ...]:
    """Return the coefficients of 2^x, from the highest power down."""
    return tuple(math.log(2) ** power / math.factorial(power) for power in range(degree, -1, -1))


@inline_kernel
def powers_of_two(exponents: Any, series: tuple[float, ...]) -> Any:
    """For exponents up to 0. One that is NaN, or below −900, counts as −900."""
    exponents = maximum(exponents, -900.0)
    rounded = exponents + _ROUNDER
    rest = exponents - (rounded - _ROUNDER)
    power = splat(0.0)
    for coefficient in series:
        power = multiply_add(power, rest, coefficient)
    return power * as_exponent(rounded)
