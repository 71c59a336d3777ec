"""What to time for each measure: its own calls, and the plain methods on the same data."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from exactcp._hooks import draw_sample
from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.plain import with_scikit_learn
from exactcp_studies.benchmark.workloads import MEASURES, Workload, predict
from exactcp_studies.bootstrap.expectation import expected_samples
from exactcp_studies.datasets import Dataset

_PRODUCT_SIZE = 2048


def batch_costs(load: Workload, data: Dataset, model: Any, threads: int) -> Contest:
    """A measure that predicts all the test rows in one call. `model` is fitted by the first side."""
    load.warm_up()
    inductive = load.estimator("icp").fit(data.X_train, data.y_train)
    sides = {
        **_fit_and_predict(load, data, model, threads),
        "plain_predict": with_scikit_learn(data),
        "one_row": one_row(model, data),
        "icp_predict": lambda: predict(inductive, data.X_test),
    }
    return Contest("synthetic", load, sides, {"row_in_batch": ("predict", 1 / load.test_rows)})


def bootstrap_costs(load: Workload, data: Dataset, model: Any, threads: int) -> Contest:
    """A row of the paper's forest, and the tree fits that a row needs if each sample is fitted for each class."""
    X, y = data.X_train, data.y_train
    # As scikit-learn's own forest fits a tree: with the sample's counts as weights.
    tree, rng = DecisionTreeClassifier(max_depth=10, max_features="sqrt"), np.random.default_rng(load.seed)
    sides = {
        **_fit_and_predict(load, data, model, threads),
        "one_tree": lambda: tree.fit(X, y, sample_weight=draw_sample(len(y), rng)),
    }
    samples = expected_samples(ensemble_size=MEASURES[load.measure].n_estimators, n_slots=len(y) + 1)
    return Contest("synthetic", load, sides, {"tree_fits": ("one_tree", load.classes * samples)})


def with_groups(load: Workload, count: int) -> Contest:
    """The same rows, predicted by a model with random groups, by one with random weights, and by one with neither."""
    data, rng, n = load.data(), np.random.default_rng(load.seed), load.examples
    groups, weights = rng.integers(count, size=n + load.test_rows), rng.lognormal(size=n + load.test_rows)

    def side(**about: Any) -> Call:
        model = load.estimator().fit(data.X_train, data.y_train, **{key: each[:n] for key, each in about.items()})
        return partial(predict, model, data.X_test, **{key: each[n:] for key, each in about.items()})

    sides = {"predict": side(), "grouped_predict": side(groups=groups), "weighted_predict": side(weights=weights)}
    return Contest("groups", load, sides)


def with_products(contest: Contest) -> Contest:
    """Add what a dot product for every pair would take at the rate of a large float32 matrix product."""
    square = np.ones((_PRODUCT_SIZE, _PRODUCT_SIZE), dtype=np.float32)
    n, rows, pair = contest.load.examples, contest.load.test_rows, contest.load.features / _PRODUCT_SIZE**3
    scaled = {"fit_products": ("product", pair * n * (n - 1) / 2), "predict_products": ("product", pair * n * rows)}
    return replace(contest, sides=contest.sides | {"product": lambda: square @ square}, scaled=contest.scaled | scaled)


def updates(model: Any, data: Dataset) -> dict[str, Call]:
    """Add one example to a fitted model, and remove its oldest."""
    rows = cycle(range(len(data.X_test)))

    def learn() -> None:
        row = [next(rows)]
        model.partial_fit(data.X_test[row], data.y_test[row])

    return {"partial_fit": learn, "forget": lambda: model.forget([0])}


def one_row(model: Any, data: Dataset) -> Call:
    """Predict a different test row at each call."""
    rows = cycle(range(len(data.X_test)))
    return lambda: predict(model, data.X_test[[next(rows)]])


def _fit_and_predict(load: Workload, data: Dataset, model: Any, threads: int) -> dict[str, Call]:
    threaded = replace(load, threads=threads).estimator()
    return {
        "fit": lambda: model.fit(data.X_train, data.y_train),
        "threaded_fit": lambda: threaded.fit(data.X_train, data.y_train),
        "threaded_predict": lambda: predict(threaded, data.X_test),
        "predict": lambda: predict(model, data.X_test),
    }
