"""Inductive conformal regression."""

from typing import Any

from sklearn.utils import Tags

from exactcp._estimators.inductive import InductiveEstimator
from exactcp._estimators.regression import ConformalRegressor


class InductiveConformalRegressor(ConformalRegressor, InductiveEstimator):
    """Prediction intervals from inductive (split) conformal prediction.

    The measure is fitted on one part of the examples, and scores the other m. An interval holds the targets whose score
    is at most the ``⌈(1 − ε)(m + 1)⌉``-th smallest of those, and is infinite where that rank is past m. The default's
    score allows for each row's spread and for skewed noise, so its intervals vary in width and need not be even.

    Parameters
    ----------
    measure : measure, default=None
        A regression measure from `exactcp.measures`. None is ``AutoResidual()``.
    calibration_size, n_jobs, random_state, encode, copies
        As for `InductiveConformalClassifier`.
    target_transform, target_range
        As for `FullConformalRegressor`.

    Attributes
    ----------
    measure_ : measure
        A copy of the measure in use.
    n_calibration_ : int
        The number of calibration examples.

    Examples
    --------
    >>> from exactcp.measures import KNNResidual
    >>> model = InductiveConformalRegressor(KNNResidual(k=1), calibration_size=None).fit([[0]], [10])
    >>> model.calibrate([[0]] * 4, [11, 8, 13, 6]).predict_interval([[0]], confidence_level=0.6).round(6)
    array([[ 7., 13.]])
    """

    def __init__(
        self,
        measure: Any = None,
        calibration_size: float | int | None = 0.5,
        n_jobs: int | None = None,
        random_state: Any = None,
        encode: bool = False,
        target_transform: str | None = None,
        target_range: tuple[float | None, float | None] | None = None,
        copies: str = "auto",
    ) -> None:
        self.measure = measure
        self.calibration_size = calibration_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.encode = encode
        self.target_transform = target_transform
        self.target_range = target_range
        self.copies = copies

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Fitted on half of scikit-learn's 200 trial rows, k-NN explains less than half of their variance.
        tags.regressor_tags.poor_score = True
        return tags
