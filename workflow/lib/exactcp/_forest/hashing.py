"""Every random choice of the forest, as a hash of the seed, a node's path and an example's key.

A generator's draws depend on how many came before, and so on the order of the rows. A hash does not.
"""

import numpy as np

from exactcp._arrays import Bools, Ints
from exactcp._jit.compiler import bare_kernel, int64, kernel

# The constants of the SplitMix64 generator (Steele, Lea and Flood, 2014, with Stafford's mixer).
_GOLDEN, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@bare_kernel
def mix(state: int, value: int) -> int:
    """Hash two 64-bit integers into one."""
    bits = np.uint64(state) + (np.uint64(value) + np.uint64(1)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return int64(bits ^ (bits >> np.uint64(31)))


@bare_kernel
def priority(key: int, path: int) -> int:
    """Put the examples of a node in a random order. Only equal keys tie."""
    return int64(np.uint64(key ^ path) * _GOLDEN)


@bare_kernel
def below(bits: int, limit: int) -> int:
    """Turn a hash into one of 0 … limit − 1."""
    return ((bits >> 33) & 0x7FFFFFFF) * limit >> 31


@kernel
def row_keys(bits: Ints, seed: int) -> Ints:
    """Hash the bits of each row's features. Its position and its target play no part."""
    keys = np.empty(len(bits), np.int64)
    for row in range(len(bits)):
        key = seed
        for column in range(bits.shape[1]):
            key = mix(key, bits[row, column])
        keys[row] = key
    return keys


@kernel
def trees_lacking(keys: Ints, n_trees: int, n_out_of_bag: int) -> Bools:
    """Mark for each key its out-of-bag trees, those that lack it: a random `n_out_of_bag`, by selection sampling."""
    lacks = np.empty((len(keys), n_trees), np.bool_)
    for row in range(len(keys)):
        wanted = n_out_of_bag
        for tree in range(n_trees):
            lacks[row, tree] = below(mix(keys[row], tree), n_trees - tree) < wanted
            wanted -= lacks[row, tree]
    return lacks
