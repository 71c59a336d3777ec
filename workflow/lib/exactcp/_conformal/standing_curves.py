"""The shortcut to Venn–Abers probabilities, for a model in which a test row changes the predictions of few examples.

The examples' own predictions are sorted and fitted once. A test row edits that diagram in two steps: first with what
holds under every label, which leaves a diagram about as small as the edits are few, and then that one for each label.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.diagrams import (
    EVERY_LABEL,
    HITS,
    N_SUMS,
    OWN_PAIRS,
    WEIGHT,
    Diagram,
    Edits,
    find_blocks,
    splice,
)
from exactcp._conformal.p_values import Reference
from exactcp._conformal.strata import Strata
from exactcp._conformal.ties import Tolerance
from exactcp._conformal.venn_abers import classes_of_curves, with_first_of_two
from exactcp._jit.compiler import bare_kernel, inline_kernel, int64, kernel
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._recent import Recent

_OWN_PAIRS_AT_A_TIME = 2**12


class Joined(NamedTuple):
    """The predictions of some test rows, and of the examples that each moves. The last axis is for the classes."""

    own: Floats
    ends: Ints  # bound each row's moves
    examples: Ints  # of each move
    unlike: Floats  # its prediction for a class if the test row is of another
    alike: Floats  # and if the test row is of that class

    @classmethod
    def moving_none(cls, own: Floats) -> Self:
        return cls(own, np.zeros(len(own) + 1, np.int64), np.empty(0, np.int64), own[:0], own[:0])


class _Curve(NamedTuple):
    """The diagram of a stratum's pairs with the classes from `first` up to `stop`."""

    first: int
    stop: int
    diagram: Diagram
    n_pools: int


class _Examples(NamedTuple):
    predictions: Floats
    y: Ints
    weights: Ints  # 0 outside the stratum


@inline_kernel
def _note(edits: Edits, count: int, label: int, value: float, sums: tuple[int, int, int, int]) -> int:
    edits.labels[count] = label
    edits.values[count] = value
    for column in range(N_SUMS):
        edits.sums[count, column] = sums[column]
    return count + 1


@bare_kernel
def _list_edits(
    examples: _Examples, joined: Joined, rows: Ints, first: int, stop: int, edits: Edits, ends: Ints
) -> None:
    """Write the edits of these rows to a curve, with each row's end."""
    count, every, zero, one = int64(0), int64(EVERY_LABEL), int64(0), int64(1)
    for place, row in enumerate(rows):
        for label in range(first, stop):
            count = _note(edits, count, every, joined.own[row, label], (zero, zero, one, zero))
            count = _note(edits, count, label, joined.own[row, label], (zero, zero, zero, one))
        for move in range(joined.ends[row], joined.ends[row + 1]):
            example = joined.examples[move]
            weight = examples.weights[example]
            for label in range(first, stop if weight else first):
                hits = weight * (examples.y[example] == label)
                gained, lost = (weight, hits, zero, zero), (-weight, -hits, zero, zero)
                standing = examples.predictions[example, label]
                unlike, alike = joined.unlike[move, label], joined.alike[move, label]
                if unlike != standing:
                    count = _note(edits, count, every, standing, lost)
                    count = _note(edits, count, every, unlike, gained)
                if alike != unlike:
                    count = _note(edits, count, label, unlike, lost)
                    count = _note(edits, count, label, alike, gained)
        ends[place + 1] = count


@inline_kernel
def _widen(diagram: Diagram, n_pools: int, lower: Floats, upper: Floats) -> None:
    """Widen the bounds of the test row's pairs, which ascend, to hold their values in this fit."""
    pool, start = 0, 0
    while pool < n_pools:
        share, pool = diagram.shares[pool], diagram.block_ends[pool]
        stop = diagram.before[diagram.starts[pool], OWN_PAIRS]
        for pair in range(start, stop):
            lower[pair] = min(lower[pair], share)
            upper[pair] = max(upper[pair], share)
        start = stop


@kernel
def _fill_bounds(
    curve: _Curve,
    n_classes: int,
    edits: Edits,
    order: Ints,
    ends: Ints,
    own_weights: Floats,
    scratch: tuple[Diagram, Diagram],
    bounds: Floats,
) -> None:
    """`order` has each row's edits in ascending order."""
    of_row, of_label = scratch
    # The edits of a label are chained in that order.
    firsts, nexts, chosen = (
        np.empty(n_classes, np.int64),
        np.empty(len(order), np.int64),
        np.empty(len(order), np.int64),
    )
    for row, own_weight in enumerate(own_weights):
        ascending = order[ends[row] : ends[row + 1]]
        lower, upper = bounds[0, row], bounds[1, row]
        size = splice(curve.diagram, len(curve.diagram.values), edits, ascending, int64(EVERY_LABEL), of_row)
        n_pools = find_blocks(of_row, size, own_weight)
        # That is the fit under any label that the curve lacks.
        if curve.stop - curve.first < n_classes:
            _widen(of_row, n_pools, lower, upper)

        for label in range(curve.first, curve.stop):
            firsts[label] = -1
        for edit in ascending[::-1]:
            label = edits.labels[edit]
            if label != EVERY_LABEL:
                nexts[edit] = firsts[label]
                firsts[label] = edit
        for label in range(curve.first, curve.stop):
            count, edit = 0, firsts[label]
            while edit >= 0:
                chosen[count] = edit
                count, edit = count + 1, nexts[edit]
            n_items = splice(of_row, size, edits, chosen[:count], label, of_label)
            _widen(of_label, find_blocks(of_label, n_items, own_weight), lower, upper)


def _sums_before(predictions: Floats, weights: Ints, are_hits: Bools) -> tuple[Floats, Ints]:
    """Return the distinct predictions of some examples' pairs, and the sums before each. Those can be very many."""
    order = np.argsort(predictions, axis=None)
    ascending = predictions.take(order)
    is_last = np.ones(len(order), bool)
    is_last[:-1] = ascending[:-1] != ascending[1:]

    weights = weights[order // predictions.shape[1]]
    before = np.zeros((np.count_nonzero(is_last) + 1, N_SUMS), np.int64)
    before[1:, WEIGHT] = np.cumsum(weights)[is_last]
    before[1:, HITS] = np.cumsum(weights * are_hits.take(order))[is_last]
    return ascending[is_last], before


class _StratumCurves:
    def __init__(self, predictions: Floats, tolerance: Tolerance, strata: Strata, number: int, shared: bool) -> None:
        self.tolerance, self.n_classes = tolerance, strata.n_labels
        self.members = np.flatnonzero(strata.of == number)
        # A weight counts once for each class, and the sum of that must not overflow either.
        total = int(strata.weights[self.members].sum()) * self.n_classes
        self.unit = 2 ** max(total.bit_length() - 62, 0)
        weights = np.zeros(len(strata.y), np.int64)
        weights[self.members] = -(-strata.weights[self.members] // self.unit)
        self.examples = _Examples(predictions, strata.y.astype(np.int64), weights)
        self.curves = [self._curve(classes) for classes in classes_of_curves(self.n_classes, shared)]

    def _curve(self, classes: range) -> _Curve:
        predictions = self.examples.predictions[self.members, classes.start : classes.stop]
        y, weights = self.examples.y[self.members], self.examples.weights[self.members]
        values, before = _sums_before(predictions, weights, are_hits=y[:, None] == classes)
        diagram = Diagram.of(values, self.tolerance.band(values)[1], before)
        return _Curve(classes.start, classes.stop, diagram, find_blocks(diagram, len(values), 1.0))

    def bounds(self, joined: Joined, rows: Ints, own_weights: Floats) -> Floats:
        bounds = np.empty((len(rows), self.n_classes, 2))
        for curve in self.curves:
            for some in blocks(len(rows), _OWN_PAIRS_AT_A_TIME // (curve.stop - curve.first)):
                stop_if_abandoned()
                found = self._bounds_on(curve, joined, rows[some], own_weights[some] / self.unit)
                bounds[some, curve.first : curve.stop] = found
        return with_first_of_two(bounds)

    def _bounds_on(self, curve: _Curve, joined: Joined, rows: Ints, own_weights: Floats) -> Floats:
        edits, ends = self._edits(curve, joined, rows)
        order = np.concatenate([start + edits.values[start:stop].argsort() for start, stop in pairwise(ends.tolist())])
        edits.places[order] = curve.diagram.values.searchsorted(edits.values[order])
        # In each of the two steps, an edit adds an item and may split a pool.
        room = curve.n_pools + 4 * int(np.diff(ends).max()) + 1
        scratch = Diagram.blank(room), Diagram.blank(room)

        own = joined.own[rows, curve.first : curve.stop]
        bounds = np.stack([np.ones(own.shape), np.zeros(own.shape)])
        _fill_bounds(curve, self.n_classes, edits, order, ends, own_weights, scratch, bounds)
        ranks = own.argsort(axis=1).argsort(axis=1)
        return np.take_along_axis(bounds, ranks[None], axis=2).transpose(1, 2, 0)

    def _edits(self, curve: _Curve, joined: Joined, rows: Ints) -> tuple[Edits, Ints]:
        """Return the rows' edits, without their places, and the ends of each row's."""
        room = (curve.stop - curve.first) * int((2 + 4 * np.diff(joined.ends)[rows]).sum())
        values, sums, labels = np.empty(room), np.empty((room, N_SUMS), np.int64), np.empty(room, np.int64)
        edits, ends = Edits(values, values, sums, labels, np.empty(room, np.int64)), np.zeros(len(rows) + 1, np.int64)
        _list_edits(self.examples, joined, rows, curve.first, curve.stop, edits, ends)
        return edits._replace(reaches=self.tolerance.band(values[: ends[-1]])[1]), ends


class StandingCurves:
    """Those of the examples with no test row in the bag. They are large, so none is made before a row asks for it."""

    def __init__(self, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self._recent: Recent[Any] = Recent()

    def bounds(self, standing: Callable[[], Floats], joined: Joined, reference: Reference, shared: bool) -> Floats:
        """Return the probabilities' bounds, as (rows, classes, 2). `standing` gives the examples' predictions."""
        reference = reference.by_class(False)
        predictions = self._recent.get("predictions", lambda: np.ascontiguousarray(standing(), float))
        fitted = self._recent.get((reference.strata, shared), dict)
        bounds = np.empty((*joined.own.shape, 2))
        for group, members in reference.by_group():
            number, rows = reference.strata.numbers[group, 0], np.arange(len(bounds))[members]
            if number not in fitted:
                fitted[number] = _StratumCurves(predictions, self.tolerance, reference.strata, number, shared)
            bounds[rows] = fitted[number].bounds(joined, rows, reference.own[rows])
        return bounds
