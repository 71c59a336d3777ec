"""For regression: a blend of the trends, of kriging, and of each trend with its residuals kriged.

The parts that krige share their weights w_j. So with the shares of the parts, the blend predicts

    trend(x) + Σ w_j·(pull·y_j − taken(x_j)),

where `pull` is the share of those parts, and `taken` is the part of the trend whose residuals are kriged. That is a
line in a test row's target. The score is the residual over a spread, leaning to one side as `regions` has it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import Bands, LineConsumer, LineModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines, Targets, centre_targets, regions
from exactcp._conformal.stretches import Stretch
from exactcp._pilot.blend import Parts, best_shares, candidates_table
from exactcp._pilot.boosting import Squared
from exactcp._pilot.learners import Learners, LeftOut, Rows, pilot_of
from exactcp._pilot.model import PilotModel, Readings, in_blocks
from exactcp._pilot.ranked import Moves
from exactcp._pilot.spreads import Spreads
from exactcp._pilot.storable import storable

TIE = 1e-7
_NEIGHBOURS, _MOST_LEFT_OUT = 36, 12_000
_NEAREST, _FEATURES_AS_CLUES = 8, 16

storable(Targets)


def _tamed(values: Floats) -> Floats:
    """Pull in the few values that lie farther from all the others than those do from each other."""
    tail = max(len(values) // 1000, 2)
    low, high = np.sort(values)[[tail, -1 - tail]]
    return values.clip(2 * low - high, 2 * high - low) if low < high else values


@storable
@dataclass(frozen=True)
class TargetParts:
    """What gives each part's prediction from the pilot alone, in the blend's own unit."""

    learners: Learners
    y: Floats  # of the pilot
    trends: Floats  # (rows of the pilot, trends)
    clues: Ints  # the features that may tell of the size of the noise

    def of(self, rows: Rows, their_trends: Floats) -> tuple[Parts, Floats]:
        """Return also the clues to the size of the noise. `their_trends` are those of the rows' neighbours."""
        weights, deviations = self.learners.kriged(rows)
        near = self.y[rows.neighbours]
        left = near[:, :, None] - their_trends
        trends = rows.trends[:, 0]
        kriged = (weights * near).sum(axis=1, keepdims=True)
        parts = Parts(trends, kriged, corrected=trends + np.einsum("ij,ijk->ik", weights, left))

        left_by_all = np.abs(left).mean(axis=1)
        left_by_nearest = np.abs(left[:, :_NEAREST]).mean(axis=1)
        scatter = np.abs(near[:, :_NEAREST] - kriged).mean(axis=1)
        clues = np.column_stack([rows.features[:, self.clues], deviations, left_by_all, left_by_nearest, scatter])
        return parts, clues


def _trends_of_neighbours(left_out: LeftOut) -> Floats:
    """Return, for each left-out row, its neighbours' trends by the model that has left it out.

    The other folds' trees have learnt the row's target, and would pass it on through its neighbours. Ridge has one
    model and does so too, but little, and against itself: it takes a share of that row's residual out of theirs.
    """
    return np.dstack([fits[left_out.folds[:, None] % len(fits), left_out.rows.neighbours] for fits in left_out.fits])


def _robust_shares(residuals: Floats) -> Floats:
    """Return the best shares by reweighted least squares, so that a few large residuals do not decide."""
    sizes = np.ones(len(residuals))
    for _ in range(3):
        shares = best_shares(residuals / np.sqrt(sizes + sizes.mean() + 1e-12)[:, None])
        sizes = np.abs(residuals @ shares)
    return shares


def _blended(parts: Parts, shares: Parts) -> Floats:
    return parts.stacked() @ shares.stacked()


def _with_disagreement(clues: Floats, parts: Parts, shares: Parts) -> Floats:
    """Add to the clues the blend's prediction, and how far the parts lie from it."""
    blended = _blended(parts, shares)[:, None]
    more = np.column_stack([blended, parts.stacked().std(axis=1), parts.trends - blended, parts.kriging - blended])
    # Rounded, since a part that is the whole blend differs from it by rounding errors, on which no tree must cut.
    return np.column_stack([clues, np.round(more, 9)])


@storable
@dataclass(frozen=True)
class TargetBlend:
    """What the pilot teaches. It learns in a unit of its own, and its readings are in the targets' unit."""

    all_targets: Floats  # of the whole pilot, also where only some rows are used
    targets: Targets
    unit: float
    parts: TargetParts
    shares: Parts
    spreads: Spreads
    candidates: pd.DataFrame

    @classmethod
    def fit(cls, bag: Bag, n_jobs: int) -> Self:
        pilot = pilot_of(bag)
        targets = centre_targets(pilot.y, shift=True, tolerance=TIE)
        tamed = _tamed(targets.values)
        unit = np.abs(tamed).mean() or abs(targets.offset) or 1.0
        y = tamed / unit

        learners, left_out = Learners.fit(pilot, y[:, None], Squared(), _NEIGHBOURS, _MOST_LEFT_OUT, n_jobs)
        trends = np.hstack([fits.mean(axis=0) for fits in left_out.fits])
        most_important = np.argsort(-learners.importances, kind="stable")[:_FEATURES_AS_CLUES]
        parts = TargetParts(learners, y, trends, most_important)

        predicted, clues = parts.of(left_out.rows, _trends_of_neighbours(left_out))
        truth = y[: len(clues)]
        judged = (truth[:, None] - predicted.stacked())[: left_out.n_judges]
        shares = Parts.unstacked(_robust_shares(judged), len(learners.trends))

        residuals = truth - _blended(predicted, shares)
        clues = _with_disagreement(clues, predicted, shares)
        spreads = Spreads.fit(clues, residuals, left_out.folds, pilot.seed, n_jobs)

        errors = unit * np.sqrt((np.column_stack([judged @ shares.stacked(), judged]) ** 2).mean(axis=0))
        candidates = candidates_table(learners.names, shares, errors)
        all_targets = bag.y if bag.in_pilot is None else bag.y[bag.in_pilot]
        return cls(all_targets, targets, unit, parts, shares, spreads, candidates)

    @property
    def taught(self) -> Self:
        return self

    @property
    def learners(self) -> Learners:
        return self.parts.learners

    @property
    def pull(self) -> float:
        return np.append(self.shares.kriging, self.shares.corrected).sum()

    @cached_property
    def values(self) -> Floats:
        """What is kriged of each row of the pilot."""
        return self.unit * (self.pull * self.parts.y - self.parts.trends @ self.shares.corrected)

    def bands(self, X: Floats, n_jobs: int) -> Bands:
        """Return what the pilot alone says of some rows."""
        centres, spreads = [], []
        for _, parts, of_block in in_blocks(lambda rows: self._from_pilot(X[rows]), len(X), n_jobs):
            centres.append(_blended(parts, self.shares) + self.spreads.shift * of_block)
            spreads.append(of_block)
        return Bands(self.unit * np.concatenate(centres), np.concatenate(spreads))

    def read(self, X: Floats) -> Readings:
        """The trend includes the shift. `more` has the columns `taken` and the spread."""
        rows, parts, spreads = self._from_pilot(X)
        trend = parts.trends @ (self.shares.trends + self.shares.corrected) + self.spreads.shift * spreads
        taken = (self.unit * parts.trends) @ self.shares.corrected
        return Readings(rows.points, rows.neighbours, self.unit * trend, more=np.column_stack([taken, spreads]))

    def _from_pilot(self, X: Floats) -> tuple[Rows, Parts, Floats]:
        """Return the rows as read, each part's prediction, and the spreads."""
        rows = self.learners.read(X)
        parts, clues = self.parts.of(rows, self.parts.trends[rows.neighbours])
        return rows, parts, self.spreads.of(_with_disagreement(clues, parts, self.shares))


class _Joined(NamedTuple):
    """Some test rows, each of which has joined the ranked examples by itself."""

    centres: Floats
    spreads: Floats
    moves: Moves
    residuals: Floats  # of each moved example, where the test row's target is its centre
    slopes: Floats  # of those residuals, in that target


class PilotRegression(PilotModel, LineModel):
    blend: TargetBlend

    def _score_examples(self) -> None:
        blend = self.blend
        y = self.bag.y - blend.targets.offset
        taken, self.spreads = self.readings.more.T
        self.targets = blend.targets._replace(values=y)
        self.skew = blend.spreads.skew
        self.values = np.concatenate([blend.values, blend.pull * y - taken])
        self.residuals = y - self.readings.trend - self.rows.own.of(self.values)
        self.ranking = Ranking(self.targets.padded(y, self.residuals, self.skew) / self.spreads)

    def _centres(self, readings: Readings) -> Floats:
        return readings.trend + self.rows.weights(readings.points, readings.neighbours).of(self.values)

    def _predictions(self, centres: Floats, spreads: Floats) -> Floats:
        return centres - self.blend.unit * self.blend.spreads.shift * spreads + self.targets.offset

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        def of_block(rows: slice) -> Floats:
            readings = self.read(X[rows])
            _, spreads = readings.more.T
            return self._predictions(self._centres(readings), spreads)

        return np.concatenate(list(in_blocks(of_block, len(X), n_jobs)))

    def predictions_and_regions(
        self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int
    ) -> tuple[Floats, list[Sequence[Floats]]]:
        predictions = np.empty(len(X))
        found: dict[int, Sequence[Floats]] = {}

        def sweep(rows: Ints, lines: Lines) -> None:
            predictions[rows] = self._predictions(lines.predictions, lines.spreads)
            found.update(zip(rows.tolist(), regions(lines, thresholds[rows]), strict=True))

        self.lines(X, reference, sweep, n_jobs)
        return predictions, [found[row] for row in range(len(X))]

    def _joined(self, X: Floats) -> _Joined:
        readings = self.read(X)
        centres = self._centres(readings)
        taken, spreads = readings.more.T
        moves = self.rows.moves(readings.points)
        own_values = self.blend.pull * centres - taken
        kriged = moves.others.of(self.values) + moves.of_row * own_values[moves.rows]
        residuals = self.targets.values[moves.examples] - self.readings.trend[moves.examples] - kriged
        return _Joined(centres, spreads, moves, residuals, slopes=-self.blend.pull * moves.of_row)

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        for joined in in_blocks(lambda rows: self._joined(X[rows]), len(X), n_jobs):
            for row, centre in enumerate(joined.centres.tolist()):
                pairs = slice(joined.moves.ends[row], joined.moves.ends[row + 1])
                moved = joined.moves.examples[pairs]
                residuals = self.residuals.copy()
                residuals[moved] = joined.residuals[pairs]
                slopes = np.zeros(len(residuals))
                slopes[moved] = joined.slopes[pairs]
                spreads = np.append(self.spreads, joined.spreads[row])
                yield [Stretch(centre, residuals, slopes, spreads, skew=self.skew)]

    def lines(self, X: Floats, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        def of_block(block: slice) -> None:
            joined = self._joined(X[block])
            rows, examples = joined.moves.rows, joined.moves.examples
            of_rows = reference.take(block)
            is_in_stratum = of_rows.strata.of[examples] == of_rows.numbers[rows, 0]
            # Each moved example's score is put in the unit of the test row's spread.
            factors = joined.spreads[rows] / self.spreads[examples]
            lines = Lines(
                self.targets,
                joined.centres,
                joined.moves.ends,
                joined.residuals * factors,
                joined.slopes * factors,
                self.targets.values[examples] * factors,
                of_rows.strata.weights[examples] * is_in_stratum,
                replaced=self.ranking.scores[examples],
                spreads=joined.spreads.copy(),
                skew=self.skew,
            )
            consume(np.arange(block.start, block.stop), lines.beside(self.ranking, of_rows))

        list(in_blocks(of_block, len(X), n_jobs))
