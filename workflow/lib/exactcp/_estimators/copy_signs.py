"""The signs that a table's copies cannot be chance. They read only its repeated examples and its number of rows.

Each takes a `leeway` of 0 or 1. With 1, it says whether the sign could be there once a single example is replaced by
one more copy. `copies.py` needs that for its proof.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forest.hashing import row_keys

_LEAST_EVIDENCE, _ROWS_FOR_ONE_MORE = 12, 40
_EXPLAINED = 3  # repeated examples that an explained one cancels, itself included
_FEWEST_ISOLATED = 5
_NOISE = 1.3  # allowed in the root of a count, whose standard deviation is 1/2
_CLOSER = 0.25  # the share of the way to full agreement that equal features may gain on near ones by themselves
_SWING = 8


def keys_of(X: Floats, seed: int = 0) -> Ints:
    return row_keys(np.ascontiguousarray(X).view(np.int64), seed)


def fewest_that_matter(n_rows: int) -> int:
    """Fewer copies cost about half a point of coverage at most, at the level 0.9."""
    return _LEAST_EVIDENCE + n_rows // _ROWS_FOR_ONE_MORE


@dataclass(frozen=True)
class Repeated:
    """One of each repeated example, and how often it stands."""

    X: Floats
    outcomes: Floats  # the label or target, and the group
    counts: Ints
    n_single: int

    def show_a_sign(self, leeway: int) -> bool:
        if (self.counts - 1).sum() + leeway < self._needed:
            return False
        signs = self._are_unexplained, self._are_isolated, self._are_too_even, self._agree_too_well
        return any(sign(leeway) for sign in signs)

    @property
    def _needed(self) -> int:
        return fewest_that_matter(int(self.counts.sum()) + self.n_single)

    @cached_property
    def _is_explained(self) -> Bools:
        """Whether another differs from an example in one column alone, in which its own value is not its alone."""
        cells = _cell_keys(np.hstack([self.X, self.outcomes]))
        whole = cells.sum(axis=0)
        return np.any([_shared(column) & _shared(whole - column) for column in cells], axis=0)

    def _are_unexplained(self, leeway: int) -> bool:
        """Chance copies come with near copies."""
        return bool(len(self.counts) - _EXPLAINED * self._is_explained.sum() + leeway >= self._needed)

    def _are_isolated(self, leeway: int) -> bool:
        """Chance makes a third copy only where the table is crowded.

        This counts if many examples are single, or if none is and the features fix the target. In between lie tables
        of a few categories with rare exceptions. One more copy in place of a single example takes two singles at most.
        """
        has_twin = _shared(keys_of(self.X))
        if self.n_single < self._needed and (self.n_single > 2 * leeway or has_twin.any()):
            return False
        beyond_second = self.counts[~self._is_explained & ~has_twin] - 2
        evidence = np.minimum(beyond_second, math.ceil(self._needed / _FEWEST_ISOLATED)).sum()
        return bool(evidence + leeway >= self._needed)

    def _are_too_even(self, leeway: int) -> bool:
        """Too many examples stand equally often.

        Let N_k examples stand k times. For independent rows, k!·E[N_k] is about the k-th moment of a measure. So by
        Cauchy and Schwarz, k·N_k² is at most (k + 1)·N_{k−1}·N_{k+1}, but for noise.

        One more copy moves one example up: from N_{k−1} to N_k, or out of N_{k+1}. It also replaces a single one.
        """
        n_standing = np.bincount(self.counts, minlength=self.counts.max() + 3)
        n_standing[1] = self.n_single - leeway
        times = np.arange(2, len(n_standing) - 1)
        fewer, as_many, more = n_standing[times - 1], n_standing[times], n_standing[times + 1]
        if self._stand_out(times, fewer - leeway, as_many + leeway, more):
            return True
        return self._stand_out(times, fewer, as_many, more - leeway)

    def _stand_out(self, times: Ints, fewer: Ints, as_many: Ints, more: Ints) -> bool:
        """Tell it from the numbers of examples that stand so many `times`, once less and once more."""
        found = np.sqrt(times) * (np.sqrt(as_many) - _NOISE) ** 2
        allowed = np.sqrt(times + 1) * (np.sqrt(fewer.clip(0)) + _NOISE) * (np.sqrt(more.clip(0)) + _NOISE)
        are_many = (as_many >= _LEAST_EVIDENCE) & ((times - 1) * as_many >= self._needed)
        return bool((are_many & (found > allowed)).any())

    def _agree_too_well(self, leeway: int) -> bool:
        """Rows with equal features share their target far more often than rows with nearly equal features do.

        Single rows are out of sight, so this counts *pairs* of copies. A *cell* holds the rows with equal features, of
        which N have two pairs or more. A is the chance that two pairs of one cell have the same target, and B that
        for cells that lie next to each other along one column, at its largest. For independent rows, both are about
        Σp⁴/(Σp²)² over the targets' probabilities p, as long as some column matters little.

        One more copy adds at most 1 to ΣA. Along each column it adds at most 2 neighbours, and takes at most 2 from
        their agreement. With N/2 neighbours or more, the evidence therefore rises by less than `_SWING`.
        """
        _, firsts, cell = np.unique(keys_of(self.X), return_index=True, return_inverse=True)
        times = self.counts.astype(float)
        pairs = times * (times - 1)
        pairs_of_cell = np.bincount(cell, pairs)
        alike = np.bincount(cell, pairs * (times - 2) * (times - 3))
        either = alike + pairs_of_cell**2 - np.bincount(cell, pairs**2)
        within = alike[either > 0] / either[either > 0]
        if within.sum() + _SWING * leeway < _LEAST_EVIDENCE + _SWING:
            return False
        target = pd.factorize(keys_of(self.outcomes))[0]
        shares = sparse.csr_array((pairs / pairs_of_cell[cell], (cell, target)))
        n_neighbours, agreement = _along_columns(self.X[firsts], shares)
        if n_neighbours.max() + 2 * leeway < len(within) / 2:
            return False
        between = (agreement / n_neighbours.clip(len(within) / 2)).max()
        evidence = (within - between - _CLOSER * (1 - between)).sum()
        return bool(evidence + _SWING * leeway >= _LEAST_EVIDENCE + _SWING)


def _along_columns(X: Floats, shares: sparse.csr_array) -> tuple[Ints, Floats]:
    """Return for each column how many rows lie next to each other along it, and the sum of their `shares`' products.

    A value that only one row has, such as a product's name, makes that row no neighbour.
    """
    n_neighbours, agreement = [], []
    cells = _cell_keys(X)
    whole = cells.sum(axis=0)
    for values, keys in zip(X.T, cells, strict=True):
        others = whole - keys
        rows = np.flatnonzero(_shared(keys))
        rows = rows[np.lexsort([values[rows], others[rows]])]
        are_next = others[rows[:-1]] == others[rows[1:]]
        n_neighbours.append(are_next.sum())
        agreement.append((shares[rows[:-1][are_next]] * shares[rows[1:][are_next]]).sum())
    return np.array(n_neighbours), np.array(agreement)


def _cell_keys(rows: Floats) -> Ints:
    """Return a key for each column and row. Their sum over all columns but one is a key of the rest of the row."""
    return np.array([keys_of(column[:, None], seed) for seed, column in enumerate(rows.T)])


def _shared(keys: Ints) -> Bools:
    return pd.Index(keys).duplicated(keep=False)
