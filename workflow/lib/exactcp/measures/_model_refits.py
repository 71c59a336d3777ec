"""What the measures of a user's own models share: fitting those as a function of a bag, many times over."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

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
from exactcp.measures._model_keys import Keys, canonical_order, row_keys


class JoinedRows(NamedTuple):
    """The rows of a bag and, last, a test row."""

    X: Any
    keys: Keys


class ModelMeasure(Measure):
    _reads = "anything"
    _tie_remedy = "Use a model that does not reproduce its training labels, or an inductive estimator."

    @property
    def _models(self) -> dict[str, Any]:
        """The user's models, by the names of their parameters. None stands for the default."""
        raise NotImplementedError

    def _default_model(self, name: str, n: int) -> Any:
        raise NotImplementedError

    @property
    def _is_frozen(self) -> bool:
        return all(isinstance(model, FrozenEstimator) for model in self._models.values())

    def _check_models(self, kind: str) -> None:
        for name, model in self._models.items():
            is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
            if model is not None and not (is_estimator and model.__sklearn_tags__().estimator_type == kind):
                raise ValueError(
                    f"{name} must be a scikit-learn {kind}, or a Pipeline that ends in one; got {model!r}."
                )
            if isinstance(model, FrozenEstimator):
                message = "A FrozenEstimator must hold a fitted model, but this %(name)s is not."
                check_is_fitted(model.estimator, msg=message)

    def _fitted_model(self, parameter: str, X: Any, y: np.ndarray, bag: Bag) -> Any:
        """Return a frozen or a stored model, or else a fitted copy in which every seed that was left open is set."""
        if bag.taught and parameter in bag.taught:
            return bag.taught[parameter]
        if isinstance(model := self._models[parameter], FrozenEstimator):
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
        """A user's model may not fit alike twice. A frozen one is among the settings, and a default needs no pickle."""
        return {
            name: fitted[name] for name, given in self._models.items() if not isinstance(given, FrozenEstimator | None)
        }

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


def joined_with_each(bag_rows: Any, bag_keys: Keys, X: Any) -> Iterator[JoinedRows]:
    for row in range(count_rows(X)):
        rows = join_rows(bag_rows, take_rows(X, np.array([row])))
        # Keyed after joining, in the form in which the model will see it.
        yield JoinedRows(rows, np.append(bag_keys, row_keys(take_rows(rows, np.array([len(bag_keys)])))))


def run_refits(
    refit: Callable[..., Floats], tasks: Iterable[tuple[Any, ...]], total: int, n_jobs: int
) -> Iterator[Floats]:
    """Yield `refit(*task)` in order. Fits are mostly Python, so they go to processes. A terminal shows the progress."""
    results = Parallel(n_jobs, return_as="generator", max_nbytes=None)(delayed(refit)(*task) for task in tasks)
    yield from progress("Refitting", "fit", total, results)


def as_row(x: Any, X: Any) -> Any:
    """Return one example's features as a batch of one row that can join X."""
    return own_rows(x if np.ndim(x) == len(X.shape) else [x])
