"""Rows whose ids repeat: which examples a new row is ranked among, so that the level holds for known ids and new ones.

Let the rows be exchangeable. "Another row has my id" divides the joined bag into two strata, whatever its order, and a
test row is exchangeable with the examples of its own.

- A row with a known id is ranked among the examples that share an id. If only one example has its id, that one is in
  the stratum too. It is taken to score above the row, which therefore weighs 2. That p-value is no smaller.
- A row with a new id is ranked among the examples that are alone. But if it is the clusters that are exchangeable, it
  must be ranked among one row of each (`draw.py`). The table cannot tell, so the larger p-value stands.

Each of these narrows a fit's draw to some of its ranked examples.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import scipy

from exactcp._arrays import Bools, Floats, Ints
from exactcp._estimators.answer_frames import Layout, Prediction
from exactcp._estimators.base import fitted_of
from exactcp._estimators.draw import weights_among
from exactcp._estimators.explanations import explainer_of
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.holding import copy_holding
from exactcp._estimators.labels import group_numbers
from exactcp._estimators.selection import Goal, select
from exactcp._estimators.source import Lessons
from exactcp._frames.ids import cluster_numbers, count_ids, count_mates
from exactcp._frames.rows import count_rows, take_rows, without_column
from exactcp._jit.threads import count_threads, one_blas_thread
from exactcp._recent import Recent

_FALSE_ALARMS = 0.001


def for_new_clusters(estimator: Any, ids: Floats, without: int | None, lessons: Lessons | None = None) -> Any:
    """Return a full estimator fitted on those examples of another whose ids were read, perhaps `without` a column."""
    fitted = fitted_of(estimator)
    were_read = np.flatnonzero(~np.isnan(ids))
    clusters = group_numbers(pd.Series(cluster_numbers(ids[were_read])))
    examples = fitted.examples.take(were_read)._replace(clusters=clusters)
    columns = fitted.columns
    if without is not None:
        examples = examples._replace(X=without_column(examples.X, without))
        columns = columns.without(without)
    with one_blas_thread():
        n_jobs = count_threads(estimator.n_jobs)
        return copy_holding(estimator, FullFit.of(fitted.settings, columns, examples, n_jobs, fitted.classes, lessons))


@dataclass(frozen=True)
class Among:
    """A full estimator, and the examples of it that a row is ranked among."""

    estimator: Any
    chosen: Bools | None = None
    row_weight: int = 1
    _by_level: Recent = field(default_factory=Recent)

    def at(self, level: float) -> Any:
        """Return the estimator that ranks so, as far as the level allows."""
        if self.chosen is None:
            return self.estimator
        return self._by_level.get(level, partial(self._narrowed, self.chosen, level))

    def _narrowed(self, chosen: Bools, level: float) -> Any:
        fitted = fitted_of(self.estimator)
        weights = weights_among(fitted.draw, fitted.strata, chosen, self.row_weight, level)
        return copy_holding(self.estimator, fitted.reweighted(weights))


class Cautious:
    """Answers with the largest of the p-values of several rankings. The first gives predictions and probabilities."""

    def __init__(self, *rankings: Among) -> None:
        self.rankings = rankings

    def predict_frame(self, X: Any, level: float, layout: Layout, **about: Any) -> pd.DataFrame:
        if layout.classes is None:
            return self._intervals(X, level, layout, about)
        return self._sets(X, level, layout, about)

    def _intervals(self, X: Any, level: float, layout: Layout, about: dict[str, Any]) -> pd.DataFrame:
        first, *others = self._at(level)
        frame = first.predict_frame(X, level, **about)
        ends = np.array([frame[["lower", "upper"]], *(each.predict_interval(X, level, **about) for each in others)])
        intervals = np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])

        quantiles = None
        if layout.quantiles:
            shares = layout.quantiles
            outermost = round(max(*shares, 1 - min(shares)), 12)
            ends = np.array([each.predict_quantiles(X, shares, **about) for each in self._at(outermost)])
            quantiles = np.where(np.array(shares) >= 0.5, ends.max(axis=0), ends.min(axis=0))
        return layout.of_intervals(frame["prediction"].to_numpy(), intervals, quantiles)

    def _sets(self, X: Any, level: float, layout: Layout, about: dict[str, Any]) -> pd.DataFrame:
        results = [each.predict_all(X, level, **about) for each in self._at(level)]
        p = np.max([result.p for result in results], axis=0)
        most_credible = np.argmax([result.credibility for result in results], axis=0)
        labels = np.array([result.label for result in results])[most_credible, np.arange(len(p))]
        sets = np.any([result.set for result in results], axis=0)
        if layout.non_empty:
            sets |= labels[:, None] == layout.classes
        probabilities = self.rankings[0].estimator.predict_proba(X, **about) if layout.probabilities else None
        return layout.of_sets(Prediction.of(labels, sets, p), probabilities)

    def _at(self, level: float) -> list[Any]:
        return [ranking.at(level) for ranking in self.rankings]


@dataclass(frozen=True)
class ByIds:
    """Sends each row to the model and the ranking that suit its id. A model that no row needs may be None.

    The rows' own ids are None where their table has no such column.
    """

    name: str  # of the column
    ids: Floats  # of the examples, as `_frames/ids.py` has them
    position: int | None  # of the id among the features, unless the model for new ids has all of those
    of_known_ids: Any
    of_new_ids: Any  # fitted on the examples whose ids were read

    def are_new(self, ids: Floats | None, n_rows: int) -> Bools:
        return self._mates(ids, n_rows) == 0

    def predict_frame(
        self, X: Any, ids: Floats | None, level: float, layout: Layout, groups: Any, weights: Any
    ) -> pd.DataFrame:
        mates = self._mates(ids, count_rows(X)).clip(max=2)
        frames = []
        for n_mates in (2, 1, 0):
            rows = np.flatnonzero(mates == n_mates)
            if not len(rows):
                continue
            about = {"groups": _taken(groups, rows), "weights": _taken(weights, rows)}
            features = take_rows(X, rows)
            if n_mates == 0:
                rankings = self._for_any_id if ids is None else self._for_new_id
                frame = rankings.predict_frame(self._without_id(features), level, layout, **about)
            else:
                frame = self._for_known_id[n_mates].predict_frame(features, level, layout, **about)
            frames.append(frame.set_axis(rows))
        return pd.concat(frames).sort_index()

    def explained(self, X: Any, ids: Floats | None, answers: pd.DataFrame, level: float) -> pd.DataFrame:
        """Return the answers for X, each explained by the model that gave it."""
        frames = []
        for rows, estimator, features, examples in self._by_model(X, ids):
            explainer = explainer_of(fitted_of(estimator), count_threads(estimator.n_jobs))
            frames.append(explainer.explained(features, answers.iloc[rows], level, examples).set_axis(rows))
        return pd.concat(frames).sort_index().set_axis(answers.index)

    def unusual(self, X: Any, ids: Floats | None) -> pd.DataFrame:
        """Mark in each unusual row the columns that make it so. A new id is no such column."""
        frames = [
            explainer_of(fitted_of(estimator)).unusual(features).set_axis(rows)
            for rows, estimator, features, _ in self._by_model(X, ids)
        ]
        return pd.concat(frames).sort_index().eq(True)

    def _by_model(self, X: Any, ids: Floats | None) -> Iterator[tuple[Ints, Any, Any, Ints | None]]:
        """Yield the rows of known ids and those of new ids, each with its estimator, features and own examples."""
        is_new = self.are_new(ids, count_rows(X))
        known, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
        if len(known):
            yield known, self.of_known_ids, take_rows(X, known), None
        if len(new):
            yield new, self.of_new_ids, self._without_id(take_rows(X, new)), np.flatnonzero(self._were_read)

    def select(self, X: Any, ids: Floats | None, goal: Goal, rate: float, groups: Any) -> Bools:
        """The share of false ones in two selections is at most the sum of theirs, so the two kinds divide the rate."""
        selected = np.zeros(count_rows(X), bool)
        for rows, estimator, features, among in self._to_select(X, ids):
            share = rate * len(rows) / len(selected)
            n_jobs = count_threads(estimator.n_jobs)
            selected[rows] = select(fitted_of(estimator), features, _taken(groups, rows), goal, share, n_jobs, among)
        return selected

    def _to_select(self, X: Any, ids: Floats | None) -> Iterator[tuple[Ints, Any, Any, Bools | None]]:
        """Yield the rows of known ids and those of new ids, each with its estimator, features and calibrators.

        All new rows join the bag at once, so an example shares its id if a new row has it too.
        """
        is_new = self.are_new(ids, count_rows(X))
        if ids is not None and (count_mates(ids[is_new], ids[is_new]) > 1).any():
            raise ValueError(
                f"Several rows to predict share a new value of {self.name!r}. They would be right or wrong together, "
                "for which no rate is proven. Keep one row for each new value."
            )
        joined = self.ids if ids is None else np.append(self.ids, ids)
        is_alone = count_mates(joined, joined) <= 1
        is_example = np.arange(len(joined)) < len(self.ids)

        known, new = np.flatnonzero(~is_new), np.flatnonzero(is_new)
        if len(known):
            yield known, self.of_known_ids, take_rows(X, known), ~is_alone[is_example]
        if len(new):
            among = None
            if ids is not None and _are_drawn_alike(is_alone, ~is_example):
                among = is_alone[is_example][self._were_read]
            yield new, self.of_new_ids, self._without_id(take_rows(X, new)), among

    def _mates(self, ids: Floats | None, n_rows: int) -> Ints:
        """Return for each row how many examples have its id."""
        if ids is None:
            return np.zeros(n_rows, np.intp)
        return self._counts.reindex(ids, fill_value=0).to_numpy()

    def _without_id(self, X: Any) -> Any:
        return X if self.position is None else without_column(X, self.position)

    @cached_property
    def _counts(self) -> pd.Series:
        return count_ids(self.ids)

    @property
    def _were_read(self) -> Bools:
        return ~np.isnan(self.ids)

    @cached_property
    def _is_shared(self) -> Bools:
        return self._mates(self.ids, len(self.ids)) > 1

    @cached_property
    def _for_known_id(self) -> dict[int, Cautious]:
        """By whether one example has the row's id, or two or more."""
        return {
            1: Cautious(Among(self.of_known_ids, self._is_shared, row_weight=2)),
            2: Cautious(Among(self.of_known_ids, self._is_shared)),
        }

    @cached_property
    def _for_new_id(self) -> Cautious:
        return Cautious(Among(self.of_new_ids), Among(self.of_new_ids, ~self._is_shared[self._were_read]))

    @cached_property
    def _for_any_id(self) -> Cautious:
        """The rows may be of any ids, as the examples are."""
        return Cautious(Among(self.of_new_ids), Among(self.of_known_ids))


def _are_drawn_alike(is_alone: Bools, is_new: Bools) -> bool:
    """Tell whether chance allows so many of the rows that are alone to be new rows, by Fisher's exact test."""
    p = scipy.stats.hypergeom.sf((is_alone & is_new).sum() - 1, len(is_new), is_alone.sum(), is_new.sum())
    return bool(p > _FALSE_ALARMS)


def _taken(values: Any, rows: Ints) -> Any:
    return None if values is None else values[rows]
