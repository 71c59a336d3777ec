"""The examples' side of a reference: which of them are ranked together, and what each weighs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._recent import Recent


class Stratum(NamedTuple):
    members: Ints | slice
    weights: Ints
    is_even: bool = True  # whether every weight is 1, so that plain sorts and counts will do, which are much faster

    def weight_of(self, chosen: Bools) -> int:
        return int(np.count_nonzero(chosen) if self.is_even else self.weights @ chosen)

    def sort(self, values: Floats, chosen: Bools | slice = slice(None)) -> tuple[Floats, Ints]:
        """Return some members' values, ascending, and their weights."""
        values = values[chosen]
        if self.is_even:
            return np.sort(values), self.weights[: len(values)]
        order = np.argsort(values)
        return values[order], self.weights[chosen][order]

    def value_at(self, values: Floats, threshold: int) -> float:
        """Return the least value up to which the weights reach the threshold, or the largest if they never do."""
        if self.is_even:
            return np.partition(values, rank := min(threshold, len(values)) - 1)[rank]
        values, weights = self.sort(values)
        return values[np.cumsum(weights[:-1]).searchsorted(threshold)]


@dataclass(eq=False)
class Strata:
    """One stratum for each group or, if `mondrian`, for each class of each group. A weight of 0 is not ranked."""

    y: Ints  # the examples' labels, or zeros
    n_labels: int = 1
    mondrian: bool = False
    groups: Floats | None = None
    given_weights: Floats | None = None
    topped_up: Bools | None = None  # examples that were picked for their stratum, and so count in no wider one

    def __post_init__(self) -> None:
        width = self.n_labels if self.mondrian else 1
        self.unit, self.weights, self.is_even = _whole_weights(self.given_weights, len(self.y))
        self.names: Floats
        self.names, group = (np.zeros(1), 0) if self.groups is None else np.unique(self.groups, return_inverse=True)
        #: Each group's stratum, or one for each label. The last group has no examples, and stands for any new one.
        self.numbers = np.arange((len(self.names) + 1) * width).reshape(-1, width)
        self.of, unranked = self.y * self.mondrian + group * width, self.numbers.size
        if self.given_weights is not None:
            self.of[self.weights == 0] = unranked
        #: Stratum s has the examples order[ends[s] : ends[s + 1]].
        self.ends = cumulative(np.bincount(self.of, minlength=unranked)[:unranked])
        before = self.ends if self.is_even else cumulative(self.weights[self.order])[self.ends]
        self.sizes, self.totals = np.diff(self.ends)[self.numbers], np.diff(before)[self.numbers]
        self._variants: Recent[Self] = Recent()

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.of.astype(np.min_scalar_type(len(self.ends))), kind="stable")

    def __getitem__(self, number: int) -> Stratum:
        start, stop = self.ends[number : number + 2]
        members = slice(None) if stop - start == len(self.y) else self.order[start:stop]
        return Stratum(members, self.weights[members], self.is_even)

    def by_label(self, table: Ints, groups: Ints) -> Ints:
        """Return the entries of `numbers`, `sizes` or `totals` for these groups, with a column for each label."""
        return table.take(groups, axis=0).repeat(self.n_labels // table.shape[1], axis=1)

    def by(self, classes: bool, groups: bool = True) -> Self:
        """Return the strata with or without a division by classes, and by groups if there are any."""
        key = classes, groups and self.groups is not None
        if key == (self.mondrian, self.groups is not None):
            return self
        return self._variants.get(key, lambda: self._divided(classes, self.groups if groups else None))

    def _divided(self, classes: bool, groups: Floats | None) -> Self:
        fair = self if self.topped_up is None else self.only(~self.topped_up)
        return replace(fair, mondrian=classes, groups=groups)

    def only(self, chosen: Bools) -> Self:
        """Return the strata with the other examples unranked."""
        return replace(self, given_weights=chosen * (self.weights * self.unit))


def _whole_weights(weights: Floats | None, n: int) -> tuple[float, Ints, bool]:
    """Return a unit, the weights as whole numbers of it, whose sums are exact in any order, and if they are equal.

    Equal weights become ones. Other weights get the finest power of two for which no sum can overflow.
    """
    if weights is None:
        return 1.0, np.ones(n, np.int64), True
    unit = float(weights.max()) or 1.0
    if not (is_even := bool(((weights == unit) | (weights == 0)).all())):
        unit = math.ldexp(1.0, max(math.frexp(unit)[1] + n.bit_length() - 60, -1074))
    return unit, np.rint(weights / unit).astype(np.int64), is_even


def cumulative(weights: Ints) -> Ints:
    """Return the weight before each position, and last that of all."""
    return np.append(0, np.cumsum(weights))
