"""Online conformal prediction: each row of a stream is asked about, and then joins the earlier ones.

Every score must be a function of the bag with the new row in it, and the rules here keep to that. While a bag is too
small to fit on, or of one class, there is no model to ask. A label gets its column when it first arrives.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from exactcp._estimators.examples import About, Asked, Examples
from exactcp._estimators.full import FullEstimator
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.holding import copy_holding, held_by
from exactcp._estimators.labels import distinct_labels
from exactcp._estimators.settings import Settings
from exactcp._estimators.tasks import Classification
from exactcp._frames.columns import Columns
from exactcp._jit.threads import count_threads

FEWEST_EXAMPLES = 10


class Waiting(NamedTuple):
    """The first rows of a stream, while a model cannot yet be fitted on them."""

    settings: Settings
    columns: Columns
    examples: Examples


class Step(NamedTuple):
    """One row, before it is learnt."""

    fitted: FullFit
    row: Examples
    outcome: Any  # as the measure sees it: the label's number, or the target on its scale
    n_jobs: int

    @property
    def asked(self) -> Asked:
        return Asked(self.row.X, self.row.groups)


def check_streamable(fitted: FullFit) -> None:
    for name in ("weights", "clusters"):
        if getattr(fitted.examples, name) is not None:
            raise ValueError(f"The model was fitted with {name}, which the rows of a stream lack. Fit it without them.")


def within_window(fitted: FullFit, window: int | None, n_jobs: int) -> FullFit:
    """Forget the oldest examples. A pilot that loses one is learnt anew, so then a quarter goes at once."""
    if window is None or fitted.n_examples <= window:
        return fitted
    n_kept = 3 * window // 4 if fitted.draw.is_sample else window
    # A label keeps its column when its last example goes.
    return fitted.forget(np.arange(fitted.n_examples - n_kept), n_jobs, declared=fitted.classes)


class Stream:
    """A batch of rows for a full conformal estimator, which stays as it is.

    Iterating yields a `Step` for each row, or None while there is no model, and then learns the row. Afterwards,
    `model` and `waiting` are those to give to the next batch's stream.
    """

    def __init__(
        self, model: FullEstimator, waiting: Waiting | None, X: Any, y: Any, groups: Any, window: int | None = None
    ) -> None:
        self._model = model
        self._window = window
        self._n_jobs = count_threads(model.n_jobs)
        #: The settings, columns and examples so far.
        self.known: FullFit | Waiting
        fitted = held_by(model)
        if fitted is not None:
            check_streamable(fitted)
            columns, self.batch = fitted.read_more(X, y, About(groups))
            self.known = fitted.with_columns(columns, self._n_jobs)
        elif waiting is not None:
            columns, self.batch = waiting.settings.more_examples(waiting.columns, X, y, About(groups))
            self.known = waiting._replace(columns=columns)
        else:
            settings = model._settings()
            columns, self.batch = settings.first_examples(X, y, About(groups))
            self.known = Waiting(settings, columns, self.batch.take(np.arange(0)))
        # A bad target is refused now, and not after the rows before it.
        self._outcomes = self.known.settings.scale.of_examples(self.batch.y)

    @property
    def waiting(self) -> Waiting | None:
        return self.known if isinstance(self.known, Waiting) else None

    @property
    def model(self) -> Any:
        """A copy of the estimator that has learnt the rows so far."""
        return copy_holding(self._model, self.known if isinstance(self.known, FullFit) else None)

    def __iter__(self) -> Iterator[Step | None]:
        for position, outcome in enumerate(self._outcomes.tolist()):
            row = self.batch.take(np.array([position]))
            if isinstance(self.known, Waiting):
                joined = self.known.settings.joined(self.known.examples, row)
                if not self._can_start(joined):
                    yield None
                    self.known = self.known._replace(examples=joined)
                    continue
            fitted = self._ready_for(row)
            if fitted.classes is not None:
                outcome = fitted.classes.tolist().index(outcome)
            yield Step(fitted, row, outcome, self._n_jobs)
            fitted = fitted.learn(fitted.columns, row, self._n_jobs)
            self.known = within_window(fitted, self._window, self._n_jobs)

    def keep_copies(self) -> None:
        """Let no example be left out as a copy, from now on. That would make p-values too large to be uniform."""
        if isinstance(self.known, Waiting):
            self.known = self.known._replace(settings=replace(self.known.settings, copies="keep"))
        else:
            self.known = self.known.keeping_copies(self._n_jobs)

    @property
    def _has_labels(self) -> bool:
        return isinstance(self.known.settings.task, Classification)

    def _can_start(self, joined: Examples) -> bool:
        needs_two = self._has_labels and self.known.settings.measure._needs_two_classes
        is_one_class = (joined.y == joined.y[0]).all()
        return len(joined.y) > FEWEST_EXAMPLES and not (needs_two and is_one_class)

    def _ready_for(self, row: Examples) -> FullFit:
        """Return the fit so far. It is made now if the stream has waited, or if the row brings a new label."""
        known = self.known
        known.examples.check_alike(row)
        if isinstance(known, Waiting):
            declared = distinct_labels(known.examples.y, row.y) if self._has_labels else None
            return FullFit.of(known.settings, known.columns, known.examples, self._n_jobs, declared)
        if self._has_labels:
            declared = distinct_labels(known.classes, row.y)
            if len(declared) > len(known.classes):
                return known.refitted(self._n_jobs, declared=declared)
        return known
