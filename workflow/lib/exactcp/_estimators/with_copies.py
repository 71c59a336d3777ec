"""All that copies change in the answers, once the draw has left them out or one more could make it do so.

A label or target that would make a row a copy of an example is never ruled out. `copies.py` says why that is exact.

Where the features fix the target, as in a price list, a *twin* is a row with an example's features. It gets that
example's label or target, which is right whether a join has repeated the rows or they are independent. It can be missed
only if it is the first to contradict a twin. A bag has two such rows at most, since the table without one of them must
have no other contradiction. Of n + 1 rows with D distinct ones, the ranking misses ε·D at most, so all misses are
within ε·(n + 1) once there are 2/ε copies. For a twin, every example's score is 0. It weighs D/n of an example, so that
its p-values are those of n examples.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.distributions import UPPER
from exactcp._conformal.inductive import InductiveClassification, InductiveRegression
from exactcp._conformal.models import Predictor, Scorer
from exactcp._conformal.regions import Targets
from exactcp._conformal.ties import Tolerance
from exactcp._estimators.copies import Seen
from exactcp._estimators.labels import number_labels
from exactcp._estimators.query import Query, Regions
from exactcp._frames.rows import take_rows


@dataclass
class WithCopies(Query):
    seen: Seen

    def __post_init__(self) -> None:
        #: By row, the labels or targets with which it would be a copy of an example, ascending.
        self.outcomes = self.seen.outcomes(self.asked.rows)
        self.twins = np.array([] if self.seen.twin_weight is None else list(self.outcomes), np.intp)
        super().__post_init__()

    def _own_weights(self) -> Floats | None:
        if self.seen.twin_weight is None:
            return self.asked.weights
        weights = np.ones(self.size) if self.asked.weights is None else self.asked.weights.copy()
        weights[self.twins] *= self.seen.twin_weight
        return weights

    @property
    def needs_examples(self) -> bool:
        return len(self.twins) < self.size

    def _parts(self, rows: Ints, points: Any) -> Iterator[tuple[Ints, Any, Any]]:
        if len(self.twins):
            yield self._part_of_twins()
            rows = np.delete(rows, self.twins)
            points = take_rows(points, rows)
        if len(rows):
            yield from super()._parts(rows, points)

    def _part_of_twins(self) -> tuple[Ints, Any, Any]:
        """Their model predicts each row's outcome, and reads the rows as those outcomes."""
        outcomes = np.concatenate([self.outcomes[row] for row in self.twins])
        labels = self.strata.y
        zeros = np.zeros(len(labels))
        if self.classes is None:
            regression = InductiveRegression(_GivenTarget(), zeros, zeros, 1)
            return self.twins, regression, self.settings.scale.forth(outcomes)
        n_classes = len(self.classes)
        model = InductiveClassification(_GivenLabel(n_classes), Bag(labels, labels, n_classes), zeros, Tolerance(0.0))
        return self.twins, model, number_labels(outcomes, self.classes)

    def may_be_selected(self, are_hits: Callable[[np.ndarray], Bools]) -> Bools:
        """Copies of a null were left out of the examples, and so are left out here."""
        allowed = super().may_be_selected(are_hits)
        for row, outcomes in self.outcomes.items():
            allowed[row] = are_hits(outcomes).all()
        return allowed

    def _label_p_values(self, rows: Ints, by_rank: Floats) -> Floats:
        for place, row in enumerate(rows.tolist()):
            if row in self.outcomes:
                by_rank[place, number_labels(self.outcomes[row], self.classes)] = 1
        return by_rank

    def _weight_below(self, y: Floats) -> Ints:
        below = super()._weight_below(y)
        for row, targets in self.outcomes.items():
            if y[row] in targets:
                below[row] = 0
        return below

    def _regions_as_given(self, regions: Regions) -> Regions:
        regions = super()._regions_as_given(regions)
        for row, targets in self.outcomes.items():
            regions[row] = [_with_points(region, targets) for region in regions[row]]
        return regions

    def bounds(self, sides: Ints, chances: list[Fraction]) -> Floats:
        ends = super().bounds(sides, chances)
        for row, targets in self.outcomes.items():
            ends[row] = np.where(sides == UPPER, np.fmax(ends[row], targets[-1]), np.fmin(ends[row], targets[0]))
        return ends


def _with_points(region: Floats, points: Floats) -> Floats:
    is_inside = ((region[:, :1] <= points) & (points <= region[:, 1:])).any(axis=0)
    outside = points[~is_inside]
    return np.sort(np.vstack([region, np.column_stack([outside, outside])]), axis=0)


class _GivenTarget(Predictor):
    targets = Targets(np.empty(0), offset=0.0, spread=0.0, tolerance=0.0)

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        return X


class _GivenLabel(Scorer):
    def __init__(self, n_classes: int) -> None:
        self.labels = np.arange(n_classes)

    def scores(self, X: Ints, n_jobs: int) -> Floats:
        return (X[:, None] != self.labels).astype(float)
