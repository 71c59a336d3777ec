"""Full conformal anomaly detection."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from exactcp._arrays import Floats, Ints
from exactcp._checks import check_false_discovery_rate, refusing_sample_weight
from exactcp._conformal.levels import significance
from exactcp._estimators.base import fitted_of
from exactcp._estimators.cautions import checked_levels
from exactcp._estimators.classification import label_p_values
from exactcp._estimators.examples import About
from exactcp._estimators.full import FullEstimator
from exactcp._estimators.settings import Settings
from exactcp._estimators.tasks import AnomalyDetection
from exactcp.measures import SimplifiedKNN


class ConformalAnomalyDetector(OutlierMixin, FullEstimator):
    """Flag rows unlike the training rows, with a guaranteed rate of false alarms.

    This is full conformal prediction with one class: ``p = (#{i : α_i ≥ α} + 1) / (n + 1)``, and a row is an
    anomaly where ``p ≤ ε``. A row exchangeable with the training rows is flagged with probability at most ε.
    It is meant for new rows: a training row meets its own copy, and so looks more normal than it is.

    Parameters
    ----------
    measure : measure, default=None
        `SimplifiedKNN` or `KDE`. None is ``SimplifiedKNN()`` with ``encode=True``, which takes a raw table.
    confidence_level : float, default=0.95
        1 − ε, for `predict` and `decision_function`.
    algorithm, smoothed, n_jobs, random_state, encode
        As for `FullConformalClassifier`.

    Attributes
    ----------
    measure_ : measure
        A copy of the measure in use.
    n_examples_ : int
        The number of training rows.
    offset_ : float
        The smallest p-value of a row that is not flagged.

    Examples
    --------
    >>> detector = ConformalAnomalyDetector().fit([[i] for i in range(99)])
    >>> detector.predict_p([[50], [500]]), detector.predict([[50], [500]])
    (array([1.  , 0.01]), array([ 1, -1]))
    """

    _task = AnomalyDetection
    _default_measure = SimplifiedKNN
    __metadata_request__decision_function: ClassVar = {"groups": False}

    def __init__(
        self,
        measure: Any = None,
        confidence_level: float = 0.95,
        algorithm: str = "optimized",
        smoothed: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        encode: bool = False,
    ) -> None:
        self.measure = measure
        self.confidence_level = confidence_level
        self.algorithm = algorithm
        self.smoothed = smoothed
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.encode = encode

    @refusing_sample_weight
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Learn normal rows, in place of any earlier ones. With `groups`, false alarms are bounded in each group."""
        return self._fit(X, None, About(groups, weights, clusters))

    @refusing_sample_weight
    def partial_fit(
        self,
        X: ArrayLike,
        y: None = None,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Add normal rows after the present ones. The results are then those of a fresh fit on all."""
        return self._learn(X, None, About(groups, weights, clusters))

    def fit_predict(
        self, X: ArrayLike, y: None = None, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Ints:
        """Fit on the rows, and predict them. Each meets its own copy, so fewer are flagged than of new rows."""
        return self.fit(X, groups=groups, weights=weights).predict(X, groups, weights=weights)

    @property
    def offset_(self) -> float:
        fitted_of(self)
        return float(np.nextafter(significance(self.confidence_level), 1))

    def predict_p(
        self,
        X: ArrayLike,
        tau: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Return each row's p-value. `tau`, one number in [0, 1] for each row, smooths it."""
        with self._asking(X, groups, weights) as query:
            return label_p_values(query, tau, self.smoothed)[:, 0]

    def score_samples(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return the p-values, under scikit-learn's name: the lower, the stranger."""
        return self.predict_p(X, groups=groups, weights=weights)

    def decision_function(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return the p-values less `offset_`, which is negative for anomalies."""
        return self.predict_p(X, groups=groups, weights=weights) - self.offset_

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> Ints:
        """Return -1 for anomalies and +1 for other rows."""
        with self._asking(X, groups, weights) as query:
            checked_levels(query, self.confidence_level)
            p = query.evaluate(query.taus(self.smoothed), only_p=True).p[:, 0]
        return np.where(p < self.offset_, -1, 1)

    def predict_batch(
        self,
        X: ArrayLike,
        false_discovery_rate: float = 0.1,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Ints:
        """Return -1 and +1 so that, on average, at most `false_discovery_rate` of the flagged rows are normal.

        This is the Benjamini–Yekutieli procedure, which holds however the p-values depend on each other.
        """
        check_false_discovery_rate(false_discovery_rate)
        adjusted = scipy.stats.false_discovery_control(self.predict_p(X, groups=groups, weights=weights), method="by")
        return np.where(adjusted <= false_discovery_rate, -1, 1)

    def _settings(self) -> Settings:
        settings = super()._settings()
        significance(self.confidence_level)
        if settings.measure._needs_two_classes:
            raise ValueError(f"measure must work with one class, as SimplifiedKNN and KDE do; got {self.measure!r}.")
        return settings
