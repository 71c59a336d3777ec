"""Sums over short vectors, for loops in which a call to BLAS would cost more than the work."""

from exactcp._arrays import Floats
from exactcp._jit.compiler import sum_kernel


@sum_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total
