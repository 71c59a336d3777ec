"""Selection for any fit: what counts as a hit, which examples calibrate, and what orders the pool."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import LARGEST, check_false_discovery_rate, warn
from exactcp._conformal.bag import Bag
from exactcp._conformal.levels import exact_significance, examples_needed
from exactcp._conformal.scan import FullScan
from exactcp._conformal.selection import selected
from exactcp._estimators.draw import PILOT, SAMPLED, Draw, as_fitted_for_selection, for_selection, only_among
from exactcp._estimators.examples import Examples
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.split_fit import SplitFit
from exactcp._frames.rows import join_rows, take_rows
from exactcp._jit.threads import one_blas_thread
from exactcp.measures._model_keys import row_keys

# From this many examples, one model and a third of them to calibrate find about as much as a model that learns again.
_MANY = 3000
_FIRST_SHARE, _FIRST_SHARE_OF_MANY = 0.3, 2 / 3


class Goal(NamedTuple):
    are_hits: Callable[[np.ndarray], Bools]  # of labels or targets, as the user gives them
    promise: Callable[[Fitted, Any, int], Floats]  # of points, from a fit's fixed measure. Larger is likelier a hit
    declared: Any = None  # the label, which needs a column even where no example that teaches has it


def goal_of_label(fitted: Fitted, label: Any) -> Goal:
    labels = fitted.classes.tolist()
    if np.ndim(label) or label not in labels:
        raise ValueError(f"label must be one of the classes {labels[:10]}; got {label!r}.")
    wanted = fitted.classes[[labels.index(label)]]
    return Goal(lambda y: y == wanted, partial(_likelihood, wanted), declared=wanted)


def goal_of_threshold(fitted: Fitted, above: Any, below: Any) -> Goal:
    if (above is None) == (below is None):
        raise ValueError("Give select one threshold: either above or below.")
    name, side, given = ("above", 1, above) if below is None else ("below", -1, below)
    task, scale = fitted.settings.task, fitted.settings.scale
    task.check_kind([given], fitted.columns.target_is_time)
    is_number = isinstance(given, Real) and abs(float(given)) <= LARGEST
    if not (is_number or task.is_time([given])):
        raise ValueError(f"{name} must be one finite number; got {given!r}.")
    threshold = task.read([given], 1)
    # Every target lies above a threshold that the scale does not take, so any other orders the rows as well.
    on_scale = scale.forth(threshold)[0] if scale.takes(threshold)[0] else 0.0
    return Goal(lambda y: side * y > side * threshold, partial(_beyond, on_scale, side))


def _likelihood(label: np.ndarray, fitted: Fitted, points: Any, n_jobs: int) -> Floats:
    """Return how little each row would stand out under the label."""
    column = np.argmax(fitted.classes == label)
    return -fitted.fixed_measure.scores(points, n_jobs)[:, column]


def _beyond(threshold: float, side: int, fitted: Fitted, points: Any, n_jobs: int) -> Floats:
    """Return how far each row's target is expected beyond the threshold, in units of the row's difficulty."""
    measure = fitted.fixed_measure
    if isinstance(measure, Bag):
        return side * FullScan(measure, fitted.settings.measure._score).predict(points, n_jobs)
    return measure.beyond(points, threshold, side, n_jobs)


def select(
    fitted: Fitted, X: Any, groups: Any, goal: Goal, false_discovery_rate: Any, n_jobs: int, among: Bools | None = None
) -> Bools:
    """Return which rows are selected. If given, only the examples `among` may calibrate."""
    check_false_discovery_rate(false_discovery_rate)
    rate = 1 - exact_significance(false_discovery_rate)
    with one_blas_thread():
        fitted, asked = fitted.read(X, groups, None, n_jobs, promises=False)
        query = fitted.query(asked, n_jobs)
        examples = _examples_to_draw_from(fitted)
        draw, keeps_measure = _draw(fitted, examples, by_group=groups is not None)
        if among is not None:
            draw = only_among(draw, among)
        teaching, calibration = draw.having(PILOT), draw.having(SAMPLED)

        # The calibration examples come first in all that follows, and then the new rows.
        rows = join_rows(take_rows(examples.X, calibration), asked.rows)
        keys = row_keys(rows)
        is_new = np.arange(len(keys)) >= len(calibration)

        def promise(pool: Bools) -> Floats:
            have_left = calibration[~pool[~is_new]]
            learnt: Fitted | None = fitted
            if not keeps_measure:
                learnt = _learnt(fitted, examples.take(np.append(teaching, have_left)), goal, n_jobs)
            scores = np.zeros(len(pool))
            if learnt is not None:
                # In an order that hides which rows are new, and once for equal rows, so that even rounding is fair.
                _, first, copies = np.unique(keys[pool], return_index=True, return_inverse=True)
                points = learnt.points(take_rows(rows, np.flatnonzero(pool)[first]))
                scores[pool] = goal.promise(learnt, points, n_jobs)[copies]
            return scores

        pool = np.append(~goal.are_hits(examples.y[calibration]), query.may_be_selected(goal.are_hits))
        numbers = np.zeros(len(pool), np.intp)
        if asked.groups is not None and examples.groups is not None:
            numbers = np.unique(np.append(examples.groups[calibration], asked.groups), return_inverse=True)[1]
        _warn_if_too_few(numbers, is_new, rate)
        relearns = not keeps_measure and len(examples.y) - fitted.draw.n_copies < _MANY
        return selected(promise, pool, is_new, numbers, rate, relearns)[is_new]


def _examples_to_draw_from(fitted: Fitted) -> Examples:
    examples = fitted.compared
    if examples is None:
        raise ValueError("select needs the calibration examples, which this model lacks. Call calibrate(X, y) first.")
    if examples.weights is not None and np.ptp(examples.weights) > 0:
        raise ValueError("select needs new rows that are drawn like the examples, so it takes no weights.")
    return examples


def _draw(fitted: Fitted, examples: Examples, by_group: bool) -> tuple[Draw, bool]:
    """Return also whether the fit's own measure orders the pool, so that none has to be learnt."""
    settings = fitted.settings
    is_large = len(examples.y) >= _MANY
    if isinstance(fitted, SplitFit):
        return for_selection(fitted.draw, examples, settings.seed, teaching_share=0), True
    if is_large and fitted.fixed_measure is not None:
        return as_fitted_for_selection(fitted.draw, is_top_up_fair=by_group and not settings.mondrian), True
    share = _FIRST_SHARE_OF_MANY if is_large else _FIRST_SHARE
    return for_selection(fitted.draw, examples, settings.seed, share), False


def _learnt(fitted: Fitted, known: Examples, goal: Goal, n_jobs: int) -> Fitted | None:
    """Return None where the examples have one class, and so teach nothing."""
    if goal.declared is not None and goal.are_hits(known.y).all():
        return None
    return SplitFit.uncalibrated(fitted.settings, fitted.columns, known, n_jobs, goal.declared)


def _warn_if_too_few(groups: Ints, is_new: Bools, rate: Fraction) -> None:
    fewest = int(np.bincount(groups, ~is_new)[groups[is_new]].min())
    needed = examples_needed(1 - rate)
    if fewest < needed:
        where, there = (" in a group", " there") if groups.any() else ("", "")
        warn(
            f"false_discovery_rate={float(rate):g} needs at least {needed} examples to calibrate it{where}, "
            f"but there are {fewest}, so nothing is selected{there}."
        )
