"""What all estimators share: their parameters, checked, and the fitted object that they hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from exactcp._checks import TableWarning, check_flag, warn
from exactcp._estimators.copies import COPIES
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.holding import Holder, held_by
from exactcp._estimators.query import Query
from exactcp._estimators.settings import Settings, how_rows_are_read
from exactcp._estimators.tasks import Task
from exactcp._jit.threads import count_threads, one_blas_thread
from exactcp.measures._base import Measure


class ConformalEstimator(Holder):
    _task: ClassVar[type[Task]]
    _default_measure: ClassVar[type[Measure]]
    # Unless they are requested, groups that a router passes on are for its splitter alone.
    __metadata_request__fit: ClassVar = {"groups": False}
    __metadata_request__predict: ClassVar = {"groups": False}

    measure: Any
    n_jobs: int | None
    random_state: Any
    encode: bool

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the measure, such as ``measure__k``, also reach the default measure."""
        if params.get("measure", self.measure) is None and any(name.startswith("measure__") for name in params):
            if not self._default_measure().get_params():
                raise ValueError(
                    f"The default measure, {self._default_measure()}, has no settings. Name another measure."
                )
            params = {"encode": self._encodes, **params, "measure": self._default_measure()}
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        reads = how_rows_are_read(measure_of(self), self._encodes)
        tags.input_tags.allow_nan = reads != "numbers"
        tags.input_tags.string = reads != "numbers"
        tags.input_tags.sparse = reads == "anything"
        return tags

    @property
    def measure_(self) -> Any:
        return fitted_of(self).settings.measure

    @property
    def n_features_in_(self) -> int:
        return _known(fitted_of(self).columns.count, "n_features_in_")

    @property
    def feature_names_in_(self) -> np.ndarray:
        return _known(fitted_of(self).columns.names, "feature_names_in_")

    @property
    def candidates_(self) -> pd.DataFrame:
        """For `Auto` and `AutoResidual`, each candidate's left-out error, the chosen one first."""
        with one_blas_thread():
            return _known(fitted_of(self).candidates, "candidates_").copy()

    @property
    def effective_size_(self) -> float:
        """How many equal examples the ranked ones are worth, which is (Σ w)² / Σ w²."""
        weights = _known(fitted_of(self).strata, "effective_size_").weights.astype(float)
        return float(weights.sum() ** 2 / max(weights @ weights, 1))

    @property
    def _encodes(self) -> bool:
        """The default measure always takes a raw table."""
        return self.encode or (self.measure is None and self._default_measure._reads != "table")

    @property
    def _threads(self) -> int:
        return count_threads(self.n_jobs)

    @contextmanager
    def _asking(self, X: Any, groups: Any, weights: Any, promises: bool = True) -> Iterator[Query]:
        fitted = fitted_of(self)
        with one_blas_thread():
            yield fitted.ask(X, groups, weights, self._threads, promises)

    def _settings(self) -> Settings:
        measure = self._checked_measure()
        count_threads(self.n_jobs)
        for flag in ("mondrian", "smoothed", "encode"):
            check_flag(flag, getattr(self, flag, False))
        copies = getattr(self, "copies", "auto")
        if not isinstance(copies, str) or copies not in COPIES:
            raise ValueError(f"copies must be 'auto', 'keep' or 'drop'; got {copies!r}.")
        if copies == "drop" and how_rows_are_read(measure, self._encodes) == "anything":
            raise ValueError(f"{type(measure).__name__} needs encode=True for copies='drop', or drop them yourself.")
        if self._encodes and getattr(measure, "_has_foreign_model", False):
            raise ValueError("A fitted model needs the rows as it has learnt them, so leave out encode=True.")
        return Settings(
            task_of(self),
            measure,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            algorithm=getattr(self, "algorithm", "optimized"),
            mondrian=bool(getattr(self, "mondrian", False)),
            # A measure that reads raw tables needs no encoding.
            encode=bool(self._encodes) and measure._reads != "table",
            copies=copies,
        )

    def _checked_measure(self) -> Measure:
        measure = measure_of(self)
        task = self._default_measure.task
        if not isinstance(measure, Measure) or measure.task != task:
            message = f"measure must be a {task} measure, such as {self._default_measure()}; got {measure!r}."
            if any(hasattr(measure, method) for method in ("fit", "predict", "predict_proba")):
                wrapper = "Model" if task == "classification" else "ModelResidual"
                message += f" Wrap a model of your own in exactcp.measures.{wrapper}."
            raise ValueError(message)
        measure = clone(measure)
        measure._check()
        return measure


def fitted_of(estimator: Holder) -> Any:
    """Return the `FullFit` or the `SplitFit` of an estimator, or the fit of a forecaster."""
    fitted = held_by(estimator)
    if fitted is None:
        raise NotFittedError(f"This {type(estimator).__name__} instance is not fitted yet. Call 'fit' first.")
    return fitted


def measure_of(estimator: ConformalEstimator) -> Any:
    """Return the measure that a fit would use now."""
    return estimator._default_measure() if estimator.measure is None else estimator.measure


def task_of(estimator: ConformalEstimator) -> Task:
    return estimator._task(owner=type(estimator).__name__)


def advise_on(fitted: Fitted) -> None:
    """Warn of what a user should know of a new fit."""
    advice = fitted.settings.measure._advice(fitted.bag)
    if advice:
        warn(advice)
    n_copies = fitted.draw.n_copies
    # Where the features fix the target, the answers are right under both readings of the copies.
    if n_copies and fitted.settings.copies == "auto" and fitted.seen and fitted.seen.twin_weight is None:
        warn(
            f"{n_copies:,} rows are copies of others, beyond chance, and are left out as the work of a join. "
            "If they are independent rows that happen to be equal, pass copies='keep'.",
            TableWarning,
        )


def _known(value: Any, name: str) -> Any:
    if value is None:
        raise AttributeError(f"This estimator has no {name}, given its measure and the rows that it was fitted on.")
    return value
