"""Each row's own scale: the map between its targets and normal scores, which the pilot's quantiles for that row give.

A row's *knots* are its quantiles at the normal scores `SCORES`. Between and beyond them the map is straight. A target
that many rows share is an *atom*. It takes all that falls into a cell around it, so that it has a chance of its own.

Only the way from a score to a target is written down. The way back is a search, so the two agree to the last bit, and
a target lies in a region just if its p-value says so.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from exactcp._arrays import Floats
from exactcp._conformal.stretches import Scale
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._pilot.storable import storable

_LAST, _STEP = 3.25, 0.25
SCORES = np.arange(-_LAST, _LAST + _STEP, _STEP)
LEVELS = ndtr(SCORES)
#: The chance that each knot stands for.
CHANCES = np.diff(ndtr(SCORES[1:] - _STEP / 2), prepend=0, append=1)

_LEAST_SHARE, _FEWEST_ROWS = 0.02, 6  # of an atom
_INFINITY = int(np.array(np.inf).view(np.int64))


def pinball_losses(residuals: Floats) -> Floats:
    """Return about half of each row's CRPS, from its target less each of its knots."""
    return (residuals * (LEVELS - (residuals < 0))) @ CHANCES


@storable
class Atoms(NamedTuple):
    """They ascend, and each lies in its cell from `lows` to `highs`."""

    targets: Floats
    lows: Floats
    highs: Floats

    @classmethod
    def fit(cls, y: Floats, knots: Floats) -> Self:
        """Give each atom the cell that holds as much of these rows' distributions as the atom does of their targets."""
        distinct, counts = np.unique(y, return_counts=True)
        are_atoms = counts >= max(_LEAST_SHARE * len(y), _FEWEST_ROWS)
        atoms = distinct[are_atoms]
        if not len(atoms):
            return cls(atoms, atoms, atoms)

        order = np.argsort(knots, axis=None)
        chances_so_far = np.cumsum(CHANCES[order % len(SCORES)])
        counts_so_far = np.cumsum(counts)[are_atoms]
        lows, highs = np.interp([counts_so_far - counts[are_atoms], counts_so_far], chances_so_far, knots.flat[order])

        # A cell reaches a quarter of the way to the next target, and at most three quarters to the next atom.
        to_targets = np.diff(distinct, prepend=distinct[0], append=distinct[-1]) / 4
        to_atoms = 0.75 * np.diff(atoms, prepend=-np.inf, append=np.inf)
        lows = lows.clip(atoms - to_atoms[:-1], atoms - to_targets[:-1][are_atoms])
        highs = highs.clip(atoms + to_targets[1:][are_atoms], atoms + to_atoms[1:])
        return cls(atoms, lows, highs)

    def is_sound(self) -> bool:
        return self.targets.ndim == 1 and self.targets.shape == self.lows.shape == self.highs.shape


@inline_kernel
def _target(knots: Floats, atoms: Atoms, score: float) -> float:
    steps = (score + _LAST) / _STEP
    last = len(knots) - 1
    place = int(min(max(steps, 0), last - 1))
    target = knots[place] + (steps - place) * (knots[place + 1] - knots[place])
    # So that rounding cannot make the map fall at a knot.
    if place < last - 1:
        target = min(target, knots[place + 1])
    for atom in range(len(atoms.targets)):
        if target <= atoms.highs[atom]:
            return atoms.targets[atom] if target >= atoms.lows[atom] else target
    return target


@bare_kernel
def _fill_targets(knots: Floats, atoms: Atoms, scores: Floats) -> None:
    """Each score gives way to its target."""
    for row in range(len(scores)):
        for place in range(scores.shape[1]):
            scores[row, place] = _target(knots[row], atoms, scores[row, place])


@inline_kernel
def _float_number(number: int) -> float:
    """Number all floats in ascending order, with 0 for zero."""
    size = np.int64(abs(number)).view(np.float64)
    return size if number >= 0 else -size


@bare_kernel
def _first_to_reach(knots: Floats, atoms: Atoms, target: float, side: float) -> float:
    """Return the first score that reaches the target, going up if the side is 1, and down if it is −1."""
    short, reaching = -_INFINITY - 1, _INFINITY
    while short + 1 < reaching:
        middle = (short & reaching) + ((short ^ reaching) >> 1)  # their mean, without an overflow
        if side * _target(knots, atoms, side * _float_number(middle)) >= side * target:
            reaching = middle
        else:
            short = middle
    return side * _float_number(reaching)


@bare_kernel
def _fill_spans(knots: Floats, atoms: Atoms, targets: Floats, spans: Floats) -> None:
    for row in range(len(targets)):
        for end in range(2):
            spans[row, end] = _first_to_reach(knots[row], atoms, targets[row], 1.0 - 2 * end)


def nearest_in(spans: Floats, scores: Floats | float) -> Floats:
    """`Scale.nearest`, for many rows."""
    least, greatest = spans.T
    return np.where(scores < least, least, np.minimum(scores, greatest))


class Shapes(NamedTuple):
    """The scales of some rows."""

    knots: Floats  # (rows, scores). They never fall, and at both ends they rise
    atoms: Atoms

    def targets(self, scores: Floats) -> Floats:
        """The scores have the shape (rows, any)."""
        found = np.array(scores, float, order="C")
        _fill_targets(np.ascontiguousarray(self.knots), self.atoms, found)
        return found

    def spans(self, targets: Floats) -> Floats:
        """Return `Scale.span` of each row's target."""
        spans = np.empty((len(targets), 2))
        _fill_spans(np.ascontiguousarray(self.knots), self.atoms, np.array(targets, float), spans)
        return spans

    def means(self, centres: Floats) -> Floats:
        """Return the mean targets, where the scores are normal about these centres."""
        return (self.targets(centres[:, None] + SCORES) * CHANCES).sum(axis=1)

    def openness(self) -> Floats:
        """Return the share of the variance of a row's rank that its target tells. An atom of the chance p hides p³."""
        targets = self.targets(np.tile(SCORES, (len(self.knots), 1)))
        hidden = np.zeros(len(targets))
        for atom in self.atoms.targets:
            hidden += (CHANCES * (targets == atom)).sum(axis=1) ** 3
        return 1 - hidden

    def of_row(self, row: int) -> "Shape":
        return Shape(Shapes(self.knots[row : row + 1], self.atoms))


@dataclass(frozen=True)
class Shape(Scale):
    row: Shapes

    def targets(self, values: Floats) -> Floats:
        return self.row.targets(values.reshape(1, -1)).reshape(values.shape)

    def span(self, target: float) -> tuple[float, float]:
        least, greatest = self.row.spans(np.array([target]))[0]
        return least, greatest
