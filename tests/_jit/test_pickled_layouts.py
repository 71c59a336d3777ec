"""A pickle may be opened on a processor whose vectors have another width, as on a cluster."""

import io
import pickle

import numpy as np
import pytest

from cases import assert_same, each, full
from exactcp._jit.simd import DOUBLE_LANES
from exactcp.measures import KDE, AutoResidual


class NotingShapes(pickle.Pickler):
    def __init__(self, file):
        super().__init__(file)
        self.shapes = []

    def reducer_override(self, value):
        if isinstance(value, np.ndarray):
            self.shapes.append(value.shape)
        return NotImplemented


@pytest.mark.slow
@each("measure", [KDE(), AutoResidual()])
def test_a_pickle_holds_no_points_that_are_laid_out_for_vectors(measure):
    X = np.random.default_rng(0).normal(size=(320, 3))
    y = X.sum(axis=1) > 0 if measure.task == "classification" else X.sum(axis=1)
    model = full(measure, random_state=0).fit(X[:310], y[:310])
    model.predict(X[310:])

    file = io.BytesIO()
    pickler = NotingShapes(file)
    pickler.dump(model)
    # Such points have the shape (strips, axes, lanes).
    laid_out = [shape for shape in pickler.shapes if shape[1:] == (3, DOUBLE_LANES)]
    assert (310, 3) in pickler.shapes and not laid_out
    assert_same(pickle.loads(file.getvalue()), model, X[310:])
