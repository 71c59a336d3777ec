"""What the pilot teaches for regression: the distribution of each row's target.

Its centre is a blend of the trends, of kriging, and of each trend with its residuals kriged. `noise.py` has the rest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._pilot.blend import Parts, best_shares, candidates_table
from exactcp._pilot.first_look import LearningScale, are_wild
from exactcp._pilot.learners import Learners, LeftOut, Rows, part_of, pilot_of
from exactcp._pilot.model import Readings, in_blocks
from exactcp._pilot.noise import Noise
from exactcp._pilot.shapes import Atoms, Shapes, nearest_in
from exactcp._pilot.storable import storable
from exactcp._pilot.tails import Tails

_NEIGHBOURS, _MOST_LEFT_OUT = 36, 4000
_NEAREST, _FEATURES_AS_CLUES = 8, 16
_SHIFTS, _LEVELS, _MOST_JUDGED = np.linspace(-0.8, 0.8, 17), np.linspace(0.85, 0.97, 7), 3000


@storable
@dataclass(frozen=True)
class TargetParts:
    """What gives each part's prediction from the pilot alone, on the learning scale."""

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

        left_by_all = np.abs(left).mean(axis=(1, 2))
        left_by_nearest = np.abs(left[:, :_NEAREST]).mean(axis=(1, 2))
        scatter = np.abs(near[:, :_NEAREST] - kriged).mean(axis=1)
        clues = np.column_stack([rows.features[:, self.clues], deviations, left_by_all, left_by_nearest, scatter])
        return parts, clues


def _trends_of_neighbours(left_out: LeftOut) -> Floats:
    """Return, for each left-out row, its neighbours' trends by the model that has left it out.

    The other models have learnt the row's target, and would pass it on through its neighbours. Ridge has one
    model and does so too, but little, and against itself: it takes a share of that row's residual out of theirs.
    """
    return np.dstack([fits[left_out.parts[:, None] % len(fits), left_out.rows.neighbours] for fits in left_out.fits])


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
    """Add to the clues the blend's prediction, and how far the parts lie from each other."""
    more = np.column_stack([_blended(parts, shares), parts.stacked().std(axis=1)])
    # Rounded, since no tree must cut between rounding errors.
    return np.column_stack([clues, np.round(more, 9)])


def _narrowest_shift(shapes: Shapes, y: Floats) -> float:
    """Return the normal score about which intervals are narrowest. Where the noise has one long tail, it is not 0."""
    scores = nearest_in(shapes.spans(y), 0.0)

    def log_width(shift: float) -> float:
        reaches = np.quantile(np.abs(scores - shift), _LEVELS)
        ends = shapes.targets(np.tile(shift + np.append(-reaches, reaches), (len(y), 1)))
        lower, upper = ends.clip(y.min(), y.max()).mean(axis=0).reshape(2, -1)
        # A shift must gain more than chance would give it.
        return np.log(upper - lower + 1e-300).mean() + abs(shift) / np.sqrt(len(y))

    return float(min(_SHIFTS, key=log_width))


@storable
@dataclass(frozen=True)
class TargetBlend:
    all_targets: Floats  # of the whole pilot, also where only some rows are used
    scale: LearningScale
    parts: TargetParts
    shares: Parts
    noise: Noise
    tails: Tails
    atoms: Atoms
    shift: float
    seed: int
    candidates: pd.DataFrame

    @classmethod
    def fit(cls, bag: Bag, n_jobs: int) -> Self:
        pilot = pilot_of(bag)
        pilot = part_of(pilot, np.flatnonzero(~are_wild(pilot, n_jobs)))
        scale = LearningScale.fit(pilot, n_jobs)
        y = scale.forth(pilot.y)

        learners, left_out = Learners.fit(pilot, y[:, None], _NEIGHBOURS, _MOST_LEFT_OUT, n_jobs)
        trends = np.hstack([fits.mean(axis=0) for fits in left_out.fits])
        most_important = np.argsort(-learners.importances, kind="stable")[:_FEATURES_AS_CLUES]
        parts = TargetParts(learners, y, trends, most_important)

        predicted, clues = parts.of(left_out.rows, _trends_of_neighbours(left_out))
        n_left_out = len(clues)
        # The metric has seen most of these rows, but the few that it has not would make the shares noisy.
        judged = predicted.stacked()[:_MOST_JUDGED]
        shares = Parts.unstacked(_robust_shares(y[: len(judged), None] - judged), len(learners.trends))

        clues = _with_disagreement(clues, predicted, shares)
        centres = _blended(predicted, shares)
        first = part_of(pilot, np.arange(n_left_out))
        noise, quantiles = Noise.fit(clues, centres, y[:n_left_out], first.clusters, pilot.seed, n_jobs)
        tails = Tails.fit(quantiles)
        knots = tails.knots(quantiles, scale)
        atoms = Atoms.fit(first.y, knots)
        shift = _narrowest_shift(Shapes(knots[:_MOST_JUDGED], atoms), first.y[:_MOST_JUDGED])

        as_targets = scale.back(np.column_stack([centres[: len(judged)], judged]))
        errors = np.sqrt(np.mean((as_targets - pilot.y[: len(judged), None]) ** 2, axis=0))
        candidates = candidates_table(learners.names, shares, errors)
        all_targets = bag.y if bag.in_pilot is None else bag.y[bag.in_pilot]
        return cls(all_targets, scale, parts, shares, noise, tails, atoms, shift, pilot.seed, candidates)

    @property
    def taught(self) -> Self:
        return self

    @property
    def learners(self) -> Learners:
        return self.parts.learners

    def read(self, X: Floats) -> Readings:
        """The trend is a row's knots, and `more` its openness."""
        rows = self.learners.read(X)
        parts, clues = self.parts.of(rows, self.parts.trends.take(rows.neighbours, axis=0))
        quantiles = self.noise.quantiles(_with_disagreement(clues, parts, self.shares), _blended(parts, self.shares))
        knots = self.tails.knots(quantiles, self.scale)
        return Readings(rows.points, rows.neighbours, knots, more=Shapes(knots, self.atoms).openness()[:, None])

    def beyond(self, X: Floats, threshold: float, side: int, n_jobs: int) -> Floats:
        """Return the normal score of each row's chance to lie on a side of the threshold, by the pilot alone."""

        def of_block(rows: slice) -> Floats:
            shapes = Shapes(self.read(X[rows]).trend, self.atoms)
            least, greatest = shapes.spans(np.full(len(shapes.knots), threshold)).T
            return -greatest if side > 0 else least

        return np.concatenate(list(in_blocks(of_block, len(X), n_jobs)))
