"""Cholesky factors R, upper triangular with RᵀR = C. Large ones are made in blocks, between which Ctrl-C is heard."""

import math

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dtrtri

from exactcp._arrays import Floats
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks, stop_if_abandoned

_LARGEST_WHOLE, _BLOCK = 5000, 512


def _cuts(n: int) -> list[slice]:
    return blocks(n, n if n <= _LARGEST_WHOLE else _BLOCK)


def upper_factor(C: Floats) -> Floats:
    """Overwrite a matrix with its factor, of which only the upper triangle is read. May raise LinAlgError."""
    if len(C) <= _LARGEST_WHOLE:
        return cholesky(C.T, lower=True, overwrite_a=True).T
    for block in _cuts(len(C)):
        stop_if_abandoned()
        done, rest = slice(block.start), slice(block.stop, None)
        if block.start:
            C[block, block.start :] -= C[done, block].T @ C[done, block.start :]
            C[block, done] = 0
        C[block, block] = cholesky(C[block, block].T, lower=True, overwrite_a=True).T
        if block.stop < len(C):
            C[block, rest] = solve_triangular(C[block, block], C[block, rest], trans=1, check_finite=False)
    return C


def inverse_diagonal(R: Floats) -> Floats:
    """Return the diagonal of C⁻¹ = R⁻¹R⁻ᵀ: the squared lengths of the rows of R⁻¹."""
    cuts, diagonal = _cuts(len(R)), np.empty(len(R))
    corners = [dtrtri(R[block, block].T, lower=True)[0].T for block in cuts]
    for position, block in enumerate(cuts):
        stop_if_abandoned()
        # These rows of R⁻¹, from their first entry on, follow block by block from R⁻¹R = I.
        rows = (
            corners[position] if block.stop == len(R) else np.pad(corners[position], ((0, 0), (0, len(R) - block.stop)))
        )
        for later, corner in zip(cuts[position + 1 :], corners[position + 1 :], strict=True):
            start, stop = later.start - block.start, later.stop - block.start
            rows[:, start:stop] = -(rows[:, :start] @ R[block.start : later.start, later]) @ corner
        diagonal[block] = np.einsum("ij,ij->i", rows, rows)
    return diagonal


@bare_kernel
def absorb(R: Floats, row: Floats) -> None:
    """Turn R into the factor of RᵀR + row·rowᵀ by plane rotations."""
    for i in range(len(row)):
        length = math.hypot(R[i, i], row[i])
        cosine, sine = R[i, i] / length, row[i] / length
        for j in range(i, len(row)):
            R[i, j], row[j] = cosine * R[i, j] + sine * row[j], cosine * row[j] - sine * R[i, j]
