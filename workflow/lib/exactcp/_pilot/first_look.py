"""What quick boosting tells of a pilot's targets before all else: which are wild, and which scale suits them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Bools, Floats
from exactcp._checks import LARGEST
from exactcp._conformal.bag import Bag
from exactcp._conformal.explained import are_explained
from exactcp._frames.derived import of_texts, word_columns
from exactcp._pilot.boosting import N_FOLDS, Boosted, Squared
from exactcp._pilot.features import Features, Scales
from exactcp._pilot.learners import part_of
from exactcp._pilot.ridge import ridge
from exactcp._pilot.storable import storable

_ROUNDS, _RATE, _MOST_ROWS = 30, 0.3, 600
_MOST_NUMBERS = 200
_KNEES, _COMMON = [0.05, 0.5], 0.2  # as shares of the targets
_MOST_FAR, _GAP = 0.05, 3.0
_LEAST_GAIN = 0.04  # in log likelihood a row, for a curved scale to be taken


def _left_out_fits(pilot: Bag, values: Floats, n_jobs: int) -> Floats:
    """Return the fits of the first rows, which have these values."""
    first = part_of(pilot, np.arange(len(values)))
    Y = (values - values.mean())[:, None]
    _, F = Features.fit(first.X, first.categorical, Y, first.clusters, word_columns(first))
    folds = first.clusters % N_FOLDS
    _, fits = Boosted.fit(F, Y, folds, Squared(), _ROUNDS, _RATE, pilot.seed, n_jobs)
    return values.mean() + fits[folds, np.arange(len(folds)), 0]


def _standard_numbers(pilot: Bag, n_rows: int) -> Floats:
    """Return the standard scores of the first rows' numbers, and a column of zeros in case there are none."""
    categorical = [] if pilot.categorical is None else np.flatnonzero(pilot.categorical).tolist()
    numbers = np.delete(pilot.X[:n_rows], categorical + of_texts(pilot), axis=1)
    numbers = np.column_stack([numbers[:, :_MOST_NUMBERS], np.zeros(n_rows)])
    scales = Scales(numbers, importances=np.ones(numbers.shape[1]))
    return scales(numbers)[:, : scales.n_plain]


def are_wild(pilot: Bag, n_jobs: int) -> Bools:
    """A *wild* target is one of a few that lie far from all the others, in a row that gives no sign of that."""
    is_far = _are_far_above(pilot.y) | _are_far_above(-pilot.y)
    if not is_far.any():
        return is_far
    is_foreseen = _left_out_fits(pilot, is_far.astype(float), n_jobs) > 0.25
    return is_far & ~is_foreseen & ~are_explained(pilot.X, is_far)


def _are_far_above(y: Floats) -> Bools:
    """Tell which lie above a gap that is some times as wide as the range of the rest, less its own far ones."""
    ascending = np.sort(y)
    most = int(_MOST_FAR * len(y))
    highest = ascending[-most - 1 :]
    ranges = highest[:-1] - ascending[most]
    before_gaps = highest[:-1][(np.diff(highest) > _GAP * ranges) & (ranges > 0)]
    return y > before_gaps.min(initial=np.inf)


@storable
@dataclass(frozen=True)
class LearningScale:
    """The learners see asinh(y/knee), which is straight near zero and a logarithm far from it.

    Without a knee, they see y itself. Either is then centred, and divided by its mean size.
    """

    knee: float | None
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def fit(cls, pilot: Bag, n_jobs: int) -> Self:
        """Take the scale on which the residuals are likeliest as Laplace noise of one size (Box and Cox, 1964)."""
        y = pilot.y
        straight = cls(None)._standard(y)
        first = y[:_MOST_ROWS]
        # A target that a large share of the rows have, such as zero, has no density to compare.
        _, kinds, counts = np.unique(first, return_inverse=True, return_counts=True)
        is_judged = counts[kinds] < _COMMON * len(first)
        if not is_judged.any():
            return straight

        numbers = _standard_numbers(pilot, len(first))

        def log_likelihood(scale: Self) -> float:
            values = scale.forth(first)
            of_trees = np.abs(values - _left_out_fits(pilot, values, n_jobs))[is_judged].mean()
            line = ridge(numbers.copy(), values[:, None], slice(None))
            of_line = np.abs(values - line.left_out[:, 0])[is_judged].mean()
            # Trees favour a scale that draws the ends in, which would spoil a line that fits far better than they do.
            size = min(of_trees, 2 * of_line) + 1e-9
            handicap = 0 if scale.knee is None else _LEAST_GAIN
            return scale._log_slopes(first[is_judged]).mean() - np.log(size) - handicap

        knees = np.quantile(np.abs(y[y != 0]), _KNEES).clip(np.abs(y).max() / LARGEST)
        return max([straight, *(cls(knee)._standard(y) for knee in knees.tolist())], key=log_likelihood)

    def _standard(self, y: Floats) -> Self:
        values = self.forth(y)
        centre = float(np.median(values))
        return type(self)(self.knee, centre, np.abs(values - centre).mean() or abs(centre) or 1.0)

    def forth(self, y: Floats) -> Floats:
        values = y if self.knee is None else np.arcsinh(y / self.knee)
        return (values - self.centre) / self.unit

    def back(self, values: Floats) -> Floats:
        values = self.centre + self.unit * values
        return values if self.knee is None else self.knee * np.sinh(values)

    def _log_slopes(self, y: Floats) -> Floats:
        runs = np.ones(len(y)) if self.knee is None else np.hypot(y, self.knee)
        return -np.log(runs) - np.log(self.unit)
