"""Features so small that their squares underflow."""

import numpy as np
import pytest

from cases import answers, each, examples, full
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual, SimplifiedKNN


@pytest.mark.slow
@each("scale", [1e-155, 1e-164, 1e-300])
@each("algorithm", ["optimized", "standard"])
@each("measure", [KNN(3), KNN(3, "sqeuclidean"), KNN(3, "manhattan"), SimplifiedKNN(3), KNNResidual(3)])
def test_neighbours_give_the_results_of_the_unscaled_data(measure, algorithm, scale):
    X, y, X_test = examples(task=measure.task)
    tiny = full(measure, algorithm=algorithm).fit(scale * X[:15], y[:15]).partial_fit(scale * X[15:], y[15:])
    np.testing.assert_allclose(answers(tiny, scale * X_test), answers(full(measure).fit(X, y), X_test), rtol=1e-9)


def test_a_constant_column_does_not_hide_them():
    X, y, X_test = examples()
    tiny, tiny_test = (np.column_stack([1e-164 * rows, np.ones(len(rows))]) for rows in (X, X_test))
    expected = full(KNN(3)).fit(X, y).predict_p(X_test)
    np.testing.assert_array_equal(full(KNN(3)).fit(tiny, y).predict_p(tiny_test), expected)
    with pytest.raises(ValueError, match="Rescale X"):
        full(KNN(3)).fit(tiny, y).predict_p(1e90 * tiny_test)


@each("measure", [KDE(), LSSVM(), LSSVM(kernel="rbf"), RidgeResidual(kernel="rbf")])
def test_measures_with_a_scale_of_their_own_refuse(measure):
    X, y, _ = examples(task=measure.task)
    with pytest.raises(ValueError, match="too little to tell them apart"):
        full(measure).fit(1e-164 * X, y)
