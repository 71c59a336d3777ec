"""Full k-NN conformal prediction for many values of k at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from exactcp._arrays import Floats
from exactcp._checks import check_count
from exactcp._conformal.unimodal import without_dips
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp.measures import KNN
from exactcp.measures._mean_distance import MeanDistanceMeasure, p_values_for_each


def p_values_by_k(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    ks: Sequence[int],
    measure: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """Return the full conformal p-values for every k, from one neighbour search at the largest.

    Choose k on rows that you will not predict: a k tuned on the test rows voids the guarantee.

    Parameters
    ----------
    X, y : array-like
        The training examples.
    X_test : array-like
        The rows to compute p-values for.
    ks : sequence of int
        The values of k.
    measure : KNN or SimplifiedKNN, default=None
        Gives the score and the metric; its own k is ignored. None is ``KNN()``.
    n_jobs : int, default=None
        The number of threads: None is one, and -1 is all cores.

    Returns
    -------
    ndarray of shape (len(ks), rows, classes)
        For each k, what `FullConformalClassifier.predict_p` returns.

    Examples
    --------
    >>> p_values_by_k([[0], [1], [8], [9]], [0, 0, 1, 1], [[0.4]], ks=[1, 2]).shape
    (2, 1, 2)
    """
    measure = KNN() if measure is None else measure
    if not isinstance(measure, MeanDistanceMeasure):
        raise ValueError(f"measure must be KNN or SimplifiedKNN; got {measure!r}.")
    if len(ks) == 0:
        raise ValueError("ks must hold at least one k.")
    for k in ks:
        check_count("Each of ks", k)
    measures = [clone(measure).set_params(k=k) for k in ks]
    widest = measures[int(np.argmax(ks))]
    # The standard algorithm's fit checks the input and numbers the labels, and computes nothing.
    checked = FullConformalClassifier(widest, algorithm="standard", n_jobs=n_jobs).fit(X, y)
    with checked._asking(X_test, None, None) as query:
        p = p_values_for_each(measures, query.bag, query.points, query.reference, query.n_jobs)
        return without_dips(p, query.bag)
