"""The plain search, which measures every distance."""

import numpy as np

from exactcp._arrays import Floats, Ints, class_members
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks, map_threads
from exactcp._search.distances import Metric
from exactcp._search.lists import Consumer, Found, Lists, Pairs, offer, smallest

_BLOCK_ENTRIES = 2**21
# Other metrics run in SciPy, which is deaf to Ctrl-C, so a block holds no more differences than this.
_BLOCK_WORK = 2**29
# Putting a neighbour in its place takes up to k steps, so longer lists are selected at once.
LONGEST_INSERTED = 48


@bare_kernel
def _insert(distances: Floats, groups: Ints, nearest: Floats, indices: Ints) -> None:
    last = nearest.shape[2] - 1
    for row in range(len(distances)):
        for point in range(len(groups)):
            if distances[row, point] < nearest[groups[point], row, last]:
                offer(nearest, indices, groups[point], row, distances[row, point], point)


class PlainSearch:
    """Measures all distances, a block of queries at a time. It takes any metric and needs no preparation."""

    def __init__(self, points: Floats, groups: Ints, n_groups: int, metric: Metric) -> None:
        self.points, self.groups, self.n_groups, self.metric = points, groups, n_groups, metric

    def _nearest(self, distances: Floats, k: int) -> Lists:
        nearest = Lists.empty(self.n_groups, len(distances), k)
        if k > LONGEST_INSERTED:
            for group, members in enumerate(class_members(self.groups, self.n_groups)):
                if length := min(k, len(members)):
                    nearest.distances[group, :, :length], columns = smallest(distances.take(members, axis=1), k)
                    nearest.indices[group, :, :length] = members[columns]
        elif k:
            _insert(distances, self.groups, *nearest)
        return nearest

    def scan(self, queries: Floats, k: int, radii: Floats, of_queries: bool, consume: Consumer, n_jobs: int) -> None:
        def search(block: slice) -> None:
            distances = self.metric.between(queries[block], self.points)
            nearest = self._nearest(distances, k)
            inside = np.flatnonzero(distances < (radii[block, None] if of_queries else radii))
            rows, points = np.divmod(inside.astype(np.int32), len(self.points))
            exact = distances.ravel()[inside]
            consume(Found(np.arange(block.start, block.stop), nearest, Pairs(rows, points, exact), exact.__getitem__))

        most = min(_BLOCK_ENTRIES // max(len(self.points), self.n_groups * k), _BLOCK_WORK // self.points.size)
        map_threads(search, blocks(len(queries), most, n_jobs), n_jobs)
