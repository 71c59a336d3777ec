"""What to time for k-NN alone: other libraries, and the shapes of data that are hard on a neighbour search."""

from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.neighbors import KNeighborsClassifier

from exactcp.measures import KNN
from exactcp_studies.benchmark import peers
from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.plain import PLAIN_K, all_libraries, with_scikit_learn
from exactcp_studies.benchmark.speed import one_row, updates, with_products
from exactcp_studies.benchmark.workloads import MEASURES, Workload, clusters, embeddings
from exactcp_studies.datasets import Dataset

_K = MEASURES["knn"].k


def with_baselines(costs: Contest, data: Dataset, model: Any) -> Contest:
    """Add all that is set against k-NN on the synthetic data to its own costs."""
    seed = costs.load.seed
    sides = {
        **all_libraries(data),
        "predict_set": lambda: model.predict_set(data.X_test, peers.LEVEL),
        "MAPIE split": lambda: peers.mapie_sets(data, _K, seed),
        "crepes split": lambda: peers.crepes_sets(data, _K, seed),
        "plain_search": KNeighborsClassifier(PLAIN_K, algorithm="brute").fit(data.X_train, data.y_train).kneighbors,
    }
    return with_products(replace(costs, sides=costs.sides | sides))


def on_mnist(load: Workload, data: Dataset) -> Contest:
    """From start to end. We get float64, like scikit-learn."""
    data = replace(data, X_train=data.X_train.astype(float), X_test=data.X_test.astype(float))
    (n, features), model = data.X_train.shape, load.estimator()
    sides = {"fit": lambda: model.fit(data.X_train, data.y_train), "predict": lambda: model.predict_p(data.X_test)}
    load = replace(load, examples=n, features=features, test_rows=len(data.X_test))
    return with_products(Contest("mnist", load, sides | all_libraries(data)))


def on_embeddings(load: Workload) -> Contest:
    data = embeddings(load)
    model = load.estimator().fit(data.X_train, data.y_train)
    return Contest("embeddings", load, {"predict": lambda: model.predict_p(data.X_test), **all_libraries(data)})


def with_large_k(load: Workload, k: int) -> Contest:
    data = load.data()
    model = load.estimator().set_params(measure=KNN(k=k)).fit(data.X_train, data.y_train)
    sides = {"predict": lambda: model.predict_p(data.X_test), "plain_predict": with_scikit_learn(data, k)}
    return Contest("large_k", load, sides)


def with_small_classes(load: Workload) -> Contest:
    """With k examples in each class, none has k neighbours of its own label. With one more in each, all have."""
    short, enough = (replace(load, examples=size * load.classes) for size in (_K, _K + 1))
    sides: dict[str, Call] = {
        name: partial(load.estimator().fit, data.X_train, data.y_train)
        for name, data in [("fit", clusters(short)), ("larger_fit", clusters(enough))]
    }
    return Contest("small_classes", short, sides)


def with_updates(load: Workload) -> Contest:
    """The row is predicted by a model of its own, so that no work put off by an update falls to the baseline."""
    data = load.data()
    changing, unchanged = (load.estimator().fit(data.X_train, data.y_train) for _ in range(2))
    return Contest("updates", load, {**updates(changing, data), "one_row": one_row(unchanged, data)})


def against_online(load: Workload) -> Contest:
    """online-cp takes one row a call; we take one or many."""
    data = load.data()
    ours = load.estimator().fit(data.X_train, data.y_train)
    theirs = peers.fit_online(data, _K, load.seed)
    sides = {
        "predict": lambda: ours.predict_p(data.X_test),
        "one_row": lambda: ours.predict_p(data.X_test[:1]),
        "online_row": lambda: theirs.predict(data.X_test[0], return_p_values=True),
    }
    return Contest("small", load, sides, {"row_in_batch": ("predict", 1 / load.test_rows)})
