"""The examples' side of a reference: which of them are ranked together, and what each weighs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._recent import Recent


class Stratum(NamedTuple):
    members: Ints | slice
    weights: Ints


@dataclass(eq=False)
class Strata:
    """One stratum for each group or, if `mondrian`, for each class of each group. A weight of 0 is not ranked."""

    y: Ints  # the examples' labels, or zeros
    n_labels: int = 1
    mondrian: bool = False
    groups: Floats | None = None
    given_weights: Floats | None = None

    def __post_init__(self) -> None:
        n, width = len(self.y), self.n_labels if self.mondrian else 1
        self.unit, self.weights = _whole_weights(self.given_weights, n)
        self.names: Floats
        self.names, group = (np.zeros(1), 0) if self.groups is None else np.unique(self.groups, return_inverse=True)
        #: The stratum of each group and label. The last group has no examples, and stands for any new one.
        self.numbers = np.arange(len(self.names) + 1)[:, None] * width + np.arange(self.n_labels) % width
        unranked = len(self.numbers) * width
        self.of = np.where(self.weights, group * width + self.y * self.mondrian, unranked)
        #: Stratum s has the examples order[ends[s] : ends[s + 1]].
        self.order = np.argsort(self.of.astype(np.min_scalar_type(unranked)), kind="stable")
        self.ends = self.of[self.order].searchsorted(np.arange(unranked + 1))
        self.sizes = np.diff(self.ends)[self.numbers]
        self.totals = np.diff(cumulative(self.weights[self.order])[self.ends])[self.numbers]
        self._variants: Recent[Self] = Recent()

    def __getitem__(self, number: int) -> Stratum:
        start, stop = self.ends[number : number + 2]
        members = slice(None) if stop - start == len(self.y) else self.order[start:stop]
        return Stratum(members, self.weights[members])

    def by(self, classes: bool, groups: bool = True) -> Self:
        """Return the strata with or without a division by classes, and by groups if there are any."""
        key = classes, groups and self.groups is not None
        if key == (self.mondrian, self.groups is not None):
            return self
        return self._variants.get(key, lambda: replace(self, mondrian=classes, groups=self.groups if groups else None))

    def only(self, chosen: Bools) -> Self:
        """Return the strata with the other examples unranked."""
        return replace(self, given_weights=chosen * (self.weights * self.unit))


def _whole_weights(weights: Floats | None, n: int) -> tuple[float, Ints]:
    """Return a unit, and the weights as whole numbers of it, whose sums are exact in any order.

    Equal weights become ones. Other weights get the finest power of two for which no sum can overflow.
    """
    if weights is None:
        return 1.0, np.ones(n, np.int64)
    unit = float(weights.max()) or 1.0
    if not ((weights == unit) | (weights == 0)).all():
        unit = math.ldexp(1.0, math.frexp(unit)[1] + n.bit_length() - 60)
    return unit, np.rint(weights / unit).astype(np.int64)


def cumulative(weights: Ints) -> Ints:
    """Return the weight before each position, and last that of all."""
    return np.append(0, np.cumsum(weights))
