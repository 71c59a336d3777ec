"""The examples that a measure is fitted on."""

from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, rows_as_bytes


class Bag(NamedTuple):
    """Rows, in the form that the measure reads, and their targets or labels 0 … n_classes − 1. A class may be empty."""

    X: Any
    y: Any
    n_classes: int = 0
    seed: int = 0
    classes: Any = None  # the user's own label for each number
    names: Any = None  # the user's own names for the columns of X, if it had any, and then each `Derived` one
    categorical: Bools | None = None  # in a raw table, the columns whose numbers stand for categories
    in_pilot: Bools | None = None  # if some examples only teach the measure, and are not ranked
    clusters: Any = None  # numbered from 0 in random order, if a new row will be of a new cluster
    taught: Any = None  # the `taught` of an earlier model of this very bag, which need not be learnt again
    label_order: Any = None  # if the labels have one, all that there may be, from low to high

    @property
    def ranked(self) -> Ints:
        return np.arange(len(self.y)) if self.in_pilot is None else np.flatnonzero(~self.in_pilot)


class Joined:
    """A bag of numbers with a test row in it, sorted so that nothing shows the order in which the examples came.

    Whatever is computed from it is a function of the bag, rounding included. Equal examples are neighbours, so leaving
    out one or the other gives the very same array, and they tie.
    """

    def __init__(self, bag: Bag, x: Floats) -> None:
        rows = np.vstack([bag.X, x])
        self.ranks = np.unique(rows_as_bytes(rows), return_inverse=True)[1]
        self.bag = bag._replace(X=rows[np.argsort(self.ranks)])

    def under(self, outcome: float) -> tuple[Bag, Ints]:
        """Return the bag for this label or target, and the place in it of each example and, last, of the test row."""
        y = np.append(self.bag.y, outcome)
        order = np.lexsort([y, self.ranks])
        return self.bag._replace(y=y[order]), np.argsort(order)


def without(values: Any, i: int) -> Any:
    return np.concatenate([values[:i], values[i + 1 :]])


def in_canonical_order(bag: Bag) -> Bag:
    order = np.lexsort([bag.y, np.unique(rows_as_bytes(bag.X), return_inverse=True)[1]])
    return bag._replace(X=bag.X[order], y=bag.y[order])
