"""Sortedness: how well a layout keeps each point's ranking of all points, the near ones above all."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactcp._hooks import kernel
from exactcp_studies.sensitivity.neighbours import Neighbours
from exactcp_studies.sensitivity.ranking import ranked_blocks


def sortedness(neighbours: Neighbours, layout: ArrayLike) -> float:
    """The mean over points of `scipy.stats.weightedtau(a, b, rank=a)`.

    `a` ranks all points by cosine distance in the data and `b` by Euclidean distance in the layout. In both,
    the point itself is first and equal distances go by row.
    """
    layout = np.ascontiguousarray(layout, dtype=np.float64)
    n = len(neighbours)
    if layout.ndim != 2 or len(layout) != n:
        raise ValueError(f"The layout needs a row for each of the {n} points; its shape is {layout.shape}.")
    if not np.isfinite(layout).all():
        raise ValueError("The layout holds NaN or infinity, so it has no sortedness.")

    discordant = np.zeros(n, dtype=np.int64)
    for rows, layout_order in ranked_blocks(layout):
        _count_discordant(neighbours.order[rows], layout_order, discordant)

    # A pair weighs the sum of its two ranks' weights, so a rank's weight counts once for each of its pairs.
    weights = 1 / np.arange(1, n + 1)
    return float(1 - 2 * np.average(discordant, weights=weights) / (n * (n - 1)))


@kernel
def _count_discordant(data_order: NDArray, layout_order: NDArray, discordant: NDArray) -> None:
    """Add to `discordant[r]` how many points change sides of the data's r-th point in the layout."""
    n = len(discordant)
    rank_of = np.empty(n, dtype=np.uint16)
    # The ranks met so far: a bit each, and for each word of 64 bits a count of those in the words before it.
    # Unlike a Fenwick tree's, these updates have no branch to mispredict, and go four counts at a time.
    n_words = (n + 255) // 256 * 4
    met = np.empty(n_words, dtype=np.uint64)
    met_before = np.empty(n_words, dtype=np.uint16)
    fours = met_before.view(np.uint64)
    is_later = np.triu(np.ones((n_words, n_words), dtype=np.uint16), 1).view(np.uint64)
    one = np.uint64(1)

    for row in range(len(data_order)):
        for rank in range(n):
            rank_of[data_order[row, rank]] = rank
        met[:] = 0
        met_before[:] = 0
        for place in range(n):
            rank = rank_of[layout_order[row, place]]
            word, bit = np.uint16(rank >> 6), one << np.uint64(rank & 63)
            nearer_in_both = met_before[word] + _count_bits(met[word] & (bit - one))
            discordant[rank] += place + rank - 2 * nearer_in_both
            met[word] |= bit
            for four in range(len(fours)):
                fours[four] += is_later[word, four]


@kernel
def _count_bits(word: np.uint64) -> int:
    # The compiler knows this loop, and emits the processor's one instruction for it.
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
