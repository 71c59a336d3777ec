"""The kernel density measure."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import check_positive
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Ranking, Tally, Tolerance, blank_tally, class_members, count_sorted
from exactcp._density.gaussian import GaussianSums
from exactcp._density.joined import count_joined
from exactcp._density.screen import screen, screen_pays
from exactcp._frames.encoding import Spares
from exactcp._search.distances import check_extent, squared_distances
from exactcp.measures._base import ClassificationMeasure, Encoder, unchanged

TOLERANCE = Tolerance(relative=1e-12, absolute=1e-13)


class KDE(ClassificationMeasure):
    """How low the density of its own label is at an example.

    The score is ``−log mean exp(−‖x − x_i‖² / 2h²)`` over the examples of the same label, and ∞ where there
    are none. It is computed in logarithms, so kernel values that underflow do no harm. It needs one class
    only, so it also detects anomalies.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The kernel's width h, in the units of the features.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> model = FullConformalClassifier(KDE(bandwidth=2)).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict_p([[0.5]])
    array([[1. , 0.2]])
    """

    _needs_two_classes = False

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    @property
    def _gamma(self) -> float:
        return 0.5 / float(self.bandwidth) ** 2

    def _check(self) -> None:
        check_positive("bandwidth", self.bandwidth)

    def _encoder(self, X: Floats) -> Encoder:
        check_extent(X)
        return unchanged

    def _spares(self) -> Spares:
        return "padded"

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        # The base copies the bag first, in case a score writes to it.
        return self.score(bag.X, bag.y, x, label)

    def score(self, X: ArrayLike, y: ArrayLike, x: ArrayLike, label: Any) -> float:
        """Return how strange the row `x` with `label` is beside the examples `X` and `y`."""
        distances = squared_distances(np.array(x, dtype=float, ndmin=2), np.ascontiguousarray(X, dtype=float))
        squared = distances[0][np.asarray(y) == label]
        if len(squared) == 0:
            return np.inf
        least = squared.min()
        return least * self._gamma - math.log(np.exp((least - squared) * self._gamma).mean())

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return _Densities(bag, self._gamma)

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullDensities":
        densities = _Densities(bag, self._gamma)
        n = len(bag.y)
        return _FullDensities(densities, _Sums(densities.of_members(np.arange(n), n_jobs), np.zeros(n), np.zeros(n)))


def _score_of(log_sums: Floats, count: int) -> Floats:
    return math.log(max(count, 1)) - log_sums


class _Densities(Scorer):
    def __init__(self, bag: Bag, gamma: float) -> None:
        self.bag, self.gamma = bag, gamma
        self.members = class_members(bag.y, bag.n_classes)
        self.classes = [GaussianSums(bag.X, members, gamma) for members in self.members]

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        return np.column_stack([_score_of(sums.log_sums(X, n_jobs), sums.size) for sums in self.classes])

    def own_scores(self, X: Floats, y: Ints, n_jobs: int) -> Floats:
        scores = np.empty(len(y))
        for rows, sums in zip(class_members(y, len(self.classes)), self.classes, strict=True):
            scores[rows] = _score_of(sums.log_sums(X[rows], n_jobs), sums.size)
        return scores

    def of_members(self, rows: Ints, n_jobs: int) -> Floats:
        """Return examples' log sums over the rest of their class."""
        log_sums = np.empty(len(rows))
        for label, chosen in enumerate(class_members(self.bag.y[rows], len(self.classes))):
            itself = self.members[label].searchsorted(rows[chosen])
            log_sums[chosen] = self.classes[label].log_sums(self.bag.X[rows[chosen]], n_jobs, without=itself)
        return log_sums


class _Sums(NamedTuple):
    """Each example's log sum as last computed in full, and the updates since, as shares of that sum.

    Keeping the two apart stops rounding from piling up. A sum is computed afresh once terms worth half of it
    have come or gone, before a subtraction can cancel it.
    """

    base: Floats
    change: Floats
    turnover: Floats


class _FullDensities(ClassificationModel):
    """A test row adds one term to the sums of its label's class, and the other classes stand still."""

    tolerance = TOLERANCE

    def __init__(self, densities: _Densities, sums: _Sums) -> None:
        self.densities, self.sums = densities, sums
        self.bag = bag = densities.bag
        log_sums = sums.base + np.log1p(sums.change)
        self.log_sums = [log_sums[members] for members in densities.members]
        scores = np.empty(len(bag.y))
        for members, own in zip(densities.members, self.log_sums, strict=True):
            scores[members] = _score_of(own, len(members) - 1)
        self.by_class = Ranking(scores, bag.y, bag.n_classes, True, TOLERANCE)
        self.left_out, self.ascending = scores, np.sort(scores)

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        for x, own in zip(X, self.densities.scores(X, n_jobs), strict=True):
            terms = -self.densities.gamma * squared_distances(x[None], self.bag.X)[0]
            scores = np.column_stack([np.tile(self.left_out, (len(own), 1)), own])
            for label, members in enumerate(self.densities.members):
                scores[label, members] = _score_of(np.logaddexp(self.log_sums[label], terms[members]), len(members))
            yield scores

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        tally = blank_tally(len(X), len(self.log_sums))
        errors = np.zeros(tally.scores.shape)
        for label, (sums, members) in enumerate(zip(self.densities.classes, self.densities.members, strict=True)):
            rows = np.arange(len(X))
            if screen_pays(sums, len(X)):
                found = screen(X, self.bag.X, members, sums, self.log_sums[label], TOLERANCE, n_jobs)
                tally.scores[:, label] = _score_of(found.log_sums, sums.size)
                tally.above[:, label] = tally.at_least[:, label] = found.above
                rows = np.flatnonzero(found.errors == np.inf)
                errors[:, label] = np.where(found.errors == np.inf, 0, found.errors)
            self._tally_own_class(tally, label, X, rows, n_jobs)
        if errors.any():
            for label, is_open in enumerate(((errors > 0) & self._may_tie(tally.scores, errors)).T):
                self._tally_own_class(tally, label, X, np.flatnonzero(is_open), n_jobs)
        if not self.bag.mondrian:
            above, at_least = count_sorted(self.ascending, *TOLERANCE.band(tally.scores))
            own_class = self.by_class.tally(tally.scores)
            tally.above[:] += above - own_class.above
            tally.at_least[:] += at_least - own_class.at_least
        return tally

    def _may_tie(self, scores: Floats, errors: Floats) -> Bools:
        """Whether an estimated score is too near an example's, or the row's under another label, to be ranked."""
        low, high = TOLERANCE.band(scores - errors)[0], TOLERANCE.band(scores + errors)[1]
        overlaps = (np.sort(low)[:, 1:] <= np.sort(high)[:, :-1]) & np.isfinite(np.sort(low)[:, 1:])
        return overlaps.any(axis=1, keepdims=True) | np.not_equal(*count_sorted(self.ascending, low, high))

    def _tally_own_class(self, tally: Tally, label: int, X: Floats, rows: Ints, n_jobs: int) -> None:
        """Write the exact scores of `X[rows]` under a label, and their counts within its class."""
        own, gamma = self.log_sums[label], self.densities.gamma

        def count(part: slice, log_sums: Floats, squared: Floats) -> None:
            low, high = TOLERANCE.band(_score_of(log_sums, len(own)))
            counts = np.empty((2, len(log_sums)), dtype=np.int64)
            # A larger score is a smaller sum, so the band's ends swap.
            count_joined(squared, gamma, own, _score_of(high, len(own)), _score_of(low, len(own)), *counts)
            tally.above[rows[part], label], tally.at_least[rows[part], label] = counts

        log_sums = self.densities.classes[label].log_sums(X if len(rows) == len(X) else X[rows], n_jobs, consume=count)
        tally.scores[rows, label] = _score_of(log_sums, len(own))

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        old, new = self.densities.bag, _Densities(bag, self.densities.gamma)
        if len(bag.y) > len(kept):
            sign, source, changed = 1, bag, np.arange(len(kept), len(bag.y))
        else:
            sign, source, changed = -1, old, np.delete(np.arange(len(old.y)), kept)
        kept_labels = bag.y[: len(kept)] if sign == 1 else old.y[kept]
        sums = _Sums(*(np.pad(part[kept], (0, len(bag.y) - len(kept))) for part in self.sums))
        sums.turnover[len(kept) :] = np.inf
        for label in np.unique(source.y[changed]):
            rows = np.flatnonzero(kept_labels == label)
            terms = GaussianSums(source.X, changed[source.y[changed] == label], new.gamma)
            with np.errstate(over="ignore", invalid="ignore"):
                shares = np.exp(terms.log_sums(bag.X[rows], n_jobs) - sums.base[rows])
            sums.change[rows] += sign * shares
            sums.turnover[rows] += shares
        stale = np.flatnonzero(~(sums.turnover < 0.5))
        sums.base[stale], sums.change[stale], sums.turnover[stale] = new.of_members(stale, n_jobs), 0, 0
        return type(self)(new, sums)
