"""The least-squares support vector machine measure."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats
from exactcp._checks import check_flag
from exactcp._conformal.bag import Bag, Joined, without
from exactcp._conformal.models import Scorer
from exactcp._conformal.softmax import SHARPNESS
from exactcp._conformal.standard import StandardClassification
from exactcp._conformal.ties import Tolerance
from exactcp._ridge.classification import FullMachines, FullSoftmaxMachines, Machines, SoftmaxMachines, leads, signs_of
from exactcp.measures._base import ClassificationMeasure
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
        points, point = self._points(X, x)
        return self._score(Bag(points, np.asarray(y)), point, label)

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        weights = self._weights(bag.X, x)
        if not self.softmax:
            return -float(weights @ np.where(bag.y == label, 1.0, -1.0))
        members = [bag.y == label, *(bag.y == other for other in np.unique(bag.y[bag.y != label]))]
        outputs = np.where(members, 1.0, -1.0) @ weights
        return float(leads(outputs[None], np.zeros(1, dtype=int), np.ones(len(members), dtype=bool))[0])

    def _standard(self, bag: Bag, n_jobs: int) -> "_RefittedMachines":
        return _RefittedMachines(self, bag)

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return (SoftmaxMachines if self.softmax else Machines)(bag, self._smoother(bag.X, n_jobs).fit(signs_of(bag)))

    def _optimized(self, bag: Bag, n_jobs: int) -> FullMachines:
        kind = FullSoftmaxMachines if self.softmax else FullMachines
        return kind(bag, self._smoother(bag.X, n_jobs), self._widened, self._updated)


class _RefittedMachines(StandardClassification):
    def __init__(self, measure: LSSVM, bag: Bag) -> None:
        rounding = measure._rounding_of_weights(bag.X, signs_of(bag))
        super().__init__(bag, measure._score, measure._widened(bag, rounding))
        self.measure = measure

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[list[Floats]]:
        return self.under_each_label(self._predictions, [(x,) for x in X], n_jobs)

    def _predictions(self, label: int, x: Floats) -> Floats:
        bag, places = Joined(self.bag, x).under(label)
        signs = signs_of(bag)
        return np.array([self.measure._weights(without(bag.X, i), bag.X[i]) @ without(signs, i) for i in places])
