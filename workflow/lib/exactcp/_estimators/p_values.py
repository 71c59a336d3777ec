"""From a model's tally to p-values, for the classifiers and the anomaly detector."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats, Ints
from exactcp._conformal.p_values import Tally, best_labels
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.labels import number_labels
from exactcp._estimators.query import Query
from exactcp.measures._model_keys import row_keys


class Evaluation(NamedTuple):
    p: Floats
    best: Ints
    tally: Tally


def read_tau(tau: ArrayLike, n_rows: int) -> Floats:
    given = np.asarray(tau)
    if given.dtype.kind not in "fiu" or given.shape not in ((), (n_rows,)):
        raise ValueError(f"tau must hold one number for each of the {n_rows} rows; got {tau!r}.")
    if not ((given >= 0) & (given <= 1)).all():
        raise ValueError("tau must lie between 0 and 1.")
    return np.broadcast_to(given.astype(float), n_rows)


class PValueEstimator(ConformalEstimator):
    smoothed: bool

    def _p_values(self, X: Any, tau: ArrayLike | None, groups: Any, weights: Any) -> Floats:
        with self._asking(X, groups, weights) as query:
            if groups is not None:
                query.warn_below(1, "A p-value", "some say nothing")
            return self._evaluate(query, tau, only_p=True).p

    def _evaluate(self, query: Query, tau: ArrayLike | None = None, only_p: bool = False) -> Evaluation:
        taus, shape = self._tau(query, tau), (query.size, query.counts.shape[1])
        result = Evaluation(np.empty(shape), np.empty(query.size, dtype=np.intp), Tally.blank(*shape))
        for rows, model, X, reference in query.batches():
            tally = model.tally(X, reference, query.n_jobs)
            result.p[rows] = p = reference.p_values(tally.at_least, tally.above, taus[rows, None])
            if not only_p:
                result.best[rows] = best_labels(p, tally.scores, model.tolerance)
                result.tally.fill(rows, tally)
        for row, labels in query.copies.items():
            result.p[row, number_labels(labels, query.state.bag.classes)] = 1
        # The best label keeps the largest p-value.
        for row in [] if only_p else query.copies:
            result.best[row] = best_labels(result.p[[row]], result.tally.scores[[row]], model.tolerance)[0]
        return result

    def _tau(self, query: Query, tau: ArrayLike | None) -> Floats:
        if tau is not None:
            return read_tau(tau, query.size)
        if not self.smoothed:
            return np.ones(query.size)
        # Seeded by the rows too: the same call gives the same answer, but a stream of calls gets fresh numbers.
        is_numbers = query.state.columns.reads != "anything"
        rows = (query.points if is_numbers else row_keys(query.points)).data
        rng = np.random.default_rng([query.state.settings.seed, int(query.counts.sum()), zlib.crc32(rows)])
        return 1 - rng.random(query.size)
