"""What all estimators share: the measure, threads, checked input and all-or-nothing fitting."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from exactcp._arrays import Floats
from exactcp._checks import check_flag, check_magnitude
from exactcp._conformal.bag import Bag
from exactcp._conformal.levels import exact_significance, examples_needed
from exactcp._jit.threads import one_blas_thread
from exactcp.measures._base import Encoder, Measure

Levels = float | ArrayLike


class ConformalEstimator(BaseEstimator):
    _default_measure: ClassVar[type[Measure]]

    measure: Any
    n_jobs: int | None
    random_state: Any
    measure_: Any
    _encode: Encoder
    _model: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the measure, such as ``measure__k``, also reach the default measure."""
        if params.get("measure", self.measure) is None and any(name.startswith("measure__") for name in params):
            params["measure"] = self._default_measure()
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encode")

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo a fit or an update that fails. Models are never changed in place, so a shallow copy is enough."""
        before = self.__dict__.copy()
        try:
            with one_blas_thread():
                yield
        except BaseException:
            self.__dict__ = before
            raise

    def _take_settings(self) -> None:
        measure = self._default_measure() if self.measure is None else self.measure
        task = self._default_measure.task
        if not isinstance(measure, Measure) or measure.task != task:
            raise ValueError(f"measure must be a {task} measure, such as {self._default_measure()}; got {measure!r}.")
        self.measure_ = clone(measure)
        self.measure_._check()
        for flag in ("mondrian", "smoothed"):
            check_flag(flag, getattr(self, flag, False))
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))

    @property
    def _threads(self) -> int:
        if self.n_jobs is None:
            return 1
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be None, a number of threads or -1 for all cores; got {self.n_jobs!r}.")
        return effective_n_jobs(self.n_jobs)

    def _rows(self, X: ArrayLike, reset: bool = False, copy: bool = False) -> Floats:
        """Return X as a float64 array. Compiled loops want it C-ordered and writeable, but never write to it."""
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and len(X) > 0
        # scikit-learn's checks take longer than the prediction of a row, and pass such an array anyway.
        if reset or not is_plain or X.shape[1] != self.n_features_in_ or hasattr(self, "feature_names_in_"):  # type: ignore[union-attr]
            self._check_column_order(X, reset)
            checked = validate_data(self, X, reset=reset, dtype=np.float64, ensure_min_samples=0)
        else:
            checked = X
        if len(checked) == 0:
            raise ValueError("X has no rows.")
        check_magnitude("X", checked)
        return np.array(checked, order="C") if copy else np.require(checked, requirements=["C", "W", "A"])

    def _check_column_order(self, X: Any, reset: bool) -> None:
        given, fitted = list(getattr(X, "columns", ())), list(getattr(self, "feature_names_in_", ()))
        if not reset and given != fitted and set(given) == set(fitted) and len(given) == len(fitted):
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                "Feature names must be in the same order as they were in fit.\n"
                f"Expected {fitted}, got {given}."
            )

    def _column(self, y: ArrayLike | None, n_rows: int) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        column = column_or_1d(y, warn=True)
        if len(column) != n_rows:
            raise ValueError(f"X and y have inconsistent numbers of samples: X has {n_rows} rows and y {len(column)}.")
        return column

    def _points(self, X: ArrayLike) -> Floats:
        """Return rows to predict, as the measure sees them."""
        self._check_ready()
        return self._encode(self._rows(X))

    def _check_ready(self) -> None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _encoded(self, X: Floats) -> Floats:
        """Fit the measure's encoder on the training rows, and return them encoded."""
        self.measure_._check_size(len(X), 1)
        self._encode = self.measure_._encoder(X)
        points = self._encode(X)
        self.measure_._check_size(*points.shape)
        return points

    def _read_targets(self, y: ArrayLike | None, n_rows: int) -> np.ndarray:
        """Return y checked, as an array of the estimator's own."""
        raise NotImplementedError

    def _make_bag(self, points: Floats, y: np.ndarray) -> Bag:
        """Return the bag of these examples, and note what follows from it, such as the classes."""
        raise NotImplementedError


def read_levels(confidence_level: Levels, n_scores: int, outcome: str, examples: str = "examples") -> list[float]:
    """Return one level or several as a list, and warn of any that `n_scores` scores are too few for."""
    levels: list[Any] = list(confidence_level) if np.ndim(confidence_level) == 1 else [confidence_level]  # type: ignore[arg-type]
    if not levels:
        raise ValueError("confidence_level must hold at least one level.")
    for level in levels:
        exact_significance(level)
    needed = examples_needed(max(levels))
    if n_scores < needed:
        warnings.warn(
            f"confidence_level={max(levels)} needs at least {needed} {examples}, but there are {n_scores}, "
            f"so {outcome}.",
            stacklevel=4,
        )
    return levels


def by_level(results: list[Any], confidence_level: Levels) -> Any:
    """Return the result of the one level, or those of several along a last axis."""
    return np.stack(results, axis=-1) if np.ndim(confidence_level) else results[0]
