"""What all estimators share: settings, checked input, and a fitted state that is swapped whole."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from threading import RLock
from typing import Any, ClassVar, Self, cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from exactcp._checks import TableWarning, check_flag, warn
from exactcp._conformal.bag import Bag
from exactcp._estimators.clusters import in_random_order
from exactcp._estimators.copies import COPIES
from exactcp._estimators.fitting import EncodedAsFitted, to_points
from exactcp._estimators.labels import group_numbers, read_column, read_groups, read_weights, read_without_gaps
from exactcp._estimators.query import Query
from exactcp._estimators.state import About, Examples, Settings, State
from exactcp._frames.columns import Columns, Reads
from exactcp._frames.rows import count_rows
from exactcp._jit.threads import count_threads, one_blas_thread
from exactcp.measures._base import Encoder, Measure

# Kept beside the estimators and not in them, since a lock can be neither copied nor pickled.
_WRITERS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


@contextmanager
def taking_turns(owner: object) -> Iterator[None]:
    """Let writers take turns. Each ends by assigning the owner's state, so one that fails has changed nothing."""
    with _WRITERS.setdefault(owner, RLock()), one_blas_thread():
        yield


class ConformalEstimator(BaseEstimator):
    _default_measure: ClassVar[type[Measure]]
    # Unless they are requested, groups that a router passes on are for its splitter alone.
    __metadata_request__fit: ClassVar = {"groups": False}
    __metadata_request__predict: ClassVar = {"groups": False}

    measure: Any
    n_jobs: int | None
    random_state: Any
    encode: bool
    _state: State

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those of the measure, such as ``measure__k``, also reach the default measure."""
        if params.get("measure", self.measure) is None and any(name.startswith("measure__") for name in params):
            if not self._default_measure().get_params():
                raise ValueError(
                    f"The default measure, {self._default_measure()}, has no settings. Name another measure."
                )
            params = {"encode": self._encodes, **params, "measure": self._default_measure()}
        return super().set_params(**params)

    @property
    def _measure(self) -> Any:
        return self._default_measure() if self.measure is None else self.measure

    @property
    def _encodes(self) -> bool:
        """The default measure always takes a raw table."""
        return self.encode or (self.measure is None and self._default_measure._reads != "table")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        reads = _reads(self._measure, self._encodes)
        tags.input_tags.allow_nan = tags.input_tags.string = reads != "numbers"
        tags.input_tags.sparse = reads == "anything"
        return tags

    @property
    def measure_(self) -> Any:
        return self._fitted().settings.measure

    @property
    def n_features_in_(self) -> int:
        return _known(self._fitted().columns.count, "n_features_in_")

    @property
    def feature_names_in_(self) -> np.ndarray:
        return _known(self._fitted().columns.names, "feature_names_in_")

    @property
    def candidates_(self) -> pd.DataFrame:
        """For `Auto` and `AutoResidual`, each candidate's left-out error, the chosen one first."""
        state = self._fitted()
        with one_blas_thread():
            return _known(getattr(state.fitted_measure or state.model, "candidates", None), "candidates_").copy()

    @property
    def effective_size_(self) -> float:
        """How many equal examples the ranked ones are worth, which is (Σ w)² / Σ w²."""
        weights = _known(self._fitted().strata, "effective_size_").weights.astype(float)
        return float(weights.sum() ** 2 / max(weights @ weights, 1))

    def _fitted(self) -> State:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self._state

    @property
    def _threads(self) -> int:
        return count_threads(self.n_jobs)

    def _writing(self) -> AbstractContextManager[None]:
        return taking_turns(self)

    @contextmanager
    def _asking(
        self, X: Any, groups: Any, weights: Any = None, promises: bool = True, in_stream: bool = False
    ) -> Iterator[Query]:
        """An answer that `promises` nothing needs neither groups nor weights. A stream's promise holds for any ids."""
        state = self._fitted()
        if state.model is None:
            raise NotFittedError("With calibration_size=None, call calibrate(X, y) before predicting.")
        if groups is None and state.strata.groups is not None and promises:
            raise ValueError("The examples have groups, so pass groups for the rows to predict too.")
        known = (state.calibration or state.examples).weights
        if weights is None and known is not None:
            if promises:
                raise ValueError("The examples have weights, so pass weights for the rows to predict too.")
            weights = known.mean()
        elif weights is not None and known is None:
            raise ValueError("weights is given, but the examples have none. Pass weights to fit or calibrate too.")
        with one_blas_thread():
            columns, rows = state.columns.read(X, type(self).__name__, warn_of_new=True)
            known_ids = state.known_ids if promises and not in_stream else None
            state = self._with_columns(state, columns)
            if known_ids is not None:
                _warn_of_new_ids(state, rows, *known_ids)
            names = None if groups is None else read_groups(groups, count_rows(rows))
            weights = None if weights is None else read_weights(weights, count_rows(rows))
            yield Query(state, rows, None if names is None else group_numbers(names), self._threads, names, weights)

    def _with_columns(self, state: State, columns: Columns) -> State:
        """Return the state that takes rows which `columns` has read. They may show an empty column's kind."""
        raise NotImplementedError

    def _settings(self) -> Settings:
        measure, task = self._measure, self._default_measure.task
        if not isinstance(measure, Measure) or measure.task != task:
            wrapper = "Model" if task == "classification" else "ModelResidual"
            advice = f" Wrap a model of your own in exactcp.measures.{wrapper}." * hasattr(measure, "fit")
            raise ValueError(
                f"measure must be a {task} measure, such as {self._default_measure()}; got {measure!r}.{advice}"
            )
        measure = clone(measure)
        measure._check()
        count_threads(self.n_jobs)
        for flag in ("mondrian", "smoothed", "encode"):
            check_flag(flag, getattr(self, flag, False))
        copies = getattr(self, "copies", "auto")
        if not isinstance(copies, str) or copies not in COPIES:
            raise ValueError(f"copies must be 'auto', 'keep' or 'drop'; got {copies!r}.")
        if copies == "drop" and _reads(measure, self._encodes) == "anything":
            raise ValueError(f"{type(measure).__name__} needs encode=True for copies='drop', or drop them yourself.")
        return Settings(
            measure,
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            algorithm=getattr(self, "algorithm", "optimized"),
            mondrian=bool(getattr(self, "mondrian", False)),
            # A measure that reads raw tables needs no encoding.
            encode=bool(self._encodes) and measure._reads != "table",
            copies=copies,
        )

    def _first_examples(self, settings: Settings, X: Any, y: Any, about: About) -> tuple[Columns, Examples]:
        columns, rows = Columns.of(X, _reads(settings.measure, settings.encode), type(self).__name__)
        return replace(columns, target_is_time=self._is_time(y)), self._examples(rows, y, about)

    def _more_examples(self, columns: Columns, X: Any, y: Any, about: About) -> tuple[Columns, Examples]:
        columns, rows = columns.read(X, type(self).__name__)
        self._check_target_kind(columns, y)
        return columns, self._examples(rows, y, about)

    def _is_time(self, y: Any) -> bool:
        return False

    def _check_target_kind(self, columns: Columns, y: Any) -> None:
        if not columns.target_is_time and self._is_time(y):
            raise ValueError("y held numbers in fit, but now has times. Pass numbers in the unit that fit had.")

    def _examples(self, rows: Any, y: Any, about: About) -> Examples:
        n, (groups, weights, clusters) = count_rows(rows), about
        return Examples(
            rows,
            self._read_targets(y, n),
            None if groups is None else group_numbers(read_groups(groups, n)),
            None if weights is None else read_weights(weights, n),
            None if clusters is None else group_numbers(read_without_gaps(clusters, n, "clusters")),
        )

    def _column(self, y: ArrayLike | None, n_rows: int) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        column = read_column(y)
        if len(column) != n_rows:
            raise ValueError(f"X and y have inconsistent numbers of samples: X has {n_rows} rows and y {len(column)}.")
        return column

    def _bag(self, settings: Settings, columns: Columns, examples: Examples, declared: Any = None) -> Bag:
        X = columns.standard(examples.X)
        bag = Bag(X, examples.y, 0, settings.seed, None, columns.names, columns.categorical)
        return self._with_outcomes(bag, settings, declared)

    def _uncalibrated(self, settings: Settings, columns: Columns, examples: Examples, declared: Any) -> State:
        """Fit the measure's inductive form on these examples. `declared` holds labels that they may lack."""
        columns = columns.with_categories_of(examples.X)
        bag = self._bag(settings, columns, examples, declared)
        if examples.clusters is not None and len(np.unique(examples.clusters)) > 1:
            bag = bag._replace(clusters=in_random_order(examples.clusters, settings.seed))
        encoder, bag = (EncodedAsFitted.of if settings.encode else to_points)(settings.measure, bag)
        fitted = settings.measure._inductive(bag, self._threads)
        return State(settings, columns, examples, cast(Encoder, encoder), bag, fitted_measure=fitted)

    def _advise(self, state: State, n_copies: int) -> None:
        """`n_copies` rows were left out as copies."""
        if advice := state.settings.measure._advice(state.bag):
            warn(advice)
        # Where the features fix the target, the answers are right under both readings of the copies.
        if n_copies and state.settings.copies == "auto" and state.seen and state.seen.twin_weight is None:
            warn(
                f"{n_copies:,} rows are copies of others, beyond chance, and are left out as the work of a join. If "
                "they are independent rows that happen to be equal, pass copies='keep'.",
                TableWarning,
            )

    def _read_targets(self, y: ArrayLike | None, n_rows: int) -> np.ndarray:
        """Return y checked, as an array of the estimator's own."""
        raise NotImplementedError

    def _with_outcomes(self, bag: Bag, settings: Settings, declared: Any) -> Bag:
        """Turn the user's labels or targets in a bag into those that a measure sees."""
        raise NotImplementedError

    def _check_compared(self, settings: Settings, bag: Bag) -> None:
        """Raise ValueError where the measure cannot rank a test row among these examples."""


def _warn_of_new_ids(state: State, rows: Any, place: int, known: np.ndarray) -> None:
    cells = state.cells(rows, place)
    if n_new := int((~cells.isin(known) & cells.notna()).sum()):
        name = state.columns.names[place]
        warn(
            f"The examples share values of {name!r}, and {n_new:,} of these {len(cells):,} rows have a new one. Such "
            "rows may be covered far less often than the level. For them, fit without that column, and pass it as "
            "`clusters`.",
            TableWarning,
        )


def _reads(measure: Any, encode: bool) -> Reads:
    return "table" if encode else getattr(measure, "_reads", "numbers")


def _known(value: Any, name: str) -> Any:
    if value is None:
        raise AttributeError(f"This estimator has no {name}, given its measure and the rows that it was fitted on.")
    return value
