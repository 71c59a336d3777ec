"""Which lists of nearest neighbours can have changed when some points come or go, and what they hold afterwards."""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._search.brute_force import LONGEST_INSERTED
from exactcp._search.lists import Found, Lists
from exactcp._search.one_pass import one_pass
from exactcp._search.search import NeighbourSearch, including

# One point seldom touches more lists than this. Larger updates build tiles, which later predictions use too.
_MOST_IN_ONE_PASS = 256


class Touched(NamedTuple):
    """Lists of neighbours, each named by its point and its side: 0 for the own class, and 1 for the rest."""

    rows: Ints
    sides: Ints


def carried_over(values: Floats, kept: Ints, n: int) -> Floats:
    """Return n rows, of which the first are `values[kept]` and the rest are unfilled."""
    out = np.empty((n, *values.shape[1:]))
    if len(kept) == len(values):
        out[: len(kept)] = values
    else:
        # In its default mode, `take` writes through a buffer.
        values.take(kept, axis=0, out=out[: len(kept)], mode="clip")
    return out


def touched_lists(
    old: NeighbourSearch, new: NeighbourSearch, kept: Ints, radii: Floats, reach: Floats, n_jobs: int
) -> Touched | None:
    """Return the lists of `new` that need a fresh search, or None where all might as well get one.

    `radii` holds each old point's k-th distance, as (points, sides), and `reach` the larger of each point's.
    """
    n, n_sides = radii.shape
    gone, added = np.delete(np.arange(n), kept) if len(kept) < n else kept[:0], np.arange(len(kept), len(new.points))
    if 4 * (len(gone) + len(added)) > len(kept):
        return None
    # A class that comes or goes renumbers the others, so classes are compared where the changed points have theirs.
    source, changed = (old, gone) if len(gone) else (new, added)
    touched = np.zeros((n + len(added), n_sides), dtype=bool)
    touched[n:] = True

    def mark(found: Found) -> None:
        # Lower bounds in place of distances can only mark a few lists too many.
        rows, members, bounds = found.pairs
        sides = (source.labels[changed[found.queries[rows]]] != source.labels[members]).astype(np.intp)
        members, sides, bounds = (part[sides < n_sides] for part in (members, sides, bounds))
        inside = bounds < including(radii[members, sides])
        touched[members[inside], sides[inside]] = True

    old.nearest(source.points[changed], 1, mark, n_jobs, including(reach))
    touched[gone] = False
    rows, sides = np.divmod(np.flatnonzero(touched), n_sides)
    if 2 * len(np.unique(rows)) >= len(new.points):
        return None
    return Touched(rows - gone.searchsorted(rows), sides)


def search_again(search: NeighbourSearch, touched: Touched, k: int, n_jobs: int, indexed: bool = False) -> Lists:
    """Return the touched lists, as (1, lists, k). Unless `indexed`, they may hold distances only."""
    rows, sides = touched
    if len(rows) == 0:
        return Lists.empty(1, 0, k)
    if search.metric.follows_euclidean and len(rows) <= _MOST_IN_ONE_PASS and k <= LONGEST_INSERTED:
        return one_pass(search, rows, sides == 1, k)
    distinct, places = np.unique(rows, return_inverse=True)
    lists = search.of_members(k, n_jobs, distinct, bool(sides.any()), indexed)
    return Lists(lists.distances[None, sides, places], lists.indices[None, sides, places] if indexed else lists.indices)
