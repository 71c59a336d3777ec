"""The three libraries do the same work."""

import subprocess
import sys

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


@pytest.mark.slow
@pytest.mark.skipif(not plain._blas_kernels(), reason="This processor has no wide vectors.")
def test_faiss_gets_kernels_that_suit_the_processor():
    pytest.importorskip("faiss")
    code = (
        "import runpy, sys, threadpoolctl; test = runpy.run_path(sys.argv[1]); test['plain'].with_faiss(test['DATA']);"
        "assert 'Prescott' not in [each.get('architecture') for each in threadpoolctl.threadpool_info()]"
    )
    assert subprocess.run([sys.executable, "-c", code, __file__]).returncode == 0


def test_a_fallback_to_scikit_learn_is_noticed():
    accelerated = pytest.importorskip("sklearnex.neighbors").KNeighborsClassifier
    model = accelerated(algorithm="brute", metric="canberra", n_jobs=1)
    assert not plain.runs_accelerated(lambda: model.fit(DATA.X_train, DATA.y_train))
