"""Which points' nearest neighbours can have changed when some points come or go."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._search.lists import Found
from exactcp._search.search import NeighbourSearch, including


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
