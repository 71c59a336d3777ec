"""What each measure costs, and what the plain methods cost on the same data. All results are in seconds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

from exactcp._hooks import draw_sample
from exactcp_studies.benchmark.clock import seconds
from exactcp_studies.benchmark.workloads import MEASURES, Workload, predict
from exactcp_studies.bootstrap.expectation import expected_samples
from exactcp_studies.datasets import Dataset

Times = Iterator[tuple[str, float]]

_PLAIN_K = 15
_PRODUCT_SIZE = 2048


def batch_costs(load: Workload, threads: int, enough: float) -> Times:
    """Time a measure that predicts all the test rows in one call."""
    data, clock = load.data(), partial(seconds, enough=enough)
    X, y, rows = data.X_train, data.y_train, cycle(range(load.test_rows))
    load.warm_up()
    model, threaded = load.estimator(), replace(load, threads=threads).estimator()
    yield "fit", clock(lambda: model.fit(X, y))
    yield "threaded_fit", clock(lambda: threaded.fit(X, y))
    yield "plain_predict", _plain_prediction(data, enough)
    yield "predict", (batch := clock(lambda: predict(model, data.X_test)))
    yield "row_in_batch", batch / load.test_rows
    yield "threaded_predict", clock(lambda: predict(threaded, data.X_test))
    yield "one_row", clock(lambda: predict(model, data.X_test[[next(rows)]]))
    inductive = load.estimator("icp").fit(X, y)
    yield "icp_predict", clock(lambda: predict(inductive, data.X_test))

    def learn(row: int) -> None:
        model.partial_fit(data.X_test[[row]], data.y_test[[row]])

    yield "partial_fit", clock(lambda: learn(next(rows)))
    yield "forget", clock(lambda: model.forget([0]))


def bootstrap_costs(load: Workload, threads: int, enough: float) -> Times:
    """Time a row of the paper's forest, and the tree fits that a row needs if each sample is fitted for each class."""
    data, clock = load.data(), partial(seconds, enough=enough)
    X, y, row = data.X_train, data.y_train, data.X_test[:1]
    model, threaded = load.estimator(), replace(load, threads=threads).estimator()
    yield "fit", clock(lambda: model.fit(X, y))
    yield "threaded_fit", clock(lambda: threaded.fit(X, y))
    yield "predict", clock(lambda: model.predict_p(row))
    yield "threaded_predict", clock(lambda: threaded.predict_p(row))
    # As scikit-learn's own forest fits a tree: with the sample's counts as weights.
    tree, rng = DecisionTreeClassifier(max_depth=10, max_features="sqrt"), np.random.default_rng(load.seed)
    one_tree = clock(lambda: tree.fit(X, y, sample_weight=draw_sample(len(y), rng)))
    samples = expected_samples(ensemble_size=MEASURES[load.measure].n_estimators, n_slots=len(y) + 1)
    yield "tree_fits", load.classes * samples * one_tree


def neighbour_baselines(load: Workload, enough: float) -> Times:
    """Time scikit-learn's search of the training set, and the bare arithmetic of ours."""
    data = load.data()
    plain = KNeighborsClassifier(_PLAIN_K, algorithm="brute").fit(data.X_train, data.y_train)
    yield "plain_search", seconds(plain.kneighbors, enough)
    yield from _products(data, enough)


def real_data_costs(load: Workload, data: Dataset, enough: float) -> Times:
    """Time k-NN from start to end. Both sides get float64, as scikit-learn's fast search needs floats."""
    data = replace(data, X_train=data.X_train.astype(float), X_test=data.X_test.astype(float))
    model = load.estimator()
    yield "fit", seconds(lambda: model.fit(data.X_train, data.y_train), enough)
    yield "predict", seconds(lambda: model.predict_p(data.X_test), enough)
    yield "plain_predict", _plain_prediction(data, enough)
    yield from _products(data, enough)


def real_forest_costs(load: Workload, data: Dataset, enough: float) -> Times:
    """Time our forest from start to end, and the fit alone of scikit-learn's with as many trees."""
    model, plain = load.estimator(), RandomForestClassifier(MEASURES[load.measure].n_estimators, random_state=load.seed)
    yield "fit", seconds(lambda: model.fit(data.X_train, data.y_train), enough)
    yield "predict", seconds(lambda: model.predict_p(data.X_test), enough)
    yield "plain_fit", seconds(lambda: plain.fit(data.X_train, data.y_train), enough)


def _plain_prediction(data: Dataset, enough: float) -> float:
    kind = KNeighborsRegressor if data.task == "regression" else KNeighborsClassifier
    plain = kind(_PLAIN_K, algorithm="brute").fit(data.X_train, data.y_train)
    return seconds(partial(getattr(plain, "predict_proba", plain.predict), data.X_test), enough)


def _products(data: Dataset, enough: float) -> Times:
    """What a dot product for every pair would take at the rate of a large float32 matrix product."""
    square = np.ones((_PRODUCT_SIZE, _PRODUCT_SIZE), dtype=np.float32)
    (n, features), rows = data.X_train.shape, len(data.X_test)
    pair = features * seconds(lambda: square @ square, enough) / _PRODUCT_SIZE**3
    yield "fit_products", pair * n * (n - 1) / 2
    yield "predict_products", pair * n * rows
