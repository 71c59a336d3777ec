"""A random order of a bag of numbers, which does not depend on the order in which its examples came."""

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._forest.hashing import row_keys


def shuffled(bag: Bag, groups: Floats | None = None, among: Bools | None = None) -> Ints:
    """Return the positions of the examples, or of those `among` them. Equal rows go their separate ways."""
    keys = row_keys(np.ascontiguousarray(bag.X).view(np.int64), bag.seed)
    order = np.lexsort([bag.y, keys] if groups is None else [groups, bag.y, keys])
    if among is not None:
        order = order[among[order]]
    rng = np.random.default_rng([bag.seed, len(order)])
    return order[rng.permutation(len(order))]
