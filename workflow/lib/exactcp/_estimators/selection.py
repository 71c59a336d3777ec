"""Selection for any fitted estimator: which examples calibrate it, and what orders the pool."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import check_false_discovery_rate, warn
from exactcp._conformal.levels import exact_significance, examples_needed
from exactcp._conformal.selection import selected
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.clusters import in_random_order
from exactcp._estimators.copies import first_of_each
from exactcp._estimators.query import Query
from exactcp._estimators.state import Examples, State
from exactcp._frames.rows import join_rows, take_rows
from exactcp._pilot.draw import SAMPLED
from exactcp.measures._model_keys import canonical_order, row_keys

# From this many examples, one model and a third of them to calibrate find about as much as a model that learns again.
_MANY = 3000
_FIRST_SHARE, _FIRST_SHARE_OF_MANY = 0.3, 2 / 3


class Goal(NamedTuple):
    are_hits: Callable[[np.ndarray], Bools]  # of labels or targets, as the user gives them
    promise: Callable[[State, Any, int], Floats]  # of points, from a state's fitted measure. Larger is likelier a hit
    declared: Any = None  # the label, which needs a column even where no example that teaches has it


class _Split(NamedTuple):
    examples: Examples
    calibration: Ints
    teaching: Ints  # from the start
    fitted: State | None = None  # unless the measure has yet to learn


def select(estimator: ConformalEstimator, X: Any, groups: Any, goal: Goal, false_discovery_rate: Any) -> Bools:
    check_false_discovery_rate(false_discovery_rate)
    rate = 1 - exact_significance(false_discovery_rate)
    with estimator._asking(X, groups, promises=False) as query:
        state = query.state
        examples, calibration, teaching, fitted = _split(state, by_group=groups is not None)
        rows = join_rows(take_rows(examples.X, calibration), query.rows)
        keys, is_new = row_keys(rows), np.arange(len(calibration) + query.size) >= len(calibration)

        def promise(pool: Bools) -> Floats:
            known = examples.take(np.append(teaching, calibration[~pool[~is_new]]))
            learnt, scores = fitted or _learnt(estimator, state, known, goal), np.zeros(len(pool))
            if learnt is not None:
                # In an order that hides which rows are new, and once for equal rows, so that even rounding is fair.
                _, first, copies = np.unique(keys[pool], return_index=True, return_inverse=True)
                points = learnt.points(take_rows(rows, np.flatnonzero(pool)[first]))
                scores[pool] = goal.promise(learnt, points, query.n_jobs)[copies]
            return scores

        pool = np.append(~goal.are_hits(examples.y[calibration]), np.ones(query.size, bool))
        # Copies of a null were left out of the examples, and so are left out here.
        pool[[len(calibration) + row for row, seen in query.copies.items() if not goal.are_hits(seen).all()]] = False
        numbers = _group_numbers(query, examples, calibration)
        _warn_if_too_few(numbers, is_new, rate)
        return selected(promise, pool, is_new, numbers, rate, fitted is None and len(examples.y) < _MANY)[is_new]


def _split(state: State, by_group: bool) -> _Split:
    examples = state.examples if state.fitted_measure is None else state.calibration
    if examples is None:
        raise ValueError("select needs the calibration examples, which this model lacks. Call calibrate(X, y) first.")
    if examples.weights is not None and np.ptp(examples.weights) > 0:
        raise ValueError("select needs new rows that are drawn like the examples, so it takes no weights.")
    is_large = len(examples.y) >= _MANY
    among = np.ones(len(examples.y), bool) if state.among is None else state.among
    if state.members is not None and ((is_large and state.blend) or examples.clusters is None):
        examples, among = examples.take(state.members), among[state.members]
    split = _drawn(state, examples, is_large, by_group)
    calibration, others = split.calibration[among[split.calibration]], split.calibration[~among[split.calibration]]
    return split._replace(calibration=calibration, teaching=np.append(split.teaching, others))


def _drawn(state: State, examples: Examples, is_large: bool, by_group: bool) -> _Split:
    if is_large and state.blend and state.roles:
        # Rows that top up a group are a fair sample of that group, unless they were picked by their class.
        is_fair = ~state.roles.in_pilot if by_group and not state.settings.mondrian else state.roles.of == SAMPLED
        return _Split(examples, np.flatnonzero(is_fair), np.arange(0), state)
    seed = state.settings.seed
    order = canonical_order(row_keys(examples.X), row_keys(examples.y), seed)
    order = order[np.random.default_rng([seed, len(order)]).permutation(len(order))]
    # A cluster that calibrates gives one random row, and no other of its rows may teach.
    units = np.arange(len(order)) if examples.clusters is None else in_random_order(examples.clusters, seed)[order]
    if state.fitted_measure is not None:
        return _Split(examples, order[first_of_each(units)], np.arange(0), state)
    teaches = units < (_FIRST_SHARE_OF_MANY if is_large else _FIRST_SHARE) * (units.max() + 1)
    return _Split(examples, order[~teaches][first_of_each(units[~teaches])], order[teaches])


def _learnt(estimator: ConformalEstimator, state: State, known: Examples, goal: Goal) -> State | None:
    """Return None where the examples have one class, and so teach nothing."""
    if goal.declared is not None and goal.are_hits(known.y).all():
        return None
    return estimator._uncalibrated(state.settings, state.columns, known, goal.declared)


def _group_numbers(query: Query, examples: Examples, calibration: Ints) -> Ints:
    if query.groups is None or examples.groups is None:
        return np.zeros(len(calibration) + query.size, np.intp)
    return np.unique(np.append(examples.groups[calibration], query.groups), return_inverse=True)[1]


def _warn_if_too_few(groups: Ints, is_new: Bools, rate: Fraction) -> None:
    fewest = int(np.bincount(groups, ~is_new)[groups[is_new]].min())
    if fewest < (needed := examples_needed(1 - rate)):
        where = " in a group" * bool(groups.any())
        warn(
            f"false_discovery_rate={float(rate):g} needs at least {needed} examples to calibrate it{where}, "
            f"but there are {fewest}, so nothing is selected{' there' * bool(where)}."
        )
