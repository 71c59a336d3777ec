"""Which examples are the pilot, and which are ranked.

A random sample is ranked, so it is exchangeable with a test row whatever the pilot is. Where rows are ranked within
classes or groups, the sample is *topped up* from the rest, so that a small stratum has enough. How many are taken
depends on the rest alone. So the sample is still a fair one of all rows, and with the top-up it is a fair one of each
stratum. Across strata the top-up is not fair, so it does not count there.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._forest.hashing import row_keys

PILOT, SAMPLED, TOPPED_UP = range(3)
# What a stratum takes from the rest if it can, and the most. 19 rows are enough for the level 0.95.
_LEAST_TOP_UP, _MOST_TOP_UP = 19, 200


def sample_size(n: int) -> int:
    return min(n // 3, math.isqrt(15**2 * n))


def shuffled(bag: Bag, groups: Floats | None = None, among: Bools | None = None) -> Ints:
    """Return the positions in a random order that ignores the given one. Equal rows go their separate ways."""
    keys = row_keys(np.ascontiguousarray(bag.X).view(np.int64), bag.seed)
    order = np.lexsort([bag.y, keys] if groups is None else [groups, bag.y, keys])
    order = order if among is None else order[among[order]]
    return order[np.random.default_rng([bag.seed, len(order)]).permutation(len(order))]


class Roles(NamedTuple):
    of: Ints  # each example: PILOT, SAMPLED or TOPPED_UP
    n_drawn: int  # the size of the sample before any update

    @classmethod
    def drawn(cls, bag: Bag, groups: Floats | None, strata: Ints | None, is_weighted: bool = False) -> Self:
        """`strata` has each example's stratum, if there are several. Weights waste rows, so they call for more."""
        order, size = shuffled(bag, groups), len(bag.y) // 3 if is_weighted else sample_size(len(bag.y))
        roles, rest = np.full(len(order), PILOT, np.int8), order[size:]
        roles[order[:size]] = SAMPLED
        if strata is not None:
            rest = rest[np.argsort(strata[rest], kind="stable")]
            _, starts, sizes = np.unique(strata[rest], return_index=True, return_counts=True)
            # Half of a stratum's rest, or more if that is little, so long as a quarter of all stays for the pilot.
            options = (
                np.minimum((sizes // 2).clip(least, _MOST_TOP_UP), sizes) for least in range(_LEAST_TOP_UP, -1, -1)
            )
            taken = next(each for each in options if each.sum() <= 0.75 * len(rest))
            roles[rest[np.arange(len(rest)) < np.repeat(starts + taken, sizes)]] = TOPPED_UP
        return cls(roles, size)

    def updated(self, kept: Ints, n: int) -> Self | None:
        """Return the roles of n examples that start with those at `kept`, or None where a new draw is due.

        New examples join the sample. A draw is due once that has doubled or halved, or the pilot has lost an example.
        """
        roles = type(self)(np.append(self.of[kept], np.full(n - len(kept), SAMPLED, np.int8)), self.n_drawn)
        is_whole = np.count_nonzero(roles.in_pilot) == np.count_nonzero(self.in_pilot)
        return roles if is_whole and self.n_drawn / 2 < np.sum(roles.of == SAMPLED) < 2 * self.n_drawn else None

    @property
    def in_pilot(self) -> Bools:
        return self.of == PILOT
