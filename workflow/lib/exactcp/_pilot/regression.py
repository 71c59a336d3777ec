"""For regression: a blend of ridge regression, boosting, kriging, and each of the two trends with its residuals kriged.

The three that krige share their weights w_j. So with the shares of the parts, the blend predicts

    trend(x) + Σ w_j·(pull·y_j − taken(x_j)),

where `pull` is the share of those three, and `taken` is the part of the trend whose residuals are kriged. That is a
line in a test row's target. The score is the residual over a spread, leaning to one side as `regions` has it.
"""

from collections.abc import Iterator

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import Bands, LineConsumer, LineModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines, centre_targets
from exactcp._conformal.stretches import Stretch
from exactcp._pilot.boosting import Squared
from exactcp._pilot.learners import TRENDS, Learners, Rows, best_shares, candidates_table, pilot_of
from exactcp._pilot.model import PilotModel, Readings, in_blocks
from exactcp._pilot.ranked import Moves
from exactcp._pilot.spreads import Spreads

TIE = 1e-7
_NEIGHBOURS, _MOST_LEFT_OUT = 36, 12_000
_NEAREST, _FEATURES_AS_CLUES = 8, 16


def _tamed(values: Floats) -> Floats:
    """Pull in the few values that lie farther from all the others than those do from each other."""
    tail = max(len(values) // 1000, 2)
    low, high = np.sort(values)[[tail, -1 - tail]]
    return values.clip(2 * low - high, 2 * high - low) if low < high else values


class TargetBlend:
    """What the pilot teaches. It learns in a unit of its own, and its readings are in the targets' unit."""

    def __init__(self, bag: Bag, n_jobs: int) -> None:
        self.all_targets, pilot = bag.y if bag.in_pilot is None else bag.y[bag.in_pilot], pilot_of(bag)
        self.targets = centre_targets(pilot.y, shift=True, tolerance=TIE)
        y = _tamed(self.targets.values)
        self.unit = np.abs(y).mean() or abs(self.targets.offset) or 1.0
        self.y = y = y / self.unit
        self.learners = Learners(pilot, y[:, None], Squared(), _NEIGHBOURS, _MOST_LEFT_OUT, n_jobs)
        rows, smoothed, boosted = self.learners.take_left_out()
        self.trends = np.hstack([smoothed, boosted.mean(axis=0)])
        self.clues = np.argsort(-self.learners.boosted.importances, kind="stable")[:_FEATURES_AS_CLUES]

        # The other folds' trees have learnt a left-out row's target, and would pass it on through its neighbours. Ridge
        # does so too, but little, and against itself: it takes a share of that row's residual out of theirs.
        folds = self.learners.folds[: len(rows.points)]
        theirs = smoothed[rows.neighbours], boosted[folds[:, None], rows.neighbours]
        parts, clues = self._parts(rows, np.dstack(theirs))
        residuals = (y[: len(parts), None] - parts)[: self.learners.n_judges]
        sizes = np.ones(len(residuals))
        # Reweighted, so that a few large residuals do not decide.
        for _ in range(3):
            self.shares = best_shares(residuals / np.sqrt(sizes + sizes.mean() + 1e-12)[:, None])
            sizes = np.abs(residuals @ self.shares)
        self.spreads = Spreads(
            self._with_blend(clues, parts), y[: len(parts)] - parts @ self.shares, folds, pilot.seed, n_jobs
        )
        self.pull = self.shares[2:].sum()
        self.values = self.unit * (self.pull * y - self.trends @ self.shares[3:])
        errors = self.unit * np.sqrt((np.column_stack([sizes, residuals]) ** 2).mean(axis=0))
        names = [*TRENDS, "kriging", *(f"{name} and kriging" for name in TRENDS)]
        self.candidates = candidates_table(names, self.shares, errors)

    def _parts(self, rows: Rows, their_trends: Floats) -> tuple[Floats, Floats]:
        """Return each part's prediction from the pilot alone, and what else may tell of the size of the noise."""
        (weights, deviations), near, own = self.learners.kriged(rows), self.y[rows.neighbours], rows.trends[:, 0]
        left = near[:, :, None] - their_trends
        kriged = (weights * near).sum(axis=1)
        parts = np.column_stack([own, kriged, own + np.einsum("ij,ijk->ik", weights, left)])
        scatter = np.abs(near[:, :_NEAREST] - kriged[:, None]).mean(axis=1)
        local = np.abs(left).mean(axis=1), np.abs(left[:, :_NEAREST]).mean(axis=1), scatter
        return parts, np.column_stack([rows.features[:, self.clues], deviations, *local])

    def _with_blend(self, clues: Floats, parts: Floats) -> Floats:
        blended = parts @ self.shares
        # Rounded, since a part that is the whole blend differs from it by rounding errors, on which no tree must cut.
        return np.column_stack([clues, np.round([blended, parts.std(axis=1), *(parts.T[:3] - blended)], 9).T])

    def _from_pilot(self, X: Floats) -> tuple[Rows, Floats, Floats]:
        rows = self.learners.read(X)
        parts, clues = self._parts(rows, self.trends[rows.neighbours])
        return rows, parts, self.spreads.of(self._with_blend(clues, parts))

    def bands(self, X: Floats, n_jobs: int) -> Bands:
        """Return what the pilot alone says of some rows."""
        found = in_blocks(lambda rows: self._from_pilot(X[rows]), len(X), n_jobs)
        blended, spreads = np.hstack([(parts @ self.shares, spreads) for _, parts, spreads in found])
        return Bands(self.unit * (blended + self.spreads.shift * spreads), spreads)

    def read(self, X: Floats) -> Readings:
        """The trend includes the shift. `more` has the columns `taken` and the spread."""
        rows, _, spreads = self._from_pilot(X)
        own = rows.trends[:, 0]
        trend = own @ (self.shares[:2] + self.shares[3:]) + self.spreads.shift * spreads
        more = np.column_stack([self.unit * own @ self.shares[3:], spreads])
        return Readings(rows.points, rows.neighbours, self.unit * trend, more)


class PilotRegression(PilotModel, LineModel):
    blend: TargetBlend

    def _score_examples(self) -> None:
        blend, (taken, self.spreads) = self.blend, self.readings.more.T
        self.targets, self.skew = blend.targets._replace(values=self.bag.y - blend.targets.offset), blend.spreads.skew
        self.values = np.concatenate([blend.values, blend.pull * self.targets.values - taken])
        self.residuals = self.targets.values - self.readings.trend - self.rows.own.of(self.values)
        self.ranking = Ranking(self.targets.padded(self.targets.values, self.residuals, self.skew) / self.spreads)

    def _centres(self, readings: Readings) -> Floats:
        return readings.trend + self.rows.weights(readings.points, readings.neighbours).of(self.values)

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        def of_block(rows: slice) -> Floats:
            readings = self.read(X[rows])
            return self._centres(readings) - self.blend.unit * self.blend.spreads.shift * readings.more[:, 1]

        return np.concatenate(list(in_blocks(of_block, len(X), n_jobs))) + self.targets.offset

    def _joined(self, X: Floats) -> tuple[Floats, Floats, Moves, Floats, Floats]:
        """Return the rows' centres and spreads, their moves, and the residual and slope of each moved example."""
        readings = self.read(X)
        centres, (taken, spreads), moves = self._centres(readings), readings.more.T, self.rows.moves(readings.points)
        kriged = moves.others.of(self.values) + moves.of_row * (self.blend.pull * centres - taken)[moves.rows]
        residuals = self.targets.values[moves.examples] - self.readings.trend[moves.examples] - kriged
        return centres, spreads, moves, residuals, -self.blend.pull * moves.of_row

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        for centres, spreads, moves, moved, rates in in_blocks(lambda rows: self._joined(X[rows]), len(X), n_jobs):
            for row, centre in enumerate(centres.tolist()):
                pairs, residuals, slopes = slice(*moves.ends[row : row + 2]), *np.outer([1, 0], self.residuals)
                residuals[moves.examples[pairs]], slopes[moves.examples[pairs]] = moved[pairs], rates[pairs]
                yield [Stretch(centre, residuals, slopes, np.append(self.spreads, spreads[row]), skew=self.skew)]

    def lines(self, X: Floats, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        def of_block(block: slice) -> None:
            centres, spreads, (ends, rows, examples, *_), residuals, slopes = self._joined(X[block])
            of_rows, factors = reference.take(block), spreads[rows] / self.spreads[examples]
            weights = of_rows.strata.weights[examples] * (of_rows.strata.of[examples] == of_rows.numbers[rows, 0])
            moving = residuals * factors, slopes * factors, self.targets.values[examples] * factors, weights
            lines = Lines(self.targets, centres, ends, *moving, replaced=self.ranking.scores[examples])
            lines = lines._replace(spreads=spreads.copy(), skew=self.skew).beside(self.ranking, of_rows)
            consume(np.arange(block.start, block.stop), lines)

        list(in_blocks(of_block, len(X), n_jobs))
