"""Online conformal prediction: each row is ranked among the earlier ones, and then joins them.

On exchangeable rows these smoothed p-values are independent and uniform, provided that every score is a function of
the bag with the new row in it. The rules here keep to that. A bag too small to fit on, or of one class, has all its
scores tie, so that p = τ. A label gets its column when it first arrives, and no sooner.
"""

import copy
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Ints
from exactcp._conformal.joined_scores import count_at
from exactcp._drift.copies import Copies, example_keys
from exactcp._estimators.groups import read_groups
from exactcp._estimators.labels import distinct_labels
from exactcp._estimators.query import Query
from exactcp._estimators.regression import ConformalRegressor
from exactcp._estimators.state import Examples, Settings
from exactcp._estimators.target_scales import scale_of
from exactcp._frames.columns import Columns

FEWEST_EXAMPLES = 10


class Waiting(NamedTuple):
    """The first rows of a stream, while a model cannot yet be fitted on them."""

    settings: Settings
    columns: Columns
    examples: Examples


class OnlineModel:
    """A copy of a full conformal estimator, which reads a batch of rows and then takes them one at a time."""

    def __init__(self, model: Any, waiting: Waiting | None, copies: Copies | None, X: Any, y: Any, groups: Any) -> None:
        # A fitted state is never changed, so the copy may share it.
        self.model = model = copy.copy(model)
        known = model._state if model.__sklearn_is_fitted__() else waiting
        if known is None:
            settings = model._settings()
            columns, self.batch = model._first_examples(settings, X, y, groups)
            waiting = Waiting(settings, columns, self.batch.take(np.arange(0)))
        else:
            settings = known.settings
            columns, self.batch = model._more_examples(known.columns, X, y, groups)
            waiting = waiting and waiting._replace(columns=columns)
        if isinstance(model, ConformalRegressor):
            # A bad target is refused now, and not after the rows before it.
            scale_of(settings).forth(self.batch.y)
        if model.__sklearn_is_fitted__():
            model._state = model._with_columns(model._state, columns)
            # Encoding the batch lets an error name the row as the caller counts it.
            model._state.encoder(self.batch.X)
        self.waiting = waiting
        self.copies = copies or Copies.of(example_keys((waiting or model._state).examples))
        self.keys = example_keys(self.batch)
        self.groups = None if groups is None else read_groups(groups, len(self.batch.y))

    def take(self, position: int, tau: float) -> float:
        """Return the smoothed p-value of a row of the batch, and learn it."""
        model, row = self.model, self.batch.take(np.array([position]))
        old = model._state.examples if self.waiting is None else self.waiting.examples
        joined = old.followed_by(row, model._joined(old.y, row.y))
        self.copies = self.copies.followed_by(self.keys[position])
        if self.waiting is not None and not self._can_start(self.waiting, joined):
            self.waiting = self.waiting._replace(examples=joined)
            return tau
        self._prepare_for(joined)
        p = self._p_value(row, None if self.groups is None else self.groups.iloc[[position]], tau)
        model._update(model._state.columns, joined, np.arange(len(old.y)), model._state.declared)
        return p

    def _can_start(self, waiting: Waiting, joined: Examples) -> bool:
        needs_two = hasattr(type(self.model), "classes_") and waiting.settings.measure._needs_two_classes
        return len(joined.y) > FEWEST_EXAMPLES and not (needs_two and (joined.y == joined.y[0]).all())

    def _prepare_for(self, joined: Examples) -> None:
        """Fit the model if it has waited until now, or if the last of these examples brings a new label."""
        model, declared = self.model, None
        known = self.waiting or model._state
        if hasattr(type(model), "classes_"):
            labels = known.examples.y if self.waiting else model.classes_
            declared = distinct_labels(labels, joined.y[-1:])
        if self.waiting or (declared is not None and len(declared) > len(model.classes_)):
            model._state = model._state_of(known.settings, known.columns, known.examples, declared)
        self.waiting = None

    def _p_value(self, row: Examples, group: Any, tau: float) -> float:
        state = self.model._state
        query = Query(state, state.points(row.X), group, self.model._threads)
        (compared,), counts, is_common = query.members, self.copies.counts, self.copies.is_common
        compared = np.arange(len(counts) - 1) if compared is None else compared
        if state.settings.mondrian:
            compared = compared[state.compared[compared] == self._column(row)]
        if is_common[-1]:
            above, at_least = np.sum(counts[compared] < counts[-1]), np.sum(counts[compared] <= counts[-1])
        else:
            rare = compared[~is_common[compared]] if is_common.any() else query.members[0]
            above, at_least = self._count_by_measure(query, row, rare)
        return float((above + tau * (at_least - above + 1)) / (len(compared) + 1))

    def _count_by_measure(self, query: Query, row: Examples, members: Ints | None) -> tuple[int, int]:
        """Return how many of the examples at `members`, or of all, score above the row, and how many above or level."""
        ((_, model, X, _),) = query.batches()
        if isinstance(self.model, ConformalRegressor):
            return count_at(model, X, scale_of(query.state.settings).forth(row.y)[0], members, query.n_jobs)
        tally = model.tally(X, query.n_jobs) if members is None else model.tally_among(X, members, query.n_jobs)
        return tally.above[0, self._column(row)], tally.at_least[0, self._column(row)]

    def _column(self, row: Examples) -> int:
        return int(self.model._state.bag.classes.tolist().index(row.y.tolist()[0]))
