"""Columns as bytes that keep their order, for the trees to cut."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.strata import cumulative
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.sorting import first_at_least
from exactcp._pilot.storable import storable

_MOST_CODES = 250


def _edges_of(column: Floats) -> Floats:
    present = np.sort(column[~np.isnan(column)])
    distinct = np.unique(present)
    # The last value of each bin.
    last = distinct
    if len(distinct) > _MOST_CODES:
        last = np.unique(present[np.arange(1, _MOST_CODES) * len(present) // _MOST_CODES])
    above = distinct.searchsorted(last[last < distinct.max(initial=-np.inf)], "right")
    return distinct[above - 1] / 2 + distinct[above] / 2


@bare_kernel
def _fill_codes(X: Floats, edges: Floats, ends: Ints, codes: Ints) -> None:
    for column in range(len(codes)):
        start, stop = ends[column], ends[column + 1]
        for row in range(len(X)):
            n_below = first_at_least(edges, start, stop, X[row, column]) - start
            codes[column, row] = 0 if np.isnan(X[row, column]) else 4 + n_below * 251 // max(stop - start, 1)


@storable
class Bins:
    """A gap is 0, and the values are 4 to 255. Column c has the edges from ends[c] to ends[c + 1]."""

    def __init__(self, X: Floats) -> None:
        by_column = [_edges_of(column) for column in X.T]
        self.edges = np.concatenate([np.empty(0), *by_column])
        self.ends = cumulative(np.array([len(edges) for edges in by_column], np.int64))

    @property
    def width(self) -> int:
        return len(self.ends) - 1

    def is_sound(self) -> bool:
        return bool(((self.ends >= 0) & (self.ends <= len(self.edges))).all())

    def codes(self, X: Floats) -> Ints:
        """Return an array (columns, rows). Few values get codes far apart, so that a tree tries every cut of theirs."""
        if X.shape[1] != self.width:
            raise ValueError("The bins of the pilot do not match its features.")
        codes = np.empty((self.width, len(X)), np.uint8)
        _fill_codes(np.require(X, float, ["C", "W"]), self.edges, self.ends, codes)
        return codes
