"""What the neighbour measures share: their settings, and which examples an update touches."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics.pairwise import _VALID_METRICS

from exactcp._arrays import Floats, Ints
from exactcp._checks import check_count
from exactcp._conformal.bag import Bag
from exactcp._search.brute_force import Found
from exactcp._search.distances import Metric, unit_rows
from exactcp._search.search import NeighbourSearch, including
from exactcp.measures._base import Encoder, Measure, unchanged

MOST_LIST_ENTRIES = 200_000_000
# The first two are estimated from the rows at hand, which would make a score depend on the batch.
_UNFIT_METRICS = {"mahalanobis", "seuclidean", "nan_euclidean", "precomputed", "wminkowski"}


class NeighbourMeasure(Measure):
    k: int
    metric: str | Callable[[Floats, Floats], float]

    def _check(self) -> None:
        check_count("k", self.k)
        names = sorted(set(_VALID_METRICS) - _UNFIT_METRICS)
        if not callable(self.metric) and self.metric not in names:
            raise ValueError(f"metric must be a function of two rows or one of {names}; got {self.metric!r}.")

    def _check_size(self, n: int, features: int) -> None:
        if n * min(int(self.k), n) > MOST_LIST_ENTRIES:
            raise ValueError(
                f"k={self.k} is too large for {n:,} examples: examples × k may be at most {MOST_LIST_ENTRIES:,}."
            )

    def _encoder(self, X: Floats) -> Encoder:
        return unit_rows if self.metric == "cosine" else unchanged

    def _distances(self, X: Floats, x: Floats) -> Floats:
        return Metric(self.metric).between(x[None], X)[0]

    def _search(self, bag: Bag) -> NeighbourSearch:
        groups = bag.y if bag.n_classes else np.zeros(len(bag.y), dtype=np.intp)
        return NeighbourSearch(bag.X, groups, max(bag.n_classes, 1), Metric(self.metric))

    def _list_length(self, bag: Bag) -> int:
        """Return k, or a smaller number that takes in the whole bag all the same."""
        return min(int(self.k), len(bag.y) + 1)


def touched_rows(old: NeighbourSearch, new: NeighbourSearch, kept: Ints, radii: Floats, n_jobs: int) -> Ints | None:
    """Return the rows of `new` whose neighbours need a fresh search, or None where all might as well get one.

    `radii` holds each old example's k-th distance in its own group and, if it has a second row, outside it.
    """
    if len(kept) == len(old.points):
        changed, groups = np.arange(len(kept), len(new.points)), new.groups
        points, kept_groups = new.points[changed], new.groups[: len(kept)]
    else:
        changed, groups = np.delete(np.arange(len(old.points)), kept), old.groups
        points, kept_groups = old.points[changed], old.groups[kept]
    if 4 * len(changed) > len(kept):
        return None
    radii = including(radii[:, kept])
    touched = np.arange(len(new.points)) >= len(kept)

    def mark(found: Found) -> None:
        # Lower bounds in place of distances can only mark a few rows too many.
        rows, members, floors = found.pairs
        across = (groups[changed[found.queries[rows]]] != kept_groups[members]).astype(np.intp)
        listed = across < len(radii)
        touched[members[listed][floors[listed] < radii[across[listed], members[listed]]]] = True

    survivors = old if len(kept) == len(old.points) else new
    survivors.nearest(points, 1, mark, n_jobs, radii.max(axis=0))
    return np.flatnonzero(touched) if 2 * touched.sum() < len(touched) else None
