"""What explains the answers of a fit."""

from typing import Any

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.unfamiliar import Familiar
from exactcp._explain.explainer import Explainer, Trial
from exactcp._explain.stand_in import mixed_rows
from exactcp._frames.derived import own_columns
from exactcp._pilot.shuffle import shuffled

NEEDS_DEFAULT = "Explanations need the default measure: Auto for classes, or AutoResidual for regression."
_MOST_USUAL = 1000


def can_explain(measure: Any) -> bool:
    """The measures that widen their answers are those whose models have a `glance`."""
    return measure._widens


def explainer_of(fitted: Fitted, n_jobs: int = 1) -> Explainer:
    if not can_explain(fitted.settings.measure):
        raise ValueError(NEEDS_DEFAULT)
    fitted.check_calibrated()
    return _FitExplainer(fitted, n_jobs)


def unfamiliar_cells(familiar: Familiar, points: Floats) -> Bools:
    """Mark them in the user's own columns."""
    found, owners = familiar.unfamiliar(points), own_columns(familiar.bag)
    rows, places = np.nonzero(found.cells)
    marks = np.zeros((len(points), owners.max() + 1), bool)
    marks[found.rows[rows], owners[places]] = True
    return marks


class _FitExplainer(Explainer):
    def __init__(self, fitted: Fitted, n_jobs: int) -> None:
        learnt = fitted.recent.get("explanations", dict)
        super().__init__(fitted.columns, fitted.classes, fitted.strata.groups is not None, learnt, n_jobs)
        self.fitted = fitted

    def _points(self, X: Any) -> Floats:
        return self.fitted.points_of(X)

    @property
    def _without_copies(self) -> Ints | None:
        """The examples that are not left out as copies, or None for all. Further rows of a cluster are no copies."""
        return self.fitted.draw.members if self.fitted.all_examples.clusters is None else None

    def _ordinary(self) -> Bag:
        """Copies would make a new row look more alone than an example. The labels take no part."""
        examples, members = self.fitted.all_examples, self._without_copies
        if members is not None:
            examples = examples.take(members)
        rows = self.columns.standard(examples.X)
        bag = Bag(rows, np.zeros(len(rows)), seed=self.fitted.settings.seed, categorical=self.columns.categorical)
        return bag._replace(clusters=examples.clusters)

    def _examples(self) -> tuple[Floats, Ints] | None:
        positions = self.fitted.given_positions
        if positions is None:
            return None
        members = self._without_copies
        rows = slice(len(positions)) if members is None else members[members < len(positions)]
        return self.fitted.points(self.fitted.all_examples.X[rows]), positions[rows]

    def _mixed(self) -> Trial:
        return self._trial(mixed_rows(self.fitted.bag))

    def _usual(self) -> Trial:
        """A model is too sure of its pilot, so the rows are none of those."""
        bag = self.fitted.bag
        rows = shuffled(bag, among=None if bag.in_pilot is None else ~bag.in_pilot)[:_MOST_USUAL]
        return self._trial(Bag(bag.X[rows], None))

    def _trial(self, bag: Bag) -> Trial:
        model, scale = self.fitted.model, self.fitted.settings.scale
        if self.classes is None:
            return Trial(bag, lambda level: scale.back(model.glance(bag.X, level, self.n_jobs)))
        return Trial(bag, lambda level: model.glance(bag.X, self.n_jobs))

    def _unfamiliar(self, points: Floats) -> Bools:
        return unfamiliar_cells(self.fitted.familiar, points)
