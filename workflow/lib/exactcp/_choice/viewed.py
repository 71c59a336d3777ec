"""The choice for regression under each view of the targets. Nearly always, one view serves all that matters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._checks import LARGEST
from exactcp._choice.cutting import Wanted, wanted_at
from exactcp._choice.regression import ChosenRegression
from exactcp._choice.views import Outline, View, Zone, zones
from exactcp._conformal.bag import Bag
from exactcp._conformal.ends import INFINITE, limits_of
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.stretches import Scale, Stretch, regions_in
from exactcp._recent import Recent

_ROUNDING = 1e-9  # far more than a way to the logarithm and back loses


class Viewed(RegressionModel):
    def __init__(self, bag: Bag, fit: Callable[[Bag, int], ChosenRegression], n_jobs: int, own: Any = None) -> None:
        """`own` may be the model of the examples' own view."""
        self.bag, self.fit, self.view = bag, fit, Outline.of(bag.y).view(bag.X)
        self.own: ChosenRegression = own or fit(self.view.bag(bag), n_jobs)
        self.others: Recent[ChosenRegression] = Recent()
        values = np.zeros(len(bag.y))
        values[self.view.tame(len(values))] = self.own.targets.values
        self.targets = self.own.targets._replace(values=values)

    @cached_property
    def zones(self) -> list[Zone]:
        return zones(self.bag.y)

    @property
    def candidates(self) -> Any:
        return self.own.candidates

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        view = Outline.of(bag.y).view(bag.X)
        if bag.in_pilot is not None or view.logarithm != self.view.logarithm or view.wild or self.view.wild:
            return None
        own = self.own.updated(view.bag(bag), kept, n_jobs)
        return None if own is None else type(self)(bag, self.fit, n_jobs, own)

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[Ints, Self, Floats]]:
        return ((rows, self, points) for rows, _, points in self.own.parts(X, n_jobs))

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        if self.view.logarithm is None:
            return self.own.predict(X, n_jobs)
        return self.view.logarithm.targets(self.own.outcomes(X, n_jobs)).mean(axis=1)

    def glance(self, X: Floats, level: float, n_jobs: int) -> Floats:
        return (self.view.logarithm or Scale()).targets(self.own.glance(X, level, n_jobs))

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        return self._wanted_stretches(X, wanted_at(at, len(X)), n_jobs)

    def regions(self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        """They are right only for the candidates that are no strays, unless a level is too high to rule those out."""
        wanted = []
        for row, threshold in enumerate(thresholds.max(axis=1).tolist()):
            rules_out = threshold <= reference.totals[row, 0]
            wanted.append(Wanted(*self._ends, reference.weights(row)[0], threshold) if rules_out else Wanted())
        rows = enumerate(self._wanted_stretches(X, wanted, n_jobs))
        return [regions_in(stretches, thresholds[row], self.targets, reference.stratum(row)) for row, stretches in rows]

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return limits_of(self.bag)

    def _wanted_stretches(self, X: Floats, wanted: list[Wanted], n_jobs: int) -> Iterator[Iterable[Stretch]]:
        by_row = [self._views(x, each) for x, each in zip(X, wanted, strict=True)]
        asked: dict[View, dict[int, Wanted]] = defaultdict(dict)
        for row, views in enumerate(by_row):
            for view in self._of_tame_candidates(views):
                its_zones = [zone for zone, each in views if each == view]
                asked[view][row] = self._as_seen(wanted[row], view, its_zones[0].low, its_zones[-1].high)

        # Each model answers for its rows in one batch, which is read row by row.
        answers = {}
        for view, rows in asked.items():
            model = self.own if view == self.view else self.others.get(view, partial(self.fit, view.bag(self.bag), 1))
            answers[view] = model.targets.offset, model.wanted_stretches(X[list(rows)], list(rows.values()), n_jobs)
        for views in by_row:
            of_row = {view: (answers[view][0], next(answers[view][1])) for view in self._of_tame_candidates(views)}
            yield self._by_zone(views, of_row)

    def _views(self, x: Floats, wanted: Wanted) -> list[tuple[Zone, View]]:
        reached = [zone for zone in self.zones if zone.low <= wanted.high and wanted.low < zone.high]
        return [(zone, zone.outline.view(self.bag.X, x)) for zone in reached]

    def _as_seen(self, wanted: Wanted, view: View, low: float, high: float) -> Wanted:
        """Return what is wanted of the model of a view that holds only from `low` to `high`."""
        ends = np.array([max(wanted.low, low), min(wanted.high, high)])
        values = view.values(ends + _ROUNDING * np.abs(ends) * [-1, 1])
        # Regions are closed, so a stretch that stops just short of the low end still counts.
        low, high = np.nextafter(values, [-np.inf, np.inf]).tolist()
        # What counts as a tie follows from the own view's targets, which the model of another does not know.
        if view != self.view or not len(wanted.weights):
            return Wanted(low, high)
        return Wanted(low, high, np.delete(wanted.weights, view.wild), wanted.threshold)

    def _of_tame_candidates(self, views: list[tuple[Zone, View]]) -> set[View]:
        return {view for _, view in views if len(self.bag.y) not in view.wild}

    def _by_zone(
        self, views: list[tuple[Zone, View]], by_view: dict[View, tuple[float, list[Stretch]]]
    ) -> Iterator[Stretch]:
        for zone, view in views:
            if view not in by_view:
                yield self._of_wild_candidates(zone, view)
                continue
            offset, stretches = by_view[view]
            scale = view.logarithm or Scale()
            for stretch in stretches:
                low, high = scale.targets(np.array([stretch.low, stretch.high])).tolist()
                low, high = max(low, zone.low), min(high, zone.high)
                if low < high:
                    prediction = stretch.prediction + (offset - self.targets.offset)
                    stretch = self._with_wild(stretch, view) if view.wild else stretch
                    yield stretch._replace(prediction=prediction, low=low, high=high, scale=scale)

    def _with_wild(self, stretch: Stretch, view: View) -> Stretch:
        n = len(self.bag.y)
        tame = view.tame(n + 1)
        residuals, slopes, spreads = INFINITE * np.sign(self.bag.y - np.median(self.bag.y)), np.zeros(n), np.ones(n + 1)
        residuals[tame[:-1]], slopes[tame[:-1]], spreads[tame] = stretch.residuals, stretch.slopes, stretch.spreads
        return stretch._replace(residuals=residuals, slopes=slopes, spreads=spreads)

    def _of_wild_candidates(self, zone: Zone, view: View) -> Stretch:
        """Tame examples score 0, and wild ones their distance from the median."""
        y = np.append(self.bag.y, zone.low if zone.low > -np.inf else -LARGEST)
        median = np.median(y)
        residuals = y - median
        residuals[view.tame(len(y))] = 0
        return Stretch(median - self.targets.offset, residuals[:-1], np.zeros(len(y) - 1), None, zone.low, zone.high)
