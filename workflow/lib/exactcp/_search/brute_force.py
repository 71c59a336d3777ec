"""What a neighbour search returns, and the plain search that measures every distance."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks, map_threads
from exactcp._search.distances import Metric
from exactcp._search.screen import Pairs, offer

_BLOCK_ENTRIES = 2**21
# Other metrics run in SciPy, which is deaf to Ctrl-C, so a block holds no more differences than this.
_BLOCK_WORK = 2**29


class Lists(NamedTuple):
    """Nearest neighbours, of shape (lists, rows, k) and ascending. Short lists end in ∞ and -1."""

    distances: Floats
    indices: Ints

    @classmethod
    def empty(cls, lists: int, rows: int, k: int, indexed: bool = True) -> Self:
        indices = np.full((lists, rows if indexed else 0, k), -1, dtype=np.int32)
        return cls(np.full((lists, rows, k), np.inf), indices)


class Found(NamedTuple):
    """The result for a block of queries. Rows in `nearest` and `pairs` count within the block."""

    queries: Ints
    nearest: Lists  # a list for each group
    pairs: Pairs  # every pair inside a radius, and perhaps a few more
    measure: Callable[[Bools | slice], Floats]  # the exact distances of the chosen pairs


Consumer = Callable[[Found], None]


@bare_kernel
def _select(distances: Floats, groups: Ints, nearest: Floats, indices: Ints) -> None:
    last = nearest.shape[2] - 1
    for row in range(len(distances)):
        for point in range(len(groups)):
            if distances[row, point] < nearest[groups[point], row, last]:
                offer(nearest, indices, groups[point], row, distances[row, point], point)


class PlainSearch:
    """Measures all distances, a block of queries at a time. It takes any metric and needs no preparation."""

    def __init__(self, points: Floats, groups: Ints, n_groups: int, metric: Metric) -> None:
        self.points, self.groups, self.n_groups, self.metric = points, groups, n_groups, metric

    def scan(self, queries: Floats, k: int, radii: Floats, of_queries: bool, consume: Consumer, n_jobs: int) -> None:
        def search(block: slice) -> None:
            distances = self.metric.between(queries[block], self.points)
            nearest = Lists.empty(self.n_groups, len(distances), k)
            if k:
                _select(distances, self.groups, *nearest)
            inside = np.flatnonzero(distances < (radii[block, None] if of_queries else radii))
            rows, points = np.divmod(inside.astype(np.int32), len(self.points))
            exact = distances.ravel()[inside]
            consume(Found(np.arange(block.start, block.stop), nearest, Pairs(rows, points, exact), exact.__getitem__))

        most = min(_BLOCK_ENTRIES // max(len(self.points), self.n_groups * k), _BLOCK_WORK // self.points.size)
        map_threads(search, blocks(len(queries), most, n_jobs), n_jobs)
