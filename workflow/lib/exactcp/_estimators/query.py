"""Test rows put to one model: who answers for each, whom it is ranked among, and the answers in the user's units."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.distributions import LOWER, UPPER
from exactcp._conformal.p_values import Reference, Tally, best_labels
from exactcp._conformal.strata import Strata
from exactcp._conformal.unimodal import without_dips
from exactcp._estimators.doubts import Doubts
from exactcp._estimators.draw import Draw
from exactcp._estimators.examples import Asked
from exactcp._estimators.settings import Settings
from exactcp._estimators.unfamiliar import N_DONORS, Familiar, Unfamiliar
from exactcp._frames.rows import count_rows, take_rows
from exactcp._jit.threads import blocks
from exactcp._progress import progress
from exactcp.measures._model_keys import row_keys

Regions = list[Sequence[Floats]]  # for each row and level, an array (pieces, 2)
_FEW_ROWS = 100


class Evaluation(NamedTuple):
    p: Floats
    best: Ints
    tally: Tally


class Detour(NamedTuple):
    """Some rows that another model of the same examples answers for."""

    rows: Ints
    model: Any
    points: Floats  # of those rows, as that model takes them


@dataclass
class Query:
    """It has all that it needs of one fit, so its answers are whole whatever other threads do meanwhile."""

    settings: Settings
    draw: Draw
    strata: Strata
    model: Any
    bag: Bag
    asked: Asked
    points: Any  # the rows as the model takes them
    n_jobs: int
    familiar: Familiar | None  # if the answers widen for rows unlike the examples
    detours: Sequence[Detour] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if self.asked.groups is not None and self.strata.groups is None:
            raise ValueError("groups is given, but the examples have none. Pass groups to fit or calibrate too.")
        self.size = count_rows(self.asked.rows)
        self.reference = Reference.of(self.strata, self.size, self.asked.groups, self._own_weights())

    def _own_weights(self) -> Floats | None:
        return self.asked.weights

    @property
    def classes(self) -> Any:
        return self.bag.classes

    @cached_property
    def firsts(self) -> Ints:
        """One row of each group."""
        if self.asked.groups is None:
            return np.zeros(1, np.intp)
        return np.unique(self.asked.groups, return_index=True)[1]

    @cached_property
    def counts(self) -> Ints:
        """For each of those rows and each label, the number of examples that it is ranked among."""
        strata = self.reference.strata
        return strata.by_label(strata.sizes, self.reference.group[self.firsts])

    @property
    def needs_examples(self) -> bool:
        """Whether any row's answer rests on its rank."""
        return True

    def batches(self) -> Iterator[tuple[Ints, Any, Any, Reference]]:
        """Yield the positions of some rows, the model that answers for them, their points and their reference."""
        # To set up a bar takes longer than to answer a row.
        with progress("Predicting", "row", self.size) if self.size > _FEW_ROWS else nullcontext() as bar:
            for rows, model, points in self._parts(np.arange(self.size), self.points):
                yield rows, model, points, self.reference.take(rows)
                if bar is not None:
                    bar.update(len(rows))

    def _parts(self, rows: Ints, points: Any) -> Iterator[tuple[Ints, Any, Any]]:
        for detour in self.detours:
            is_asked, stays = np.isin(detour.rows, rows), ~np.isin(rows, detour.rows)
            yield from self._parts_of(detour.model, detour.rows[is_asked], detour.points[is_asked])
            rows, points = rows[stays], points[stays]
        yield from self._parts_of(self.model, rows, points)

    def _parts_of(self, whole: Any, rows: Ints, points: Any) -> Iterator[tuple[Ints, Any, Any]]:
        for part, model, of_part in whole.parts(points, self.n_jobs) if len(rows) else []:
            yield rows[part], model, of_part

    @cached_property
    def unfamiliar(self) -> Unfamiliar | None:
        """The rows whose answers widen, if there are any."""
        found = None if self.familiar is None else self.familiar.unfamiliar(self.points)
        return found if found is not None and len(found.rows) else None

    def may_be_selected(self, are_hits: Callable[[np.ndarray], Bools]) -> Bools:
        return np.ones(self.size, bool)

    # Classes

    def taus(self, smoothed: bool) -> Floats:
        """Seeded by the rows too: the same call gives the same answer, but a stream of calls gets fresh numbers."""
        if not smoothed:
            return np.ones(self.size)
        rows = row_keys(self.points) if self.settings.reads == "anything" else self.points
        rng = np.random.default_rng([self.settings.seed, int(self.counts.sum()), zlib.crc32(rows.data)])
        return 1 - rng.random(self.size)

    def evaluate(self, taus: Floats, only_p: bool = False) -> Evaluation:
        """Return each label's p-value and, unless `only_p`, the best label and the tally."""
        shape = self.size, self.strata.n_labels
        result = Evaluation(np.empty(shape), np.empty(self.size, dtype=np.intp), Tally.blank(*shape))
        for rows, model, points, reference in self.batches():
            tally = model.tally(points, reference, self.n_jobs)
            p = self._label_p_values(rows, reference.p_values(tally.at_least, tally.above, taus[rows, None]))
            result.p[rows] = p
            if not only_p:
                result.best[rows] = best_labels(p, tally.scores, model.tolerance)
                result.tally.fill(rows, tally)
        self._widen_sets(result.p, taus)
        return result._replace(p=without_dips(result.p, self.bag))

    def _widen_sets(self, p: Floats, taus: Floats) -> None:
        """A row with unfamiliar cells may have any label that it would have with the cells of two of the donors."""
        if self.familiar is None or self.unfamiliar is None:
            return
        for block in blocks(len(self.unfamiliar.rows), _FEW_ROWS):
            rows = self.unfamiliar.rows[block]
            owners = np.repeat(rows, N_DONORS)
            of_donors = np.empty((len(owners), p.shape[1]))
            for part, model, points in self.model.parts(self.familiar.with_donors(self.unfamiliar, block), self.n_jobs):
                reference = self.reference.take(owners[part])
                tally = model.tally(points, reference, self.n_jobs)
                of_donors[part] = reference.p_values(tally.at_least, tally.above, taus[owners[part], None])
            second_best = np.sort(of_donors.reshape(len(rows), N_DONORS, -1), axis=1)[:, -2]
            p[rows] = np.maximum(p[rows], second_best * self.unfamiliar.degrees[block, None].clip(max=1))

    def _label_p_values(self, rows: Ints, by_rank: Floats) -> Floats:
        return by_rank

    def probability_bounds(self, shared: bool) -> Floats:
        bounds = np.empty((self.size, len(self.classes), 2))
        for rows, model, points, reference in self.batches():
            bounds[rows] = model.probability_bounds(points, reference, shared, self.n_jobs)
        return bounds

    # Targets

    @property
    def limits(self) -> tuple[float, float]:
        """Beyond these, on the measure's scale, a target is stranger than any example."""
        return getattr(self.model, "limits", (-np.inf, np.inf))

    @property
    def limits_as_given(self) -> Floats:
        """The same in the target's own units, and within its range."""
        return self.settings.scale.back(np.array(self.limits, float), np.array([LOWER, UPPER]))

    @cached_property
    def doubts(self) -> Doubts | None:
        if self.familiar is None or self.unfamiliar is None:
            return None
        return Doubts.of(self.familiar, self.unfamiliar, self.points, self._predicted, self.reference, self.limits)

    def _predicted(self, points: Floats) -> Floats:
        predictions = np.empty(len(points))
        for rows, model, of_part in self.model.parts(points, self.n_jobs) if len(points) else []:
            predictions[rows] = model.predict(of_part, self.n_jobs)
        return predictions

    def predictions(self) -> Floats:
        predictions = np.empty(self.size)
        for rows, model, points, _ in self.batches():
            predictions[rows] = model.predict(points, self.n_jobs)
        return self.settings.scale.back(predictions)

    def target_p_values(self, y: Floats) -> Floats:
        at_least = self.reference.totals - self._weight_below(y)[:, None]
        return self.reference.p_values(at_least)[:, 0] * self.settings.scale.holds(y)

    def _weight_below(self, y: Floats) -> Ints:
        targets = self.settings.scale.forth(y)
        below = np.empty(self.size, np.int64)
        for rows, model, points, reference in self.batches():
            below[rows] = model.weight_below(points, targets[rows], reference, self.n_jobs)
        if self.doubts is not None:
            self.doubts.widen_p_values(below, targets)
        return below

    def thresholds(self, levels: Sequence[float | Fraction]) -> Ints:
        return np.column_stack([self.reference.thresholds(level) for level in levels])

    def regions(self, thresholds: Ints) -> Regions:
        found: dict[int, Sequence[Floats]] = {}
        for rows, model, points, reference in self.batches():
            regions = model.regions(points, thresholds[rows], reference, self.n_jobs)
            found.update(zip(rows.tolist(), _never_empty(regions, model, points), strict=True))
        return self._finished(found, thresholds)

    def predictions_and_regions(self, thresholds: Ints) -> tuple[Floats, Regions]:
        predictions = np.empty(self.size)
        found: dict[int, Sequence[Floats]] = {}
        for rows, model, points, reference in self.batches():
            predictions[rows], regions = model.predictions_and_regions(points, thresholds[rows], reference, self.n_jobs)
            found.update(zip(rows.tolist(), _never_empty(regions, model, points), strict=True))
        return self.settings.scale.back(predictions), self._finished(found, thresholds)

    def _finished(self, by_row: dict[int, Sequence[Floats]], thresholds: Ints) -> Regions:
        regions = [by_row[row] for row in range(self.size)]
        if self.doubts is not None:
            self.doubts.widen_regions(regions, thresholds)
        return self._regions_as_given(regions)

    def _regions_as_given(self, regions: Regions) -> Regions:
        return self.settings.scale.regions_back(regions)

    def bounds(self, sides: Ints, chances: list[Fraction]) -> Floats:
        """Return for each row the bounds on these sides that hold with these chances."""
        thresholds = self.thresholds(chances)
        ends = np.empty(thresholds.shape)
        for rows, model, points, reference in self.batches():
            ends[rows] = model.bounds(points, sides, thresholds[rows], reference, self.n_jobs)
        ends = np.where(np.isinf(ends), ends, ends.clip(*self.limits))
        if self.doubts is not None:
            self.doubts.widen_bounds(ends, sides, thresholds)
        return self.settings.scale.back(ends, sides)

    def cdf(self, y: Floats, taus: Floats | None) -> Floats:
        """`y` has the shape (rows, points). With no `taus`, a target that is likely by itself counts whole."""
        scale = self.settings.scale
        is_possible = scale.takes(y)
        targets = np.full(y.shape, -np.inf)
        targets[is_possible] = scale.forth(y[is_possible])
        reached = targets
        if taus is None:
            reached, taus = np.nextafter(targets, np.inf), np.full(self.size, 0.5)
        below = np.empty(y.shape, np.int64)
        above = np.empty(y.shape, np.int64)
        for rows, model, points, reference in self.batches():
            for row, distribution in zip(rows, model.distributions(points, reference, self.n_jobs), strict=True):
                below[row] = distribution.passed(UPPER, reached[row])
                above[row] = distribution.passed(LOWER, targets[row])
        # This is the smoothed p-value of the score "how low the target is".
        cdf = self.reference.p_values(self.reference.totals - above, below, taus[:, None])
        if self.doubts is not None:
            self.doubts.widen_cdf(cdf, targets)
        return np.select([~is_possible | (y < scale.low), y >= scale.high], [0.0, 1.0], cdf)


def _never_empty(rows: Regions, model: Any, points: Any) -> Iterator[Sequence[Floats]]:
    """A model that changes with the target can reject them all. Its prediction is a larger region, and as valid."""
    for place, regions in enumerate(rows):
        if all(map(len, regions)):
            yield regions
        else:
            prediction = model.predict(take_rows(points, np.array([place])), 1)
            yield [region if len(region) else np.tile(prediction, (1, 2)) for region in regions]
