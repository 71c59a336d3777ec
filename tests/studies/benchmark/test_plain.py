"""The three libraries do the same work."""

import numpy as np
import pytest
import sklearn.neighbors

from exactcp_studies.benchmark import plain
from exactcp_studies.benchmark.workloads import Workload, embeddings

DATA = embeddings(Workload("knn", examples=600, features=20, test_rows=80, seed=0, classes=4))


@pytest.mark.parametrize(("module", "library"), [("faiss", plain.with_faiss), ("sklearnex", plain.with_intelex)])
def test_each_predicts_the_labels_of_scikit_learn(module, library):
    pytest.importorskip(module)
    np.testing.assert_array_equal(library(DATA)(), plain.with_scikit_learn(DATA)().argmax(axis=1))
    assert sklearn.neighbors.KNeighborsClassifier is plain.KNeighborsClassifier


def test_a_fallback_to_scikit_learn_is_noticed():
    accelerated = pytest.importorskip("sklearnex.neighbors").KNeighborsClassifier
    model = accelerated(algorithm="brute", metric="canberra", n_jobs=1)
    assert not plain.runs_accelerated(lambda: model.fit(DATA.X_train, DATA.y_train))
