"""Likelihood ratios from a classifier of old and new rows: its odds, over those of the two tables' sizes."""

from typing import Any

import numpy as np
import scipy
import sklearn
from scipy.special import expit
from sklearn.utils import check_random_state
from threadpoolctl import threadpool_limits

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import warn
from exactcp._estimators.copies import keys_of
from exactcp._frames.columns import Columns
from exactcp._jit.threads import blocks, one_blas_thread
from exactcp._pilot.features import Features, Scales

_FOLDS, _FEWEST_ROWS, _MOST_ROWS = 5, 10, 10_000
_LEAST_GAIN = 3.0  # in log-likelihood, that a learner must bring
_FARTHEST = 30.0  # log odds
_LITTLE = 0.05  # of the old rows


def _learners() -> list[Any]:
    trees = {"max_iter": 50, "max_depth": 3, "l2_regularization": 5, "early_stopping": False, "random_state": 0}
    return [
        sklearn.linear_model.LogisticRegression(max_iter=1000),
        sklearn.ensemble.HistGradientBoostingClassifier(**trees),
    ]


def shift_weights(X: Any, X_new: Any, random_state: Any = 0) -> tuple[Floats, Floats]:
    """Estimate the weights under which the rows of `X` stand for those of `X_new`.

    A row's weight is the likelihood ratio ``w(x) = p_new(x) / p_old(x)``. It comes from a blend of logistic regression
    and boosting that tells the tables apart, fitted on other rows than the one that it weighs. With the true ratios,
    and a target that depends on the features in the same way in both, the level holds exactly (Tibshirani, Barber,
    Candès and Ramdas, 2019). **These are estimates, so it holds approximately.** The fitted estimator's
    `effective_size_` says how many examples the weighted ones are worth, and a warning comes here if that is few.

    Parameters
    ----------
    X, X_new : table of shape (rows, columns)
        The training rows and the rows to predict, with the same columns. Categories, dates and gaps are allowed.
    random_state : int, RandomState or None, default=0
        Seeds the folds.

    Returns
    -------
    weights, new_weights : ndarray
        For ``fit(X, y, weights=weights)`` and ``predict_interval(X_new, weights=new_weights)``. All are 1 if the
        tables cannot be told apart.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, X_new = rng.normal(size=(500, 1)), rng.normal(1, size=(500, 1))
    >>> weights, new_weights = shift_weights(X, X_new)
    >>> np.average(X[:, 0], weights=weights).round().item()
    1.0
    """
    columns, old = Columns.of(X, "table", "shift_weights")
    columns, new = columns.read(X_new, "shift_weights")
    if min(len(old), len(new)) < _FEWEST_ROWS:
        raise ValueError(
            f"To estimate a shift takes {_FEWEST_ROWS} rows in each table, but they have {len(old):,} and {len(new):,}."
        )
    rows, is_new = np.vstack([old, new]), np.arange(len(old) + len(new)) >= len(old)
    rows, seed = columns.with_categories_of(old).standard(rows), check_random_state(random_state).randint(2**31 - 1)
    with one_blas_thread(), threadpool_limits(1, "openmp"):
        log_ratios = _blended(_cross_fitted(rows, columns.categorical, is_new, keys_of(rows, seed)), is_new)
    weights = np.exp(log_ratios.clip(-_FARTHEST, _FARTHEST))
    weights, new_weights = weights[~is_new], weights[is_new]
    # (Σw)² / Σw² is Σw over a new row's mean weight. Where the tables do not overlap, only new rows show that weight.
    effective = weights.sum() / max(np.average(weights, weights=weights), np.median(new_weights))
    if effective < _LITTLE * len(old):
        warn(
            f"The new rows lie mostly outside the old: under these estimated weights, the {len(old):,} old rows are "
            f"worth {effective:,.0f}. Many intervals will be infinite, and many sets whole."
        )
    return weights, new_weights


def _cross_fitted(rows: Floats, categorical: Bools | None, is_new: Bools, keys: Ints) -> Floats:
    """Return each learner's log ratio for each row. Equal rows share a fold, or they would give each other away."""
    order, found = np.argsort(keys, kind="stable"), np.zeros((len(rows), len(_learners())))
    folds = np.unique(keys, return_inverse=True)[1] % _FOLDS
    for fold in np.unique(folds):
        others, own = order[folds[order] != fold], np.flatnonzero(folds == fold)
        old, new = (others[is_new[others] == side][:_MOST_ROWS] for side in (False, True))
        if not (len(old) and len(new)):
            continue
        learnt = np.append(old, new)
        side = (is_new[learnt] - len(new) / len(learnt))[:, None]
        features, F = Features.fit(rows[learnt], categorical, side, clusters=np.arange(len(learnt)))
        scales = Scales(F, np.ones(F.shape[1]))
        fitted = [learner.fit(scales(F)[:, : scales.n_plain], is_new[learnt]) for learner in _learners()]
        for block in blocks(len(own), _MOST_ROWS):
            S = scales(features.of_rows(rows[own[block]]))[:, : scales.n_plain]
            found[own[block]] = np.column_stack([each.decision_function(S) for each in fitted])
        found[own] -= np.log(len(new) / len(old))
    return found


def _blended(log_ratios: Floats, is_new: Bools) -> Floats:
    """Return the most likely blend. Noise in the weights costs examples, so each learner must earn its share."""
    prior, sign = np.log(is_new.sum() / (~is_new).sum()), 2.0 * is_new - 1
    terms = np.column_stack([log_ratios, np.ones(len(sign))])

    def loss(shares: Floats) -> tuple[float, Floats]:
        margins = sign * (prior + terms @ shares)
        return np.logaddexp(0, -margins).sum(), -(sign * expit(-margins)) @ terms

    best = np.zeros(terms.shape[1])
    n_learners = log_ratios.shape[1]
    for count in range(1, n_learners + 1):
        bounds = [(0, 1.5 * (place < count)) for place in range(n_learners)]
        found = scipy.optimize.minimize(loss, best, jac=True, bounds=[*bounds, (None, None)])
        best = found.x if found.fun < loss(best)[0] - _LEAST_GAIN else best
    return terms @ best
