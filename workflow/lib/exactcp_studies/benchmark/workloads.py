"""The measures and synthetic data that the benchmark runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, log2
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.datasets import make_classification, make_regression
from sklearn.preprocessing import normalize

from exactcp.measures import (
    KDE,
    KNN,
    LSSVM,
    Auto,
    AutoResidual,
    Bootstrap,
    Forest,
    ForestResidual,
    KNNResidual,
    Model,
    ModelResidual,
    RidgeResidual,
    SimplifiedKNN,
)
from exactcp_studies.datasets import Dataset
from exactcp_studies.measures import build_estimator

# Fixed, not taken from the config: the baselines are for these settings.
MEASURES = {
    "knn": KNN(),
    "simplified_knn": SimplifiedKNN(),
    "kde": KDE(),
    "lssvm": LSSVM(),
    "knn_regression": KNNResidual(),
    "ridge_regression": RidgeResidual(),
    "random_forest": Bootstrap(),
    "forest": Forest(n_estimators=100),
    "forest_residual": ForestResidual(n_estimators=100),
    "auto": Auto(),
    "auto_residual": AutoResidual(),
    "model": Model(),
    "model_residual": ModelResidual(),
}
_WARM_UP_EXAMPLES = 2000


def _in_groups(X: NDArray[np.float64], count: int, rng: Generator) -> NDArray[np.float64]:
    return X[rng.integers(count, size=len(X))]


# Each turns ordinary rows into rows that are hard on a shortcut.
DISTORTIONS: dict[str, Callable[[NDArray[np.float64], Generator], NDArray[np.float64]]] = {
    "ordinary": lambda X, rng: X,
    "tight clusters far apart": lambda X, rng: 1e6 * _in_groups(X, 7, rng) + 1e-2 * X,
    "offset of 1e9": lambda X, rng: X + 1e9,
    "heavy tails": lambda X, rng: X / np.abs(rng.normal(size=X.shape)),
    "nine distinct rows": lambda X, rng: _in_groups(X, 9, rng),
}


@dataclass(frozen=True)
class Workload:
    """A measure, by its name in `MEASURES`, and the shape of its data."""

    measure: str
    examples: int
    features: int
    test_rows: int
    seed: int
    classes: int = 2
    distortion: str = "ordinary"
    threads: int = 1

    def data(self) -> Dataset:
        task, n = MEASURES[self.measure].task, self.examples
        shape = {"n_samples": n + self.test_rows, "n_features": self.features, "random_state": self.seed}
        if task == "regression":
            X, y = make_regression(**shape)
        else:
            # scikit-learn's defaults where they fit: two clusters a class, each at a corner of a hypercube.
            informative = ceil(log2(2 * self.classes))
            redundant = min(2, self.features - informative)
            X, y = make_classification(
                **shape, n_classes=self.classes, n_informative=informative, n_redundant=redundant
            )
        X = DISTORTIONS[self.distortion](X, np.random.default_rng(self.seed))
        return Dataset(X[:n], y[:n], X[n:], y[n:], task)

    def estimator(self, variant: str = "optimized") -> Any:
        return build_estimator(MEASURES[self.measure], variant, n_jobs=self.threads, random_state=self.seed)

    def warm_up(self, data: Dataset | None = None) -> None:
        """Load the compiled code, on just enough of the data to need all of it."""
        data = data or replace(self, examples=min(self.examples, _WARM_UP_EXAMPLES)).data()
        model = self.estimator().fit(data.X_train[:_WARM_UP_EXAMPLES], data.y_train[:_WARM_UP_EXAMPLES])
        predict(model, data.X_test[:200])


def clusters(load: Workload) -> Dataset:
    """Classes of equal size, each a standard normal cloud about a centre of its own."""
    rng, n = np.random.default_rng(load.seed), load.examples
    y = np.arange(n + load.test_rows) % load.classes
    X = 0.4 * rng.normal(size=(load.classes, load.features))[y] + rng.normal(size=(len(y), load.features))
    return Dataset(X[:n], y[:n], X[n:], y[n:], "classification")


def embeddings(load: Workload) -> Dataset:
    """Clusters with rows of unit length, as a text or image encoder gives them."""
    data = clusters(load)
    return replace(data, X_train=normalize(data.X_train), X_test=normalize(data.X_test))


def predict(model: Any, X: NDArray[np.float64], **about: Any) -> NDArray[np.float64]:
    """The conformal prediction of either task."""
    return getattr(model, "predict_interval", model.predict_p)(X, **about)
