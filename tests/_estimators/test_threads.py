"""Readers see one whole model, and writers take turns."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from cases import each, examples, full
from exactcp.measures import KNN, LSSVM, ClassificationMeasure, RidgeResidual


def test_a_prediction_that_an_update_overtakes_is_the_old_models():
    waiting, updated = Event(), Event()

    class Slow(ClassificationMeasure):
        def score(self, X, y, x, label):
            waiting.set()
            updated.wait(10)
            return abs(x[0] - X[y == label, 0].mean())

    model = full(Slow()).fit([[0], [1], [8], [9]], list("bbcc"))
    with ThreadPoolExecutor(1) as pool:
        prediction = pool.submit(model.predict_all, [[0.5]], 0.5)
        waiting.wait(10)
        model.partial_fit([[20], [21]], list("aa"))
        updated.set()
    assert prediction.result().label.tolist() == ["b"]
    np.testing.assert_array_equal(prediction.result().p, [[1, 0.2]])


@pytest.mark.slow
@each("measure", [KNN(3), LSSVM(), RidgeResidual()])
def test_every_result_is_that_of_one_model(measure):
    X, y, X_test = examples(n=60, task=measure.task)
    extra = None if measure.task == "classification" else y[:4]
    model = full(measure).fit(X[:40], y[:40])
    possible = [full(measure).fit(X[:n], y[:n]).predict_p(X_test, extra) for n in (40, 60)]

    def write():
        for _ in range(40):
            model.partial_fit(X[40:], y[40:]).forget(np.arange(40, 60))

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        while not writer.done():
            p = model.predict_p(X_test, extra)
            assert any(np.array_equal(p, whole) for whole in possible)
    writer.result()


def test_two_writers_lose_no_rows():
    X, y, X_test = examples(n=120)
    model = full(KNN(3)).fit(X[:20], y[:20])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: model.partial_fit(X[[row]], y[[row]]), range(20, 120)))
    np.testing.assert_array_equal(model.predict_p(X_test), full(KNN(3)).fit(X, y).predict_p(X_test))
