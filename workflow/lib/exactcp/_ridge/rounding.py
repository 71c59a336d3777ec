"""How much rounding a ridge fit's scores carry: the width of a tie, and the point at which nothing can be ranked.

A stable solver of Cα = y returns the exact solution for a matrix that is off by about u·√(C_ii·C_jj) in each entry,
with u the unit of rounding. A prediction is a sum of terms C_ij·α_j, so it is off by about u·√C_ii·‖√diag(C) ∘ α‖.
That is near u where the terms are small, and grows with ‖K‖/ρ where they cancel. It is an estimate, not a bound.
"""

import math

import numpy as np

from exactcp._arrays import Floats

# The unit of rounding, with a margin for the errors that are larger than the typical one.
UNIT = 32 * 2.0**-53
# Below this, rounding is far inside the narrowest tie of any ridge measure.
NEGLIGIBLE = 1e-12
_MOST = 1e-3


def ill_conditioned() -> ValueError:
    return ValueError(
        "The ridge system is too ill-conditioned to rank the examples: rounding would decide their order. "
        "Raise rho, or rescale X to numbers near 1."
    )


def typical_size(values: Floats) -> float:
    """Return the root mean square."""
    largest = np.abs(values).max(initial=0)
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0


def cancellation(row_sizes: Floats, column_sizes: Floats, coefficients: Floats, Y: Floats) -> float:
    """Return the error of Σ_j row_sizes[i]·column_sizes[j]·coefficients[j] for a typical i, over the targets' size."""
    terms = np.linalg.norm(column_sizes[:, None] * coefficients / (typical_size(Y) or 1), axis=0)
    return UNIT * float(np.sort(row_sizes)[len(row_sizes) // 2] * terms.max())


def checked(rounding: float) -> float:
    """Refuse an error that leaves no order. Round others up to a power of two, which one more row seldom changes."""
    if not rounding < _MOST:
        raise ill_conditioned()
    return math.ldexp(1, math.frexp(rounding)[1]) if rounding else 0.0
