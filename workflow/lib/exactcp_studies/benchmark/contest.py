"""Time k-NN beside other conformal libraries."""

from exactcp_studies.benchmark.clock import seconds
from exactcp_studies.benchmark.peers import LEVEL, crepes_sets, fit_online, mapie_sets
from exactcp_studies.benchmark.speed import Times
from exactcp_studies.benchmark.workloads import MEASURES, Workload


def against_online(load: Workload, enough: float) -> Times:
    """Time a row of k-NN. online-cp takes one row a call; we take one or many."""
    data = load.data()
    ours = load.estimator().fit(data.X_train, data.y_train)
    theirs = fit_online(data, MEASURES[load.measure].k, load.seed)
    yield "row_in_batch", seconds(lambda: ours.predict_p(data.X_test), enough) / load.test_rows
    yield "one_row", seconds(lambda: ours.predict_p(data.X_test[:1]), enough)
    yield "online_row", seconds(lambda: theirs.predict(data.X_test[0], return_p_values=True), enough)


def against_splits(load: Workload, enough: float) -> Times:
    """Time k-NN from the training rows to the sets."""
    data, k = load.data(), MEASURES[load.measure].k
    ours = load.estimator()
    yield "exactcp full", seconds(lambda: ours.fit(data.X_train, data.y_train).predict_set(data.X_test, LEVEL), enough)
    yield "MAPIE split", seconds(lambda: mapie_sets(data, k, load.seed), enough)
    yield "crepes split", seconds(lambda: crepes_sets(data, k, load.seed), enough)
