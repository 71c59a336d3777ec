"""For regression: a row's target is put on the row's own scale, and the ranked examples then correct each other.

The pilot gives each row a distribution, and so each target a normal score v. What the pilot has missed shows in the
scores of nearby rows alike. So kriging predicts a row's score from those of its ranked neighbours j, as

    m = Σ w_j·o_j·clip(v_j),

where o_j is the neighbour's `openness`. The clip keeps a wild target from spoiling its neighbours. An example scores
|v − m − shift|, which is a line in a test row's v up to the clip. No weight reaches 1, so a region is one interval.

An atom spans many v. For p-values and regions an example takes the one nearest to 0, and for quantiles and
distributions a random one, so that an atom gets the right chance in each row. A test row takes the one that suits it
best, which can only widen an answer.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.distributions import LOWER, UPPER
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines, Targets, weight_below
from exactcp._conformal.rising import interval_ends, signed_bounds, signed_scores
from exactcp._conformal.stretches import Stretch
from exactcp._jit.threads import blocks
from exactcp._pilot.model import PilotModel, Readings, in_blocks
from exactcp._pilot.ranked import Weights
from exactcp._pilot.shapes import Shapes, nearest_in
from exactcp._pilot.shuffle import shuffled
from exactcp._pilot.target_blend import TargetBlend

TIE = 1e-7
_CAP = 4.0
# The rows of a block share the work on an example that several of them move.
_JOINED_ROWS = 4096
# A row amid many examples moves them all, and each such pair takes a kilobyte or two while it is solved.
_MOST_PAIRS = 2**15
# Kriging suits only a part of the blend, so its weights are shrunk.
_MOST_WEIGHT = 0.85


def _bounded(weights: Floats) -> Floats:
    return _MOST_WEIGHT * weights.clip(-1, 1)


class _Scores(NamedTuple):
    """The ranked examples' normal scores, and what follows from them with no test row in the bag."""

    targets: Targets
    told: Floats  # what each row tells its neighbours. The rows of the pilot come first, and have no more to tell
    shift: float
    k: int  # how many of a row's neighbours are in the pilot

    def centres(self, weights: Weights) -> Floats:
        ranked = Weights(weights.neighbours[:, self.k :], _bounded(weights.weights[:, self.k :]))
        return self.shift + ranked.of(self.told)


class _Joined(NamedTuple):
    """Some test rows, each of which has joined the ranked examples by itself."""

    shapes: Shapes
    centres: Floats
    ends: Ints  # bound each row's pairs
    # For each pair of a test row and an example that it moves, by row:
    rows: Ints
    examples: Ints
    residuals: Floats  # the example's, where the test row's score is its centre
    slopes: Floats  # of those residuals, in that score


class PilotRegression(PilotModel, RegressionModel):
    blend: TargetBlend
    has_rising_counts = True

    def _with_outcomes(self, readings: Readings, y: Floats) -> Readings:
        """`more` gains the span of each target."""
        return readings._replace(more=np.hstack([readings.more, self._shapes(readings).spans(y)]))

    def _shapes(self, readings: Readings) -> Shapes:
        return Shapes(readings.trend, self.blend.atoms)

    def _score_examples(self) -> None:
        self.scores = self._scores_of(nearest_in(self.readings.more[:, 1:], 0.0))
        self.targets = self.scores.targets
        self.ranking = Ranking(self.targets.padded(self.targets.values, self._residuals(self.scores)))

    def _scores_of(self, values: Floats) -> _Scores:
        told = self.readings.more[:, 0] * values.clip(-_CAP, _CAP)
        targets = Targets(values, offset=0.0, spread=1.0, tolerance=TIE)
        return _Scores(targets, np.append(np.zeros(self.rows.n_pilot), told), self.blend.shift, self.rows.k)

    def _residuals(self, scores: _Scores) -> Floats:
        return scores.targets.values - scores.centres(self.rows.own)

    @cached_property
    def _drawn_scores(self) -> _Scores:
        """Each example has a random score of its span, by the normal distribution."""
        _, least, greatest = self.readings.more.T
        draws = np.empty(len(least))
        order = shuffled(Bag(self.readings.points, self.bag.y, seed=self.blend.seed))
        draws[order] = np.random.default_rng([self.blend.seed, len(order), 1]).random(len(order))
        levels = ndtr(least) + draws * (ndtr(greatest) - ndtr(least))
        return self._scores_of(ndtri(levels).clip(least, greatest))

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        def of_block(rows: slice) -> Floats:
            readings = self.read(X[rows])
            centres = self.scores.centres(self.rows.weights(self.rows.near(readings.points), readings.neighbours))
            return self._shapes(readings).means(centres - self.blend.shift)

        return np.concatenate(list(in_blocks(of_block, len(X), n_jobs)))

    def glance(self, X: Floats, level: float, n_jobs: int) -> Floats:
        reach = np.quantile(np.abs(self.scores.targets.values - self.blend.shift), level)
        ends = self.blend.shift + np.array([-reach, reach])

        def of_block(rows: slice) -> Floats:
            shapes = self._shapes(self.blend.read(X[rows]))
            n = len(shapes.knots)
            return np.column_stack([shapes.means(np.zeros(n)), shapes.targets(np.tile(ends, (n, 1)))])

        return np.vstack(list(in_blocks(of_block, len(X), n_jobs)))

    def _joined(self, X: Floats, scores: _Scores) -> _Joined:
        readings = self.read(X)
        near = self.rows.near(readings.points)
        centres = scores.centres(self.rows.weights(near, readings.neighbours))
        residuals, pulls = np.empty((2, len(near.rows)))
        for pairs in blocks(len(near.rows), _MOST_PAIRS):
            moves = self.rows.moves(near._replace(rows=near.rows[pairs], reached=near.reached[pairs]))
            pulls[pairs] = _bounded(moves.of_row) * readings.more[moves.rows, 0]
            residuals[pairs] = scores.targets.values[moves.examples] - scores.centres(moves.others)
        residuals -= pulls * centres[near.rows]
        return _Joined(self._shapes(readings), centres, near.ends, near.rows, near.reached, residuals, slopes=-pulls)

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        return self._stretches(X, self.scores, n_jobs)

    def signed_stretches(self, X: Floats, n_jobs: int) -> Iterator[list[Stretch]]:
        return self._stretches(X, self._drawn_scores, n_jobs)

    def _stretches(self, X: Floats, scores: _Scores, n_jobs: int) -> Iterator[list[Stretch]]:
        standing = self._residuals(scores)
        for joined in in_blocks(lambda rows: self._joined(X[rows], scores), len(X), n_jobs):
            for row, centre in enumerate(joined.centres.tolist()):
                pairs = slice(joined.ends[row], joined.ends[row + 1])
                moved = joined.examples[pairs]
                residuals = standing.copy()
                residuals[moved] = joined.residuals[pairs]
                slopes = np.zeros(len(residuals))
                slopes[moved] = joined.slopes[pairs]
                yield [Stretch(centre, residuals, slopes, scale=joined.shapes.of_row(row), cap=_CAP)]

    # The fast form counts the few examples that a row moves, beside the sorted scores of all.

    def _lines(self, joined: _Joined, ranking: Ranking, reference: Reference) -> Lines:
        rows, examples = joined.rows, joined.examples
        is_in_stratum = reference.strata.of[examples] == reference.numbers[rows, 0]
        lines = Lines(
            self.targets,
            joined.centres,
            joined.ends,
            joined.residuals,
            joined.slopes,
            self.targets.values[examples],
            reference.strata.weights[examples] * is_in_stratum,
            replaced=ranking.scores[examples],
            cap=_CAP,
        )
        return lines.beside(ranking, reference)

    @cached_property
    def _signed_rankings(self) -> dict[int, Ranking]:
        residuals = self._residuals(self._drawn_scores)
        return {side: Ranking(signed_scores(self.targets, residuals, side)) for side in (LOWER, UPPER)}

    def bounds(self, X: Floats, sides: Ints, thresholds: Ints, reference: Reference, n_jobs: int) -> Floats:
        def of_block(rows: slice) -> Floats:
            joined = self._joined(X[rows], self._drawn_scores)
            bounds = np.empty(thresholds[rows].shape)
            for side, ranking in self._signed_rankings.items():
                lines = self._lines(joined, ranking, reference.take(rows))
                bounds[:, sides == side] = signed_bounds(lines, side, thresholds[rows, sides == side])
            return joined.shapes.targets(bounds)

        return np.vstack(list(in_blocks(of_block, len(X), n_jobs, _JOINED_ROWS)))

    def weight_below(self, X: Floats, y: Floats, reference: Reference, n_jobs: int) -> Ints:
        def of_block(rows: slice) -> Ints:
            joined = self._joined(X[rows], self.scores)
            shapes, lines = joined.shapes, self._lines(joined, self.ranking, reference.take(rows))
            return weight_below(lines, nearest_in(shapes.spans(y[rows]), lines.predictions))

        return np.concatenate(list(in_blocks(of_block, len(X), n_jobs, _JOINED_ROWS)))

    def regions(self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        return self.predictions_and_regions(X, thresholds, reference, n_jobs)[1]

    def predictions_and_regions(
        self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int
    ) -> tuple[Floats, list[Sequence[Floats]]]:
        def of_block(rows: slice) -> tuple[Floats, Floats]:
            joined = self._joined(X[rows], self.scores)
            shapes, lines = joined.shapes, self._lines(joined, self.ranking, reference.take(rows))
            ends = [shapes.targets(interval_ends(lines, side, thresholds[rows])) for side in (LOWER, UPPER)]
            return shapes.means(lines.predictions - self.blend.shift), np.dstack(ends)

        predictions, ends = zip(*in_blocks(of_block, len(X), n_jobs, _JOINED_ROWS), strict=True)
        by_level = np.vstack(ends).reshape(len(X), -1, 1, 2).swapaxes(0, 1)
        return np.concatenate(predictions), list(zip(*by_level, strict=True))
