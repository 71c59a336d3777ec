"""The plain search, which measures every distance."""

import numpy as np

from exactcp._arrays import Floats, Ints, class_members
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks, map_threads
from exactcp._search.distances import Metric
from exactcp._search.lists import Consumer, Found, Lists, Pairs, Wants, offer, smallest

_BLOCK_ENTRIES = 2**21
# Other metrics run in SciPy, which is deaf to Ctrl-C, so a block holds no more differences than this.
_BLOCK_WORK = 2**29
# Putting a neighbour in its place takes up to k steps, so longer lists are selected at once.
LONGEST_INSERTED = 48


@bare_kernel
def _insert(distances: Floats, labels: Ints, nearest: Floats, indices: Ints) -> None:
    last = nearest.shape[2] - 1
    for row in range(len(distances)):
        for point in range(len(labels)):
            if distances[row, point] < nearest[labels[point], row, last]:
                offer(nearest, indices, labels[point], row, distances[row, point], point)


class PlainSearch:
    """Measures all distances, a block of queries at a time. It takes any metric and needs no preparation."""

    def __init__(self, points: Floats, labels: Ints, n_classes: int, metric: Metric) -> None:
        self.points, self.labels, self.n_classes, self.metric = points, labels, n_classes, metric

    def _nearest(self, distances: Floats, k: int) -> Lists:
        nearest = Lists.empty(self.n_classes, len(distances), k)
        if k > LONGEST_INSERTED:
            for label, members in enumerate(class_members(self.labels, self.n_classes)):
                if length := min(k, len(members)):
                    nearest.distances[label, :, :length], columns = smallest(distances.take(members, axis=1), k)
                    nearest.indices[label, :, :length] = members[columns]
        elif k:
            _insert(distances, self.labels, *nearest)
        return nearest

    def scan(
        self,
        queries: Floats,
        k: int,
        radii: Floats,
        of_queries: bool,
        consume: Consumer,
        n_jobs: int,
        wants: Wants = Wants.INDICES,
    ) -> None:
        def search(block: slice) -> None:
            distances = self.metric.between(queries[block], self.points)
            nearest = self._nearest(distances, k)
            inside = np.flatnonzero(distances < (radii[block, None] if of_queries else radii))
            rows, points = np.divmod(inside.astype(np.int32), len(self.points))
            exact = distances.ravel()[inside]
            consume(Found(np.arange(block.start, block.stop), nearest, Pairs(rows, points, exact), exact.__getitem__))

        most = min(_BLOCK_ENTRIES // max(len(self.points), self.n_classes * k), _BLOCK_WORK // self.points.size)
        map_threads(search, blocks(len(queries), most, n_jobs), n_jobs)
