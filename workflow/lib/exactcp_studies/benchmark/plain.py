"""Plain k-NN by brute force, from three libraries. Each function fits, and returns the call that predicts.

Each library is handed the rows in the precision that suits it, so no conversion counts against it.
"""

import logging
import os
from functools import partial
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from typing import Any
from unittest.mock import patch

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from exactcp_studies.benchmark.clock import Call
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import logger

PLAIN_K = 15


def all_libraries(data: Dataset) -> dict[str, Call]:
    """The sides among which the fastest k-NN is found. scikit-learn-intelex exists for x86-64 only."""
    sides = {"plain_predict": with_scikit_learn(data), "faiss_predict": with_faiss(data)}
    if find_spec("sklearnex") and (intelex := with_intelex(data)):
        sides["intelex_predict"] = intelex
    return sides


def with_scikit_learn(data: Dataset, k: int = PLAIN_K) -> Call:
    """In float64, to which its search would convert anything else."""
    kind = KNeighborsRegressor if data.task == "regression" else KNeighborsClassifier
    model = kind(k, algorithm="brute").fit(data.X_train.astype(float, copy=False), data.y_train)
    return partial(getattr(model, "predict_proba", model.predict), data.X_test.astype(float, copy=False))


def with_intelex(data: Dataset) -> Call | None:
    """In float32. None if it hands the work back to scikit-learn."""
    # Unlike `patch_sklearn`, this import leaves scikit-learn as it is.
    from sklearnex.neighbors import KNeighborsClassifier as Accelerated

    X, X_test = data.X_train.astype(np.float32), data.X_test.astype(np.float32)
    codes = np.unique(data.y_train, return_inverse=True)[1]
    # threadpoolctl cannot reach its threads, which only n_jobs limits.
    model = Accelerated(PLAIN_K, algorithm="brute", n_jobs=1)
    if not runs_accelerated(lambda: model.fit(X, codes).predict(X_test[:1])):
        logger.warning("scikit-learn-intelex is left out: on this machine it falls back to scikit-learn.")
        return None
    return partial(model.predict, X_test)


def runs_accelerated(call: Call) -> bool:
    """Whether scikit-learn-intelex does all of the call itself, which it tells only through its log."""
    log, heard = logging.getLogger("sklearnex"), BufferingHandler(capacity=1000)
    handlers, level = log.handlers, log.level
    log.handlers = [heard]
    log.setLevel(logging.INFO)
    try:
        call()
    finally:
        log.handlers = handlers
        log.setLevel(level)
    return bool(heard.buffer) and all("running accelerated version" in each.getMessage() for each in heard.buffer)


def _blas_kernels() -> dict[str, str]:
    """faiss's wheel holds an old OpenBLAS, which gives a processor that it does not know its slowest kernels."""
    features = get_host_cpu_features()
    for feature, kernels in [("avx512vl", "SkylakeX"), ("avx2", "Haswell")]:
        if features.get(feature):
            return {"OPENBLAS_CORETYPE": kernels}
    return {}


def with_faiss(data: Dataset) -> Call:
    """In float32, with an exact index and a majority vote."""
    with patch.dict(os.environ, _blas_kernels()):
        import faiss

    # By default a batch of short rows is searched without a matrix product, which is several times slower.
    faiss.cvar.distance_compute_blas_threshold = 0
    index = faiss.IndexFlatL2(data.X_train.shape[1])
    index.add(data.X_train.astype(np.float32))
    labels, codes = np.unique(data.y_train, return_inverse=True)
    X_test = data.X_test.astype(np.float32)

    def predict() -> NDArray[Any]:
        _, neighbours = index.search(X_test, PLAIN_K)
        votes = np.zeros((len(X_test), len(labels)), np.intp)
        np.add.at(votes, (np.arange(len(X_test))[:, np.newaxis], codes[neighbours]), 1)
        return labels[votes.argmax(axis=1)]

    return predict
