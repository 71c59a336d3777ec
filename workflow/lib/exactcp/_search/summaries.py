"""Mean distances to the k nearest, and how one more point changes them."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel

# What is kept of a list of neighbours: with one more at distance d, its mean is (HEAD + min(d, RADIUS)) / SIZE.
HEAD, RADIUS, SIZE, MEAN = range(4)


@bare_kernel
def _mean(ascending: Floats) -> float:
    total, count = 0.0, 0
    while count < len(ascending) and ascending[count] < np.inf:
        total += ascending[count]
        count += 1
    return total / count if count else np.inf


@bare_kernel
def _fill_summaries(lists: Floats, k: int, out: Floats) -> None:
    for side in range(lists.shape[0]):
        for row in range(lists.shape[1]):
            ascending, head, size = lists[side, row, :k], 0.0, 1
            while size < k and ascending[size - 1] < np.inf:
                head += ascending[size - 1]
                size += 1
            out[row, side, HEAD], out[row, side, RADIUS] = head, ascending[k - 1]
            out[row, side, SIZE], out[row, side, MEAN] = size, _mean(ascending)


def summarise(lists: Floats, k: int | None = None) -> Floats:
    """Reduce lists of distances, cut to `k`, to an array (examples, lists, 4)."""
    summaries = np.empty((lists.shape[1], lists.shape[0], 4))
    _fill_summaries(np.ascontiguousarray(lists), k or lists.shape[2], summaries)
    return summaries


@bare_kernel
def _fill_means(nearest: Floats, k: int, out: Floats) -> None:
    for label in range(len(nearest)):
        for row in range(nearest.shape[1]):
            out[row, label] = _mean(nearest[label, row, :k])


def means_inside(nearest: Floats, k: int) -> Floats:
    """Return each row's mean distance to the k nearest in each class, from its lists (classes, rows, k or more)."""
    means = np.empty((nearest.shape[1], len(nearest)))
    _fill_means(nearest, k, means)
    return means


@bare_kernel
def _merge(ascending: Floats, label: int, best: Floats, labels: Ints) -> None:
    """Merge a class's list into the longer list `best`, whose length stays. It fills from the end, to need no room."""
    old, new = len(best) - 1, 0
    while new < len(ascending) and ascending[new] < best[old]:
        old, new = old - 1, new + 1
    while new:
        if old >= 0 and best[old] > ascending[new - 1]:
            best[old + new], labels[old + new] = best[old], labels[old]
            old -= 1
        else:
            best[old + new], labels[old + new] = ascending[new - 1], label
            new -= 1


@bare_kernel
def _fill_means_outside(nearest: Floats, k: int, best: Floats, labels: Ints, rest: Floats, out: Floats) -> None:
    for row in range(nearest.shape[1]):
        # No class holds more than k of the 2k nearest of all, so those hold the k nearest outside any class.
        best[:] = np.inf
        for label in range(len(nearest)):
            _merge(nearest[label, row, :k], label, best, labels)
        of_all = _mean(best[:k])
        for label in range(len(nearest)):
            if nearest[label, row, 0] > best[k - 1]:
                out[row, label] = of_all
                continue
            count = 0
            for rank in range(2 * k):
                if count < k and labels[rank] != label:
                    rest[count] = best[rank]
                    count += 1
            out[row, label] = _mean(rest[:count])


def means_outside(nearest: Floats, k: int) -> Floats:
    """Like `means_inside`, for the k nearest outside each class."""
    means = np.empty((nearest.shape[1], len(nearest)))
    _fill_means_outside(nearest, k, np.empty(2 * k), np.full(2 * k, -1), np.empty(k), means)
    return means
