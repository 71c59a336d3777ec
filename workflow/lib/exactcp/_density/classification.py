"""The kernel density scores of a bag, and how a test row moves those of its label's class."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, class_members
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking, RunningTally
from exactcp._conformal.ties import Tolerance
from exactcp._density.gaussian import GaussianSums, count_moves
from exactcp._density.screen import screen, screen_pays
from exactcp._search.distances import squared_distances

TOLERANCE = Tolerance(relative=1e-12, absolute=1e-13)


def _score_of(log_sums: Floats, count: int) -> Floats:
    return math.log(max(count, 1)) - log_sums


class Densities(Scorer):
    def __init__(self, bag: Bag, gamma: float) -> None:
        self.bag, self.gamma = bag, gamma
        self.classes = [GaussianSums(bag.X, members, gamma) for members in class_members(bag.y, bag.n_classes)]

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
            itself = self.classes[label].members.searchsorted(rows[chosen])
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


class FullDensities(ClassificationModel):
    """A test row adds one term to the sums of its label's class, and the other classes stand still."""

    tolerance = TOLERANCE

    def __init__(self, densities: Densities, n_jobs: int, sums: _Sums | None = None) -> None:
        self.densities, self.bag, n = densities, densities.bag, len(densities.bag.y)
        self.sums = sums or _Sums(densities.of_members(np.arange(n), n_jobs), np.zeros(n), np.zeros(n))
        log_sums, scores = self.sums.base + np.log1p(self.sums.change), np.empty(n)
        self.log_sums = [log_sums[each.members] for each in densities.classes]
        for each, own in zip(densities.classes, self.log_sums, strict=True):
            scores[each.members] = _score_of(own, each.size - 1)
        self.by_score, self.by_sum = Ranking(scores), Ranking(-log_sums)

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        for x, own in zip(X, self.densities.scores(X, n_jobs), strict=True):
            terms = -self.densities.gamma * squared_distances(x[None], self.bag.X)[0]
            scores = np.column_stack([np.tile(self.by_score.scores, (len(own), 1)), own])
            for label, sums in enumerate(self.densities.classes):
                joined = np.logaddexp(self.log_sums[label], terms[sums.members])
                scores[label, sums.members] = _score_of(joined, sums.size)
            yield scores

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        """Rank within the label's class by minus the log sum, since all divide by one size, and elsewhere by score."""
        shape, own_class = (len(X), len(self.log_sums)), reference.by_class(True)
        scores, errors = np.zeros((2, *shape))
        moves = RunningTally.blank(np.zeros(shape), np.zeros(shape), own_class)
        for label, sums in enumerate(self.densities.classes):
            rows = np.arange(len(X))
            if screen_pays(sums, len(X)):
                found = screen(X, sums, self.log_sums[label], TOLERANCE, moves, label, n_jobs)
                scores[:, label], rows = _score_of(found.log_sums, sums.size), np.flatnonzero(found.errors == np.inf)
                errors[:, label] = np.where(found.errors == np.inf, 0, found.errors)
            scores[rows, label] = self._exactly(X, rows, label, moves, n_jobs)
        for label, undecided in enumerate(self._may_tie(scores, errors, reference).T if errors.any() else ()):
            scores[undecided, label] = self._exactly(X, np.flatnonzero(undecided), label, moves, n_jobs)
        standing = self.by_sum.tally(moves.low, moves.high, own_class)
        tally = Tally(scores, standing.above + moves.above, standing.at_least + moves.at_least)
        if not reference.strata.mondrian:
            every, own = (self.by_score.tally(*TOLERANCE.band(scores), each) for each in (reference, own_class))
            tally.above[:] += every.above - own.above
            tally.at_least[:] += every.at_least - own.at_least
        return tally

    def _may_tie(self, scores: Floats, errors: Floats, reference: Reference) -> Bools:
        """Whether an estimated score is too near an example's, or the row's under another label, to be ranked."""
        low, high = TOLERANCE.band(scores - errors)[0], TOLERANCE.band(scores + errors)[1]
        overlaps = (np.sort(low)[:, 1:] <= np.sort(high)[:, :-1]) & np.isfinite(np.sort(low)[:, 1:])
        near = self.by_score.tally(low, high, reference)
        return (errors > 0) & (overlaps.any(axis=1, keepdims=True) | (near.above != near.at_least))

    def _exactly(self, X: Floats, rows: Ints, label: int, moves: RunningTally, n_jobs: int) -> Floats:
        """Return the scores of `X[rows]` under a label, and write their bands and the moves within its class."""
        own, sums = self.log_sums[label], self.densities.classes[label]

        def count(part: slice, log_sums: Floats, squared: Floats) -> None:
            for ends, end in zip(moves[:2], TOLERANCE.band(_score_of(log_sums, sums.size)), strict=True):
                ends[rows[part], label] = end - math.log(sums.size)
            count_moves(squared, sums.gamma, own, sums.members, moves, rows[part], label)

        return _score_of(sums.log_sums(X if len(rows) == len(X) else X[rows], n_jobs, consume=count), sums.size)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        old, new = self.densities.bag, Densities(bag, self.densities.gamma)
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
        return type(self)(new, n_jobs, sums)
