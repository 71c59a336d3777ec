"""What the measures of a user's own models share: fitting those as a function of a bag, many times over."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._frames.rows import count_rows, join_rows, own_rows, take_rows
from exactcp._jit.threads import one_blas_thread
from exactcp._progress import progress
from exactcp.measures._base import Measure
from exactcp.measures._model_foreign import Foreign, is_fixed, is_foreign, method_of, unfrozen
from exactcp.measures._model_keys import Keys, canonical_order, row_keys


class JoinedRows(NamedTuple):
    """The rows of a bag and, last, a test row."""

    X: Any
    keys: Keys


class ModelMeasure(Measure):
    _kind: ClassVar[str]  # of its models, in scikit-learn's word
    _reads = "anything"

    @property
    def _models(self) -> dict[str, Any]:
        """The user's models, by the names of their parameters. None stands for the default."""
        raise NotImplementedError

    def _default_model(self, name: str, n: int) -> Any:
        raise NotImplementedError

    @property
    def _tie_remedy(self) -> str:  # type: ignore[override]
        has_labels = self._kind == "classifier"
        if self._is_frozen:
            return "Use a model that gives probabilities." if has_labels else "Check that the model predicts them."
        outcomes = "labels" if has_labels else "targets"
        return f"Use a model that does not reproduce its training {outcomes}, or an inductive estimator."

    def __sklearn_clone__(self) -> Self:
        """Share the foreign models, which scikit-learn would copy. A copy may fail, or predict otherwise."""
        foreign = {name: model for name, model in self._models.items() if is_foreign(model)}
        others = copy(self)
        for name in foreign:
            setattr(others, name, None)
        cloned = Measure.__sklearn_clone__(others)
        for name, model in foreign.items():
            setattr(cloned, name, model)
        return cloned

    @property
    def _is_frozen(self) -> bool:
        """Whether nothing is left to fit."""
        return all(map(is_fixed, self._models.values()))

    @property
    def _has_foreign_model(self) -> bool:
        return any(map(is_foreign, self._models.values()))

    def _check_models(self) -> None:
        for name, given in self._models.items():
            if given is not None and not _is_of_kind(unfrozen(given), self._kind):
                raise ValueError(
                    f"{name} must be a scikit-learn {self._kind}, a Pipeline that ends in one, "
                    f"any other fitted object that can predict, or a function of the rows; got {given!r}."
                )
            if isinstance(given, FrozenEstimator) and not is_foreign(given):
                message = "A FrozenEstimator must hold a fitted model, but this %(name)s is not."
                check_is_fitted(given.estimator, msg=message)

    def _fitted_model(self, parameter: str, X: Any, y: np.ndarray, bag: Bag) -> Any:
        """Return a fixed or a stored model, or else a fitted copy in which every seed that was left open is set."""
        if bag.taught and parameter in bag.taught:
            return bag.taught[parameter]
        model = self._models[parameter]
        if is_foreign(model):
            return Foreign(unfrozen(model), method_of(unfrozen(model), self._kind))
        if isinstance(model, FrozenEstimator):
            return model
        model = self._default_model(parameter, len(y)) if model is None else clone(model)
        seeds = np.random.default_rng(bag.seed)
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{name: int(seeds.integers(2**31 - 1))})
            elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
                value.random_state = int(seeds.integers(2**31 - 1))
        return model.fit(X, y)

    def _fitted(self, X: Any, y: np.ndarray, bag: Bag) -> dict[str, Any]:
        return {name: self._fitted_model(name, X, y, bag) for name in self._models}

    def _worth_storing(self, fitted: dict[str, Any]) -> dict[str, Any]:
        """A user's model may not fit alike twice. A fixed one is among the settings, and a default needs no pickle."""
        return {name: fitted[name] for name, given in self._models.items() if given is not None and not is_fixed(given)}

    def _outputs(self, models: dict[str, Any], X: Any, bag: Bag) -> Floats:
        """Return what the fitted models say of each row."""
        raise NotImplementedError

    def _refit(self, joined: JoinedRows, y: np.ndarray, outcomes: Keys, bag: Bag) -> Floats:
        """Fit on all joined rows with these labels or targets, and return the outputs for each of those rows."""
        order = canonical_order(joined.keys, outcomes, bag.seed)
        # Equal rows share one prediction, since a matrix product may round them differently.
        _, first, copies = np.unique(joined.keys, return_index=True, return_inverse=True)
        with one_blas_thread():
            models = self._fitted(take_rows(joined.X, order), y[order], bag)
            return self._outputs(models, take_rows(joined.X, first), bag)[copies]

    def _refits(self, tasks: Iterable[tuple[Any, ...]], total: int, n_jobs: int) -> Iterator[Floats]:
        """Yield `_refit(*task)` in order. A terminal shows the progress."""
        # Fits are mostly Python, so they go to processes. A foreign model may not survive the way there.
        parallel = Parallel(1 if self._has_foreign_model else n_jobs, return_as="generator", max_nbytes=None)
        yield from progress("Refitting", "fit", total, parallel(delayed(self._refit)(*task) for task in tasks))


def _is_of_kind(model: Any, kind: str) -> bool:
    if isinstance(model, type):
        return False
    if is_foreign(model):
        return method_of(model, kind) is not None
    return model.__sklearn_tags__().estimator_type == kind


def joined_with_each(bag_rows: Any, bag_keys: Keys, X: Any) -> Iterator[JoinedRows]:
    for row in range(count_rows(X)):
        rows = join_rows(bag_rows, take_rows(X, np.array([row])))
        # Keyed after joining, in the form in which the model will see it.
        yield JoinedRows(rows, np.append(bag_keys, row_keys(take_rows(rows, np.array([len(bag_keys)])))))


def as_row(x: Any, X: Any) -> Any:
    """Return one example's features as a batch of one row that can join X."""
    return own_rows(x if np.ndim(x) == len(X.shape) else [x])
