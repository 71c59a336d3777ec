"""Which values of k a repeat runs, and the sensitivity s_Δ that they measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

SMALLEST_K = 2


@dataclass(frozen=True)
class Plan:
    """One repeat's drawn values of k, and for each Δ the pairs (k, k ± Δ)."""

    drawn: list[int]
    pairs: dict[int, list[tuple[int, int]]]

    @property
    def ks(self) -> list[int]:
        """Every distinct k to run."""
        moved = {moved for pairs in self.pairs.values() for _, moved in pairs}
        return sorted(moved.union(self.drawn))


def draw_plan(seed: int, repeat: int, largest_k: int, segments: int, deltas: Sequence[int]) -> Plan:
    """Draw a k from each segment of [2, `largest_k`] and move it by ±Δ.

    Data set, mode and graph play no part in the draw, so their results can be compared k by k.
    """
    if not 1 <= segments <= largest_k - SMALLEST_K:
        raise ValueError(f"{segments} segments do not fit between k = {SMALLEST_K} and largest_k = {largest_k}.")
    rng = np.random.default_rng([seed, repeat])
    ends = np.linspace(SMALLEST_K, largest_k, segments + 1).astype(int)
    ends[-1] += 1  # a segment stops short of its upper end, but for the last
    drawn = [int(rng.integers(low, high)) for low, high in pairwise(ends)]

    pairs = {}
    for delta in deltas:
        moved = drawn + delta * rng.choice([-1, 1], size=segments)
        pairs[delta] = [(k, int(other)) for k, other in zip(drawn, moved, strict=True) if other >= SMALLEST_K]
    return Plan(drawn, pairs)


def draw_plans(seed: int, repeats: int, largest_k: int, segments: int, deltas: Sequence[int]) -> dict[int, Plan]:
    """The plan of each repeat."""
    return {repeat: draw_plan(seed, repeat, largest_k, segments, deltas) for repeat in range(repeats)}


def sensitivity(scores: Mapping[int, float], pairs: Sequence[tuple[int, int]]) -> float:
    """s_Δ: the mean of |score(k′) − score(k)| / |score(k′) + score(k)| over the pairs.

    Pairs with a failed (NaN) score are left out; with none left, the result is NaN.
    """
    changes = []
    for k, moved in pairs:
        here, there = scores[k], scores[moved]
        if here == there:
            changes.append(0.0)  # 0/0 too
        elif not np.isnan(here + there):
            changes.append(abs(there - here) / abs(there + here))
    return float(np.mean(changes)) if changes else np.nan
