"""A power made of sums and products alone, so that a loop over it runs in vector registers.

With x = 2ᵉ·m, m in [√½, √2) and s = (m − 1)/(m + 1), log m = 2(s + s³/3 + …). Since |s| < 0.1716, six terms leave out
less than 1.9e-11. With b·log x = i·log 2 + t and |t| ≤ 0.3466, xᵇ = 2ⁱ·eᵗ, and ten terms of that series leave out less
than 1.1e-11 of it. Rounding adds less than 1e-13.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from exactcp._hooks import inline_kernel

RELATIVE_ERROR = 4e-11
_LOG_2 = math.log(2)
_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
_LOG_TERMS = tuple(2 / (2 * term + 1) for term in reversed(range(6)))
_EXP_TERMS = tuple(1 / math.factorial(term) for term in reversed(range(10)))


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, fused where the processor can."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [kind], ir.FunctionType(kind, [kind] * 3))
        return builder.call(fused, args)

    return a(a, b, c), build


multiply_add: Any = intrinsic(_multiply_add)


@inline_kernel
def rough_power(x: float, b: float) -> float:
    """Return xᵇ within `RELATIVE_ERROR`, for a positive x in the range of float32 and b in [0, 1]."""
    bits = np.float64(x).view(np.int64)
    e = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (e << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    series = 0.0
    for term in range(len(_LOG_TERMS)):
        series = multiply_add(series, s * s, _LOG_TERMS[term])
    exponent = b * (np.int32(e) * _LOG_2 + s * series)
    i = np.floor(exponent * (1 / _LOG_2) + 0.5)
    t = exponent - i * _LOG_2
    series = 0.0
    for term in range(len(_EXP_TERMS)):
        series = multiply_add(series, t, _EXP_TERMS[term])
    return series * np.int64((np.int32(i) + 1023) << 52).view(np.float64)
