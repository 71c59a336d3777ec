"""What the commands say of new rows: of their times, weights, ids and answers, and a shift from the old ones."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._cli import shared
from exactcp._cli.answers import NewRows
from exactcp._cli.history import History
from exactcp._cli.model import TableModel
from exactcp._cli.terminal import Tell
from exactcp._estimators.base import fitted_of
from exactcp._estimators.copies import first_of_each
from exactcp._forecast.clock import length_of
from exactcp._frames.dependence import likely_times
from exactcp._frames.ids import cluster_numbers
from exactcp._shift.differences import differing_columns, lie_apart
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted

BACKTESTED = "The intervals of forecasts are backtested, and not exact"


def tell_of_new_rows(model: TableModel, new: NewRows, options: Namespace, tell: Tell) -> None:
    if model.is_stream:
        _tell_of_stream(model, tell)
        return
    if new.is_later.any():
        _tell_of_forecasts(model, new, options, tell)
    if not new.is_later.all():
        _tell_why_not_forecast(model.history, new, options, tell)
        _tell_of_others(model, new.others, options, tell)


def tell_of_time(model: TableModel, tell: Tell) -> None:
    """Say what a model that is saved will do with later rows."""
    history = model.history
    _tell_of_stream(model, tell)
    if history.time is not None:
        tell(f"a row that is later than {history.end} in {quoted(history.time)} will be forecast")
    elif history.time_with_gaps is not None:
        tell(f"warning: later rows will not be forecast, since {history.why_no_time}")


def _tell_of_stream(model: TableModel, tell: Tell) -> None:
    if not model.is_stream:
        return
    if model.schema.task == "regression":
        tell(
            "warning: this model was saved as a stream, whose intervals suit only the very next rows. To get "
            "forecasts, run `exactcp fit` again"
        )
    else:
        tell("the model is a stream. Its level holds in the long run, if the outcomes are added as they arrive")
    if model.source.ids is not None:
        name = quoted(str(model.schema.cluster))
        tell(f"it answers known and new values of {name} alike, so the level is for both kinds together")


def of_series(history: History, forecaster: Any) -> str:
    """Return how many series there are, and their step."""
    said = "one series"
    if history.series:
        said = f"{history.n_series:,} series by {listed(history.series)}"
    elif history.frame[history.time].duplicated().any():
        said = "a log in which rows share times"
    return f"{said}, in steps of {length_of(forecaster.step_)}"


def _tell_of_forecasts(model: TableModel, new: NewRows, options: Namespace, tell: Tell) -> None:
    history, name = model.history, quoted(str(model.history.time))
    farthest = model.forecaster.steps_ahead(history.to_forecast(new.later)).max()
    tell(
        f"{new.is_later.sum():,} row(s) are later than the training rows, which end at {history.end} in {name}. They "
        f"are forecast, up to {farthest:,} step(s) ahead: {of_series(history, model.forecaster)}. {BACKTESTED}"
    )
    if options.shift:
        tell("--shift does not weigh the rows that are forecast")


def tell_of_unbounded(forecasts: pd.DataFrame, history: History, tell: Tell) -> None:
    n_unbounded = np.isinf(forecasts["upper"] - forecasts["lower"]).sum()
    if n_unbounded:
        tell(
            f"{n_unbounded:,} forecast(s) have an infinite interval. If nothing changes with time, fit with --ignore "
            f"{quoted(str(history.time))} and without --time, to get the usual answers"
        )


def _tell_why_not_forecast(history: History, new: NewRows, options: Namespace, tell: Tell) -> None:
    others, gappy = new.others, history.time_with_gaps
    if gappy is not None:
        n_later = history.n_later_by(others, gappy)
        if n_later:
            tell(
                f"warning: {n_later:,} row(s) are later than all training rows in {quoted(gappy)}, so the level may "
                f"not hold for them. They are not forecast, since {history.why_no_time}"
            )
    if history.time is None:
        return
    name = quoted(history.time)
    as_usual = "are not forecast, but answered as rows that are drawn like the training rows"
    if history.stray_end:
        tell(f"warning: {history.end} in {name} lies far after all other training rows, and may be a typing error")
    if history.time not in others.features and others.times is None:
        tell(f"warning: {others.source} has no column {name}, so its rows {as_usual}")
    elif options.time or new.is_later.any() or history.stray_end:
        tell(f"{len(others.row_numbers):,} row(s) are not later than the training rows in {name}. They {as_usual}")


def _tell_of_others(model: TableModel, new: LoadedTable, options: Namespace, tell: Tell) -> None:
    is_new = model.are_new(new)
    if options.shift:
        estimator = model.of_new_ids if is_new.all() else model.estimator
        tell(
            f"under the weights, the {estimator.ranked_.sum():,} ranked rows are worth "
            f"{estimator.effective_size_:,.0f}. The weights are estimates, so the level holds approximately"
        )
    else:
        _tell_of_shift(model, new, options, has_new_ids=bool(is_new.any()), tell=tell)

    ids = model.source.ids
    if ids is None:
        return
    said = f"the training rows share {len(np.unique(ids[ids >= 0])):,} values of {quoted(str(new.cluster))}"
    if new.ids is None:
        tell(f"{said}. {new.source} lacks that column, so each answer allows for a new cluster")
    else:
        tell(
            f"{said}. {np.sum(~is_new):,} new row(s) have a known one, and {is_new.sum():,} are answered as rows "
            "of new clusters"
        )


def _tell_of_shift(model: TableModel, new: LoadedTable, options: Namespace, has_new_ids: bool, tell: Tell) -> None:
    estimator, ids = model.estimator, model.source.ids
    if has_new_ids and ids is not None:
        estimator = model.of_new_ids
        ids = ids[~np.isnan(ids)]
        new = new.without_id()
    old, now = fitted_of(estimator).examples_beside(shared.features(new, options), new.features)
    texts = shared.texts_of(new)
    compared = [name for name in new.without_id().features if name not in texts]
    if not compared:
        return
    old, now = old[compared], now[compared]

    if ids is None:
        names = differing_columns(old, now)
    else:
        names = differing_columns(_one_of_each(old, cluster_numbers(ids)), _one_of_each(now, new.clusters))
    if not names:
        return

    times = likely_times({name: old[name] for name in names if name in model.schema.dates})
    apart = [name for name in names if lie_apart(old[name], now[name])]
    if times and new.task == "classification":
        mend = f"If they come later, add --time {quoted(times[0])}"
    elif apart:
        mend = f"In {listed(apart)}, many lie outside the training rows, which no weights can mend"
    else:
        mend = "--shift weighs the training rows to match"
    tell(f"the new rows clearly differ from the training rows in {listed(names)}, so the level may not hold. {mend}")


def _one_of_each(rows: pd.DataFrame, clusters: Ints) -> pd.DataFrame:
    order = np.random.default_rng(0).permutation(len(clusters))
    return rows.iloc[order[first_of_each(clusters[order])]]


def count_outside(answers: pd.DataFrame) -> int:
    """Return how many predictions lie outside their intervals."""
    if "lower" not in answers:
        return 0
    return int((~answers["prediction"].between(answers["lower"], answers["upper"])).sum())


def tell_of_outside(n_outside: int, tell: Tell) -> None:
    if n_outside:
        tell(
            f"{n_outside:,} prediction(s) lie outside their intervals. A prediction is a mean, which rare large "
            "targets pull away from the usual ones, as where most are zero. --quantiles 0.5 gives the median"
        )
