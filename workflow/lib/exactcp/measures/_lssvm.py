"""The least-squares support vector machine measure."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import check_flag
from exactcp._conformal.bag import Bag, Joined, without
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Tally, Tolerance, blank_tally
from exactcp._conformal.softmax import SHARPNESS, softmax_scores
from exactcp._conformal.standard import StandardClassification, map_processes
from exactcp._jit.threads import map_threads, stream_threads
from exactcp._ridge.buckets import Examples, count_scores, fill_buckets
from exactcp._ridge.smoother import Join, RidgeFit, Smoother
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._encoding import encode_pair
from exactcp.measures._ridge import RidgeMeasure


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
    softmax : bool, default=False
        Score by how far the other classes lead instead: ``log Σ_{c ≠ y} exp(5 (f_c(x) − f_y(x)))``. With many
        classes this gives smaller sets. A test row then costs O(n · classes²).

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
        softmax: bool = False,
    ) -> None:
        self.rho = rho
        self.fit_intercept = fit_intercept
        self.kernel = kernel
        self.gamma = gamma
        self.feature_map = feature_map
        self.softmax = softmax

    def _check(self) -> None:
        super()._check()
        check_flag("softmax", self.softmax)

    def _tolerance(self, bag: Bag) -> Tolerance:
        # Rounding is relative to the targets, ±1, unless the penalty keeps every score far smaller than that.
        shrunk = self.kernel == "linear" and not self.fit_intercept
        size = np.clip(np.vdot(bag.X, bag.X) / self.rho, 1e-4, 1) if shrunk else 1
        return Tolerance(relative=1e-10, absolute=1e-10 * (SHARPNESS if self.softmax else float(size)))

    def _widened(self, bag: Bag, rounding: float) -> Tolerance:
        """Return the tolerance, made at least as wide as a fit's rounding."""
        tolerance = self._tolerance(bag)
        if rounding <= tolerance.relative:
            return tolerance
        return Tolerance(rounding, rounding * (SHARPNESS if self.softmax else 1))

    def score(self, X: ArrayLike, y: ArrayLike, x: ArrayLike, label: Any) -> float:
        """Return how strange the row `x` with `label` is beside the examples `X` and `y`."""
        points, point = encode_pair(self, X, x)
        return self._score(Bag(points, np.asarray(y)), point, label)

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        weights = self._weights(bag.X, x)
        if not self.softmax:
            return -float(weights @ np.where(bag.y == label, 1.0, -1.0))
        members = [bag.y == label, *(bag.y == other for other in np.unique(bag.y[bag.y != label]))]
        outputs = np.where(members, 1.0, -1.0) @ weights
        return float(_leads(outputs[None], np.zeros(1, dtype=int), np.ones(len(members), dtype=bool))[0])

    def _standard(self, bag: Bag, n_jobs: int) -> "_RefittedMachines":
        return _RefittedMachines(self, bag)

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return (_SoftmaxMachines if self.softmax else _Machines)(bag, self._smoother(bag.X, n_jobs).fit(_signs(bag)))

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullMachines":
        return (_FullSoftmaxMachines if self.softmax else _FullMachines)(self, bag, self._smoother(bag.X, n_jobs))


def _signs(bag: Bag) -> Floats:
    return np.where(bag.y[:, None] == np.arange(bag.n_classes), 1.0, -1.0)


def _leads(outputs: Floats, y: Ints, rivals: Bools) -> Floats:
    """Return the softmax score of each row's label among the classes `rivals`, from outputs that aim at ±1."""
    if rivals.sum() < 2:
        return np.full(len(y), -np.inf)
    return softmax_scores(np.where(rivals, (outputs + 1) / 2, -np.inf), y)


def _rivals(bag: Bag) -> Bools:
    """Return for each label the classes that have an example once a row with that label has joined."""
    return (np.bincount(bag.y, minlength=bag.n_classes) > 0) | np.eye(bag.n_classes, dtype=bool)


class _RefittedMachines(StandardClassification):
    def __init__(self, measure: LSSVM, bag: Bag) -> None:
        rounding = measure._rounding_of_weights(bag.X, _signs(bag))
        super().__init__(bag, measure._score, measure._widened(bag, rounding))
        self.measure = measure

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[list[Floats]]:
        labels = range(self.bag.n_classes)
        cells = map_processes(self._predictions, [(x, label) for x in X for label in labels], n_jobs)
        while row := list(islice(cells, len(labels))):
            yield row

    def _predictions(self, x: Floats, label: int) -> Floats:
        bag, places = Joined(self.bag, x).under(label)
        signs = _signs(bag)
        return np.array([self.measure._weights(without(bag.X, i), bag.X[i]) @ without(signs, i) for i in places])


class _Machines(Scorer):
    def __init__(self, bag: Bag, fit: RidgeFit) -> None:
        self.bag, self.fit = bag, fit

    def predictions(self, X: Floats, n_jobs: int) -> Floats:
        return self.fit.predict(X, n_jobs)

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        return -self.predictions(X, n_jobs)


class _SoftmaxMachines(_Machines):
    def scores(self, X: Floats, n_jobs: int) -> Floats:
        outputs, by_label = self.predictions(X, n_jobs), enumerate(_rivals(self.bag))
        return np.column_stack([_leads(outputs, np.full(len(X), label), rivals) for label, rivals in by_label])


class _FullMachines(ClassificationModel):
    def __init__(self, measure: LSSVM, bag: Bag, smoother: Smoother) -> None:
        self.measure, self.bag, self.fit = measure, bag, smoother.fit(_signs(bag))
        self.tolerance = measure._widened(bag, self.fit.rounding)
        from_others = self.fit.from_others()[np.arange(len(bag.y)), bag.y]
        self.examples = Examples(smoother.basis, smoother.slot, bag.y, from_others, smoother.one_minus_h)
        self.buckets = fill_buckets(self.examples, smoother.leverage, bag.mondrian)

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        y, signs = self.bag.y, _signs(self.bag).T
        for join in self.fit.joins(X):
            moved = self.examples.from_others + join.pull * (join.gain + signs - join.predictions[y])
            yield -np.column_stack([moved / join.one_minus_h, join.predictions])

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterator[Floats]]:
        signs, from_others = _signs(self.bag), self.fit.from_others()

        def by_label(join: Join) -> Iterator[Floats]:
            for targets in 2 * np.eye(self.bag.n_classes) - 1:
                moved = from_others + join.pull[:, None] * (join.gain[:, None] * signs + (targets - join.predictions))
                yield np.vstack([moved / join.one_minus_h[:, None], join.predictions])

        return map(by_label, self.fit.joins(X))

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        tally = blank_tally(len(X), self.bag.n_classes)

        def count(rows: slice) -> None:
            probe = self.fit.probe(X[rows])
            tally.scores[rows] = -probe.predictions
            part = Tally(tally.scores[rows], tally.above[rows], tally.at_least[rows])
            count_scores(self.examples, self.buckets, probe, *self.tolerance.band(part.scores), part)

        map_threads(count, self.fit.blocks(len(X), n_jobs), n_jobs)
        return tally

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(self.measure, bag, self.measure._updated(self.fit.smoother, bag.X, kept, n_jobs))


class _FullSoftmaxMachines(_FullMachines):
    """Every class's output enters a score, so the buckets' bound on one output settles nothing."""

    tally = ClassificationModel.tally

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        rivals = _rivals(self.bag)

        def score(by_label: Iterator[Floats]) -> Floats:
            return np.array([_leads(each, np.append(self.bag.y, y), rivals[y]) for y, each in enumerate(by_label)])

        return stream_threads(score, self.predictions(X, n_jobs), n_jobs)
