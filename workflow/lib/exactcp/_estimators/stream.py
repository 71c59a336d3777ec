"""Online conformal prediction: each row of a stream is asked about, and then joins the earlier ones.

Every score must be a function of the bag with the new row in it, and the rules here keep to that. While a bag is too
small to fit on, or of one class, there is no model to ask. A label gets its column when it first arrives.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from exactcp._estimators.labels import distinct_labels
from exactcp._estimators.query import Query
from exactcp._estimators.state import About, Examples, Settings, State
from exactcp._frames.columns import Columns

FEWEST_EXAMPLES = 10


class Waiting(NamedTuple):
    """The first rows of a stream, while a model cannot yet be fitted on them."""

    settings: Settings
    columns: Columns
    examples: Examples


class Step(NamedTuple):
    """One row, before it is learnt."""

    state: State
    row: Examples
    outcome: Any  # as the measure sees it: the label's number, or the target on its scale
    n_jobs: int

    def query(self, state: State | None = None) -> Query:
        """Return the row as it is put to the model, or to a `state` that ranks it otherwise."""
        return Query(state or self.state, self.row.X, self.row.groups, self.n_jobs)


def check_streamable(state: State) -> None:
    for name in ("weights", "clusters"):
        if getattr(state.examples, name) is not None:
            raise ValueError(f"The model was fitted with {name}, which the rows of a stream lack. Fit it without them.")


def within_window(model: Any, window: int | None) -> Any:
    """Let a model forget its oldest examples. A pilot that loses one is learnt anew, so then a quarter goes at once."""
    if window is not None and (n := model.n_examples_) > window:
        state = model._state
        kept = np.arange(n - (window if state.roles is None else 3 * window // 4), n)
        # A label keeps its column when its last example goes.
        with model._writing():
            model._update(state.columns, state.examples.take(kept), kept, state.bag.classes)
    return model


class Stream:
    """A copy of a full conformal estimator, and a batch of rows for it.

    Iterating yields a `Step` for each row, or None while there is no model, and then learns the row. Afterwards,
    `model` and `waiting` are those to give to the next batch's stream.
    """

    def __init__(
        self, model: Any, waiting: Waiting | None, X: Any, y: Any, groups: Any, window: int | None = None
    ) -> None:
        # A fitted state is never changed, so the copy may share it.
        self.model = model = copy.copy(model)
        self.window = window
        if model.__sklearn_is_fitted__():
            check_streamable(model._state)
            columns, self.batch = model._read_more(X, y, About(groups))
            model._state = model._with_columns(model._state, columns)
        elif waiting:
            columns, self.batch = model._more_examples(waiting.columns, X, y, About(groups))
            waiting = waiting._replace(columns=columns)
        else:
            settings = model._settings()
            columns, self.batch = model._first_examples(settings, X, y, About(groups))
            waiting = Waiting(settings, columns, self.batch.take(np.arange(0)))
        self.waiting, self.has_labels = waiting, hasattr(type(model), "classes_")
        # A bad target is refused now, and not after the rows before it.
        self.outcomes = self.known.settings.scale.of_examples(self.batch.y)

    @property
    def known(self) -> Any:
        """The settings, columns and examples so far."""
        return self.waiting or self.model._state

    def __iter__(self) -> Iterator[Step | None]:
        for position, outcome in enumerate(self.outcomes.tolist()):
            model, old, row = self.model, self.known.examples, self.batch.take(np.array([position]))
            joined = old.followed_by(row, model._joined(old.y, row.y))
            if self.waiting and not self._can_start(joined):
                yield None
                self.waiting = self.waiting._replace(examples=joined)
                continue
            self._prepare_for(joined)
            state = model._state
            outcome = state.bag.classes.tolist().index(outcome) if state.bag.n_classes else outcome
            yield Step(state, row, outcome, model._threads)
            model._update(state.columns, joined, np.arange(len(old.y)), state.declared)
            within_window(model, self.window)

    def keep_copies(self) -> None:
        """Let no example be left out as a copy, from now on. That would make p-values too large to be uniform."""
        settings = replace(self.known.settings, copies="keep")
        if self.waiting:
            self.waiting = self.waiting._replace(settings=settings)
        elif (state := self.known).members is None:
            self.model._state = replace(state, settings=settings, seen=None)
        else:
            self.model._state = self.model._state_of(settings, state.columns, state.examples, state.declared)

    def _can_start(self, joined: Examples) -> bool:
        needs_two = self.has_labels and self.known.settings.measure._needs_two_classes
        return len(joined.y) > FEWEST_EXAMPLES and not (needs_two and (joined.y == joined.y[0]).all())

    def _prepare_for(self, joined: Examples) -> None:
        """Fit the model if it has waited until now, or if the last of these examples brings a new label."""
        model, known, declared = self.model, self.known, None
        if self.has_labels:
            declared = distinct_labels(known.examples.y if self.waiting else model.classes_, joined.y[-1:])
        if self.waiting or (declared is not None and len(declared) > len(model.classes_)):
            roles = None if self.waiting else known.roles
            model._state = model._state_of(known.settings, known.columns, known.examples, declared, roles)
        self.waiting = None
