"""The least-squares support vector machine measure."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Tally, Tolerance, blank_tally
from exactcp._jit.compiler import bare_kernel, sum_kernel
from exactcp._jit.threads import map_threads
from exactcp._ridge.smoother import Probe, Smoother
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._encoding import encode_pair
from exactcp.measures._ridge import RidgeFit, RidgeMeasure


class LSSVM(RidgeMeasure, ClassificationMeasure):
    """How low a least-squares support vector machine rates an example's label.

    The score is ``−f_y(x)``, where ``f_c`` minimises ``Σ (t_i − f(x_i))² + ρ‖f‖²`` for targets t_i = +1 in
    class c and −1 elsewhere. The linear form trains in O(nd²).

    Parameters
    ----------
    rho : float, default=1.0
        The penalty ρ.
    fit_intercept : bool, default=False
        Whether to add an unpenalised constant.
    kernel : str or callable, default="linear"
        One of scikit-learn's kernels, or a function of two rows. All but "linear" hold an n × n matrix and
        take at most 10,000 examples.
    gamma : float, default=None
        The kernel's coefficient, where it has one. None is scikit-learn's default.
    feature_map : callable or transformer, default=None
        Applied to X first. A transformer is cloned and fitted on the training rows; if it learns from their
        values, the guarantee becomes approximate.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> model = FullConformalClassifier(LSSVM()).fit([[-2], [-1], [1], [2]], ["a", "a", "b", "b"])
    >>> model.predict_p([[-1.5]])
    array([[0.6, 0.2]])
    """

    _predicts_classes = True

    def __init__(
        self,
        rho: float = 1.0,
        fit_intercept: bool = False,
        kernel: Any = "linear",
        gamma: float | None = None,
        feature_map: Any = None,
    ) -> None:
        self.rho = rho
        self.fit_intercept = fit_intercept
        self.kernel = kernel
        self.gamma = gamma
        self.feature_map = feature_map

    def _tolerance(self, bag: Bag) -> Tolerance:
        # Rounding is relative to the targets, ±1, unless the penalty keeps every score far smaller than that.
        shrunk = self.kernel == "linear" and not self.fit_intercept
        size = np.clip(np.vdot(bag.X, bag.X) / self.rho, 1e-4, 1) if shrunk else 1
        return Tolerance(relative=1e-10, absolute=1e-10 * float(size))

    def score(self, X: ArrayLike, y: ArrayLike, x: ArrayLike, label: Any) -> float:
        """Return how strange the row `x` with `label` is beside the examples `X` and `y`."""
        points, point = encode_pair(self, X, x)
        return self._score(Bag(points, np.asarray(y)), point, label)

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        return -float(self._weights(bag.X, x) @ np.where(bag.y == label, 1.0, -1.0))

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return _Machines(RidgeFit(self._smoother(bag.X, n_jobs), _signs(bag)))

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullMachines":
        return _FullMachines(self, bag, self._smoother(bag.X, n_jobs))


def _signs(bag: Bag) -> Floats:
    return np.where(bag.y[:, None] == np.arange(bag.n_classes), 1.0, -1.0)


class _Machines(Scorer):
    def __init__(self, fit: RidgeFit) -> None:
        self.fit = fit

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        return -self.fit.predict(X, n_jobs)


class _Examples(NamedTuple):
    basis: Floats
    slot: Ints
    y: Ints
    from_others: Floats
    spare: Floats


class _Shelves(NamedTuple):
    """Examples shelved by leverage (and class, if Mondrian), and sorted by score on each shelf.

    Since |g_i| ≤ √(h_i·h), a test row moves a score by at most (linear·√h·|r| + quadratic·h) / (1 + h).
    """

    order: Ints
    scores: Floats
    ends: Ints
    label: Ints  # -1 for any
    linear: Floats
    quadratic: Floats


def _shelve(examples: _Examples, leverage: Floats, mondrian: bool) -> _Shelves:
    # The margins cover rounding in the leverages. An example without spare has no score yet and is always computed.
    leverage, unsure = leverage * 1.001 + 1e-14, examples.spare < 1e-8
    spare = np.where(unsure, 1, examples.spare)
    scores = -examples.from_others / spare
    linear = np.where(unsure, np.inf, np.sqrt(leverage) / spare)
    quadratic = leverage * np.abs(1 + scores) / spare
    level = np.ceil(np.log2(np.clip(linear, 2.0**-20, 2.0**11))).astype(np.intp) + 20
    shelf = level + 32 * examples.y if mondrian else level
    order = np.argsort(scores)
    order = order[np.argsort(shelf[order].astype(np.min_scalar_type(shelf.max())), kind="stable")]
    starts = np.flatnonzero(np.diff(shelf[order], prepend=-1))
    return _Shelves(
        order,
        scores[order],
        np.append(starts, len(order)),
        examples.y[order[starts]] if mondrian else np.full(len(starts), -1),
        np.maximum.reduceat(linear[order], starts),
        np.maximum.reduceat(quadratic[order], starts),
    )


@sum_kernel
def _dot(a: Floats, i: int, b: Floats, j: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        total += a[i, axis] * b[j, axis]
    return total


@bare_kernel
def _first_at_least(ascending: Floats, start: int, stop: int, value: float) -> int:
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if ascending[middle] < value else (start, middle)
    return start


@bare_kernel
def _count(examples: _Examples, shelves: _Shelves, probe: Probe, low: Floats, high: Floats, tally: Tally) -> None:
    """Settle by the shelves' bounds all scores but those near the test row's, and update those."""
    for row in range(len(low)):
        h, largest_residual = probe.leverage[row], 1.0
        for label in range(low.shape[1]):
            largest_residual = max(largest_residual, 1 + abs(tally.scores[row, label]))
        pull = math.sqrt(h * 1.001 + 1e-14) * largest_residual
        for shelf in range(len(shelves.label)):
            start, stop, only = shelves.ends[shelf], shelves.ends[shelf + 1], shelves.label[shelf]
            move = (shelves.linear[shelf] * pull + shelves.quadratic[shelf] * h) / (1 + h) + 1e-12
            for label in range(max(only, 0), low.shape[1] if only < 0 else only + 1):
                first = _first_at_least(shelves.scores, start, stop, low[row, label] - move)
                last = _first_at_least(shelves.scores, first, stop, high[row, label] + move)
                above = at_least = stop - last
                for i in shelves.order[first:last]:
                    slot, own = examples.slot[i], examples.y[i]
                    gain = probe.dense[row, slot] if slot >= 0 else _dot(examples.basis, i, probe.direction, row)
                    residual = (1.0 if own == label else -1.0) + tally.scores[row, own]
                    score = -(examples.from_others[i] + gain * (gain + residual) / (1 + h)) / (
                        examples.spare[i] + gain * gain / (1 + h)
                    )
                    above += score > high[row, label]
                    at_least += score >= low[row, label]
                tally.above[row, label] += above
                tally.at_least[row, label] += at_least


class _FullMachines(ClassificationModel):
    def __init__(self, measure: LSSVM, bag: Bag, smoother: Smoother) -> None:
        self.measure, self.bag, self.tolerance = measure, bag, measure._tolerance(bag)
        signs = _signs(bag)
        self.fit = RidgeFit(smoother, signs)
        from_others = smoother.from_others(signs)[np.arange(len(bag.y)), bag.y]
        self.examples = _Examples(smoother.basis, smoother.slot, bag.y, from_others, smoother.spare)
        self.shelves = _shelve(self.examples, smoother.leverage, bag.mondrian)

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        y, signs = self.bag.y, _signs(self.bag).T
        for prediction, pull, spare, gain in self.fit.joins(X):
            left_out = (self.examples.from_others + pull * (gain + signs - prediction[y])) / spare
            yield -np.column_stack([left_out, prediction])

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterator[Floats]]:
        signs = _signs(self.bag)
        from_others = self.fit.smoother.from_others(signs)

        def by_label(prediction: Floats, pull: Floats, spare: Floats, gain: Floats) -> Iterator[Floats]:
            for targets in 2 * np.eye(self.bag.n_classes) - 1:
                moved = from_others + pull[:, None] * (gain[:, None] * signs + (targets - prediction))
                yield np.vstack([moved / spare[:, None], prediction])

        return (by_label(*join) for join in self.fit.joins(X))

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        tally = blank_tally(len(X), self.fit.moments.shape[1])

        def count(rows: slice) -> None:
            probe, predictions = self.fit.probe(X[rows])
            tally.scores[rows] = -predictions
            part = Tally(tally.scores[rows], tally.above[rows], tally.at_least[rows])
            _count(self.examples, self.shelves, probe, *self.tolerance.band(part.scores), part)

        map_threads(count, self.fit.blocks(len(X), n_jobs), n_jobs)
        return tally

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(self.measure, bag, self.fit.smoother.updated(bag.X, kept, n_jobs))
