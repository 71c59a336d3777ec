"""Lists of nearest neighbours from the grid alone, and exact ones only where they are asked for.

With many classes of long rows, the k exact distances for each class cost as much as the whole screen. But two points
that are D apart on the grid are between D − e and D + e apart, if they are on it whole and not as sketches. So a
*rough* list takes D + e for each distance. Its j-th entry is then at most 2e above the true j-th distance, and never
below it. The pairs whose lower bound was inside a list when they came include all of its true members.
"""

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, Points
from exactcp._jit.compiler import bare_kernel
from exactcp._search.distances import Metric, squared_distance
from exactcp._search.lists import Lists, Pairs, Rough, offer


class Settler:
    """Makes the rough lists of one search exact. All distances that it takes are squared."""

    def __init__(self, metric: Metric, points: Points, labels: Ints, pays: bool) -> None:
        self.metric, self.points, self.labels = metric, points, labels
        # Where classes overlap, most lists are asked for, and measuring them at once is quicker.
        self.pays = pays

    def rough(self, queries: Points, lists: Floats, pairs: Pairs, error: float) -> Rough:
        n_classes, n_rows, k = lists.shape
        nearest = np.sqrt(lists[:, :, 0].min(axis=0))
        with np.errstate(divide="ignore"):
            squared = (nearest / np.maximum(nearest - 2 * error, 0)) ** 2
        # No class holds more than k of the 2k nearest entries, so these include the k nearest outside any class.
        reach = np.partition(lists.transpose(1, 0, 2).reshape(n_rows, -1), 2 * k - 1)[:, 2 * k - 1].copy()

        def settle(wanted: Bools) -> Floats:
            self.pays = bool(wanted.mean() < 1 / 2)
            exact = Lists.empty(n_classes, n_rows, k, indexed=False)
            _measure_wanted(queries, self.points, self.labels, pairs, wanted, reach, exact)
            return self.metric.from_squared(exact.distances)

        return Rough(self.metric.from_squared(squared) / self.metric.from_squared(np.ones(1)), settle)


@bare_kernel
def _measure_wanted(
    queries: Points, points: Points, labels: Ints, pairs: Pairs, wanted: Bools, reach: Floats, out: Lists
) -> None:
    for pair in range(len(pairs.rows)):
        row, point = pairs.rows[pair], pairs.points[pair]
        if wanted[row, labels[point]] or pairs.bounds[pair] <= reach[row]:
            offer(out.distances, out.indices, labels[point], row, squared_distance(queries, row, points, point), point)
