"""A float32 matrix product that skips the zeros of its left factor. Centred images and counts are mostly zeros."""

import numpy as np

from exactcp._arrays import Ints, Singles
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._jit.vectors import load, multiply_add, store, zeros_for

_COLUMNS = 4 * SINGLE_LANES  # at a time
# A term costs up to this many times what it does in a dense product.
_DEARER = 3


class RightFactor:
    """A matrix, and a copy whose rows are padded to whole vectors."""

    def __init__(self, matrix: Singles) -> None:
        self.matrix, (rows, columns) = matrix, matrix.shape
        self.padded = aligned((rows, columns + -columns % _COLUMNS), np.float32)
        self.padded[:, :columns], self.padded[:, columns:] = matrix, 0

    def after(self, left: Singles) -> Singles:
        """Return `left @ matrix`."""
        if _DEARER * np.mean(left[::8] != 0) * self.padded.size > self.matrix.size:
            return left @ self.matrix
        product = np.empty((len(left), self.padded.shape[1]), dtype=np.float32)
        _multiply(left, self.padded, product, np.empty(left.shape[1], dtype=np.uint32))
        return product[:, : self.matrix.shape[1]]


@bare_kernel
def _multiply(left: Singles, right: Singles, out: Singles, terms: Ints) -> None:
    width = right.shape[1]
    for row in range(len(left)):
        factors, count = left[row], 0
        for term in range(len(factors)):
            terms[np.uint64(count)] = term
            count += factors[term] != 0
        for first in range(0, width, _COLUMNS):
            s0 = s1 = s2 = s3 = zeros_for(right)
            for term in terms[:count]:
                factor, at = factors[term], term * width + first
                s0 = multiply_add(factor, load(right, at), s0)
                s1 = multiply_add(factor, load(right, at + SINGLE_LANES), s1)
                s2 = multiply_add(factor, load(right, at + 2 * SINGLE_LANES), s2)
                s3 = multiply_add(factor, load(right, at + 3 * SINGLE_LANES), s3)
            at = row * width + first
            store(out, at, s0)
            store(out, at + SINGLE_LANES, s1)
            store(out, at + 2 * SINGLE_LANES, s2)
            store(out, at + 3 * SINGLE_LANES, s3)
