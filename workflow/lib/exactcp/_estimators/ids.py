"""Rows whose ids repeat: which examples a new row is ranked among, so that the level holds for known ids and new ones.

Let the rows be exchangeable. "Another row has my id" divides the joined bag into two strata, whatever its order, and a
test row is exchangeable with the examples of its own.

- A row with a known id is ranked among the examples that share an id. If only one example has its id, that one is in
  the stratum too. It is taken to score above the row, which therefore weighs 2. That p-value is no smaller.
- A row with a new id is ranked among the examples that are alone. But if it is the clusters that are exchangeable, it
  must be ranked among one row of each (`clusters.py`). The table cannot tell, so the larger p-value stands.
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from exactcp._arrays import Bools, Floats
from exactcp._conformal.levels import examples_needed
from exactcp._estimators.classification import Prediction
from exactcp._estimators.labels import group_numbers
from exactcp._frames.ids import cluster_numbers

_FALSE_ALARMS = 0.001


def are_drawn_alike(is_alone: Bools, is_new: Bools) -> bool:
    """Tell whether chance allows so many of the rows that are alone to be new rows, by Fisher's exact test."""
    p = hypergeom.sf((is_alone & is_new).sum() - 1, len(is_new), is_alone.sum(), is_new.sum())
    return bool(p > _FALSE_ALARMS)


def for_new_clusters(estimator: Any, ids: Floats, without: int | None) -> Any:
    """Return a full estimator fitted on those examples of another whose ids were read, perhaps `without` a column."""
    state, were_read = estimator._state, ~np.isnan(ids)
    examples, columns = state.examples.take(np.flatnonzero(were_read)), replace(state.columns, of_command=None)
    if without is not None:
        examples, columns = examples._replace(X=np.delete(examples.X, without, axis=1)), columns.without(without)
    examples = examples._replace(clusters=group_numbers(pd.Series(cluster_numbers(ids[were_read]))))
    refitted = copy.copy(estimator)
    with refitted._writing():
        refitted._state = refitted._state_of(state.settings, columns, examples, state.bag.classes)
    return refitted


def selecting_among(estimator: Any, chosen: Bools) -> Any:
    """Return a copy of a full estimator whose selections are calibrated by the chosen examples alone."""
    restricted = copy.copy(estimator)
    restricted._state = replace(estimator._state, among=chosen)
    return restricted


@dataclass(frozen=True)
class Among:
    """A full estimator, and the examples of it that a row is ranked among."""

    estimator: Any
    chosen: Bools | None = None
    row_weight: int = 1

    def at(self, level: float) -> Any:
        """Return the estimator that ranks so. Where a class or group has too few for the level, all of it is ranked."""
        if self.chosen is None:
            return self.estimator
        state, strata = self.estimator._state, self.estimator._state.strata
        chosen = self.chosen if state.members is None else self.chosen[state.members]
        chosen = chosen[state.bag.ranked]
        are_enough = np.bincount(strata.of, chosen)[strata.of] >= self.row_weight * examples_needed(level)
        weights = strata.weights * strata.unit * np.where(are_enough, chosen / self.row_weight, 1)
        restricted = copy.copy(self.estimator)
        restricted._state = replace(state, strata=replace(strata, given_weights=weights))
        return restricted


class Cautious:
    """Answers with the largest of the p-values of several rankings. The first gives predictions and probabilities."""

    def __init__(self, *rankings: Among) -> None:
        self.rankings, self.estimator = rankings, rankings[0].estimator

    def predict_interval(self, X: Any, level: float, **about: Any) -> Floats:
        intervals = np.array([each.predict_interval(X, level, **about) for each in self._at(level)])
        return np.column_stack([intervals[..., 0].min(axis=0), intervals[..., 1].max(axis=0)])

    def predict_quantiles(self, X: Any, shares: list[float], **about: Any) -> Floats:
        outermost = round(max(*shares, 1 - min(shares)), 12)
        ends = np.array([each.predict_quantiles(X, shares, **about) for each in self._at(outermost)])
        return np.where(np.array(shares) >= 0.5, ends.max(axis=0), ends.min(axis=0))

    def predict_all(self, X: Any, level: float, non_empty: bool, **about: Any) -> Prediction:
        results = [each.predict_all(X, level, **about) for each in self._at(level)]
        p = np.max([result.p for result in results], axis=0)
        most_credible = np.argmax([result.credibility for result in results], axis=0)
        labels = np.array([result.label for result in results])[most_credible, np.arange(len(p))]
        sets = np.any([result.set for result in results], axis=0)
        if non_empty:
            sets |= labels[:, None] == self.estimator.classes_
        return Prediction.of(labels, sets, p)

    def _at(self, level: float) -> Iterable[Any]:
        return (ranking.at(level) for ranking in self.rankings)
