"""What chance allows a share of covered rows.

Rows that are predicted from the same examples share those examples' luck, so each counts as less than one independent
row. `worth` says how much, and the binomial tails are taken at the counts times that, as beta distributions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from exactcp._arrays import Bools, Floats, Ints

FALSE_ALARMS = 0.05


def worth_of_a_row(folds: Sequence[tuple[Ints, Ints]], ranked: Sequence[float]) -> float:
    """Return it for folds of training and test rows, in each of which `ranked` training rows set the threshold.

    Let e_i be 1 if row i scores below the true quantile. To first order, a fold's coverage less the level is the mean
    of e over its test rows less that over its ranked rows. Over all folds this is Σ w_i e_i, whose variance is that of
    a mean of 1 / Σ w_i² rows. Drawing r of a fold's n training rows adds 1/r − 1/n to the variance of their mean.
    """
    tested = sum(len(test) for _, test in folds)
    weights, drawing = np.zeros(max(part.max() for fold in folds for part in fold) + 1), 0.0
    for (train, test), count in zip(folds, ranked, strict=True):
        share = len(test) / tested
        weights[test] += 1 / tested
        weights[train] -= share / len(train)
        drawing += share**2 * (1 / count - 1 / len(train))
    # Where every row is tested the weights cancel, and terms of higher order are left. The binomial covers those.
    return min(1.0, 1 / (tested * float(weights @ weights + drawing) or 1))


def worth_in_clusters(covered: Bools, clusters: Ints, tested: Sequence[int], ranked: Sequence[float]) -> float:
    """Return it where the test rows of one cluster share their luck too, by the cluster-robust variance.

    Each fold has `tested` and `ranked` rows. The folds' thresholds count as independent, which errs on the wide side.
    """
    n, errors = len(covered), covered - covered.mean()
    inflation = max(np.sum(np.bincount(clusters, errors) ** 2) / (errors @ errors or 1), 1)
    return 1 / float(inflation + np.sum(np.square(tested) / np.array(ranked)) / n)


@dataclass(frozen=True)
class TiedErrors:
    """The errors of forecasts, which go together in several ways. Each of `ties` numbers the clusters of one way."""

    errors: Floats  # each relative to its interval's width
    ties: Sequence[Ints]
    folds: Ints  # each row's
    learnt: Sequence[int]  # the training rows of each fold

    def worth(self, covered: Bools, rows: Bools) -> float:
        """Return the least of all estimates for these rows, since a few origins make each a rough one."""
        tested = np.bincount(self.folds[rows], minlength=len(self.learnt)).tolist()
        worths = []
        for clusters in self.ties:
            worths.append(worth_in_clusters(covered[rows], clusters[rows], tested, self.learnt))
            worths.append(_worth_by_errors(self.errors[rows], clusters[rows]))
        return min(worths)


def _worth_by_errors(errors: Floats, clusters: Ints) -> float:
    """A few paths that all stayed in their bands show no shared luck in their misses, but their errors do.

    Where two normal errors have the correlation ρ, their misses have at most ρ². It is taken about zero and not about
    the mean, since a bias is shared luck too.
    """
    sizes = np.bincount(clusters)
    partners = float(sizes @ (sizes - 1)) / len(errors)  # of a row, on average
    if not partners or not errors.any():
        return 1.0
    inflation = np.sum(np.bincount(clusters, errors) ** 2) / (errors @ errors)
    correlation = np.clip((inflation - 1) / partners, 0, 1)
    return 1 / float(1 + partners * correlation**2)


def coverage_interval(covered: float, rows: int, worth: float) -> tuple[float, float]:
    """Return Clopper and Pearson's 95% interval."""
    hits, misses = worth * covered, worth * (rows - covered)
    low = scipy.stats.beta.ppf(FALSE_ALARMS / 2, hits, misses + 1) if hits else 0
    high = scipy.stats.beta.isf(FALSE_ALARMS / 2, hits + 1, misses) if misses else 1
    return float(low), float(high)


def chance_band(levels: Floats, rows: int, worth: float) -> tuple[Floats, Floats]:
    """Return, for each level, the shares between which an exact predictor's coverage lies 95 times in 100."""
    rows = max(round(worth * rows), 1)
    low, high = scipy.stats.binom.interval(1 - FALSE_ALARMS, rows, levels)
    return low / rows, high / rows


def can_fall_short(rows: ArrayLike, level: float, worth: float) -> Bools:
    """Return which groups are large enough that `fall_short` would pick them out if all rows were missed."""
    sizes = np.asarray(rows)
    return (1 - level) ** (worth * sizes) <= FALSE_ALARMS * sizes / sizes.sum()


def fall_short(covered: ArrayLike, rows: ArrayLike, level: float, worth: float) -> Bools:
    """Return which groups are covered less than chance allows, by Holm's rule with their sizes as weights.

    If every group has the level, the chance that any is picked out is about `FALSE_ALARMS`, however many they are. The
    weights keep many small groups from hiding a large one.
    """
    hits = worth * np.atleast_1d(covered)
    sizes = np.broadcast_to(np.asarray(rows), hits.shape)
    misses = worth * sizes - hits
    p = np.where(misses > 0, scipy.stats.beta.sf(level, hits + 1, misses), 1)
    order = np.argsort(p / sizes, kind="stable")
    rows_left = np.cumsum(sizes[order][::-1])[::-1]
    short = np.empty(len(p), dtype=bool)
    short[order] = np.logical_and.accumulate(p[order] <= FALSE_ALARMS * sizes[order] / rows_left)
    return short
