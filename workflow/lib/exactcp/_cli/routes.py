"""Which model answers which rows of the new table: by their ids, their time, and the shift between the tables."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._arrays import Bools, Floats, Ints
from exactcp._cli import shared
from exactcp._cli.model import TableModel, learnt_and_new
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.copies import first_of_each
from exactcp._estimators.ids import Among, Cautious
from exactcp._frames.dependence import likely_times
from exactcp._frames.ids import cluster_numbers, count_mates
from exactcp._shift.differences import differing_columns, lie_apart
from exactcp._shift.weights import shift_weights
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted


class Route(NamedTuple):
    rows: Bools
    X: Any  # of all new rows, as are the weights
    weights: Floats | None
    rankings: Cautious
    stream: AdaptiveConformal | None = None


def fitted_model(
    estimator: Any, train: LoadedTable, new: LoadedTable, options: Namespace, tell: Tell
) -> tuple[TableModel, Floats | None]:
    """Fit just the models that the new rows need. Return also the weights of those rows."""
    model, weights, new_weights = TableModel.blank(train), None, None
    if options.shift:
        with progress("Weighing"):
            weights, new_weights = shift_weights(train.without_id().frame, new.without_id().frame, options.seed)
    is_new = model.are_new(new)
    if not is_new.all() or (new.ids is None and train.times is None):
        model.fit_for_known_ids(estimator, train, options, tell, weights)
    if is_new.any():
        model.fit_for_new_ids(estimator, train, options, weights)
    return model, new_weights


def routes(model: TableModel, new: LoadedTable, options: Namespace, weights: Floats | None) -> list[Route]:
    """Return those that have rows. `_estimators/ids.py` says whom each row is ranked among, and why."""
    is_new, X, found = model.are_new(new), shared.features(new, options), []
    if model.stream is not None:
        found.append(Route(~is_new, X, weights, Cautious(Among(model.stream._present().weighted())), model.stream))
    elif model.ids is None:
        found.append(Route(~is_new, X, weights, Cautious(Among(model.estimator))))
    if model.ids is not None:
        is_shared, mates = count_mates(model.ids, model.ids) > 1, model.mates(new)
        if model.stream is None:
            found.append(Route(mates > 1, X, weights, Cautious(Among(model.estimator, is_shared))))
            found.append(Route(mates == 1, X, weights, Cautious(Among(model.estimator, is_shared, row_weight=2))))
        if new.ids is None and model.last_time is None:
            # The rows may be of any ids, as the examples are.
            as_rows = Among(model.estimator)
        else:
            as_rows = Among(model.of_new_ids, ~is_shared[~np.isnan(model.ids)])
        without_id = shared.features(new.without_id(), options)
        found.append(Route(is_new, without_id, weights, Cautious(Among(model.of_new_ids), as_rows)))
    return [route for route in found if route.rows.any()]


def tell_of_routes(model: TableModel, found: list[Route], new: LoadedTable, tell: Tell) -> None:
    is_new = model.are_new(new)
    if found[0].weights is not None:
        fitted = found[0].rankings.estimator
        tell(
            f"under the weights, the {fitted.ranked_.sum():,} ranked rows are worth {fitted.effective_size_:,.0f}. "
            "The weights are estimates, so the level holds approximately"
        )
    elif model.last_time is None:
        _tell_of_shift(model, found[-1], new.without_id() if is_new.any() else new, tell)
    if model.ids is not None:
        n_ids = len(np.unique(model.ids[model.ids >= 0]))
        said = f"the training rows share {n_ids:,} values of {quoted(str(new.cluster))}"
        if new.ids is None:
            tell(f"{said}. {new.source} lacks that column, so each answer allows for a new cluster")
        else:
            tell(
                f"{said}. {np.sum(~is_new):,} new row(s) have a known one, and {is_new.sum():,} are answered as rows "
                "of new clusters"
            )


def _tell_of_shift(model: TableModel, route: Route, new: LoadedTable, tell: Tell) -> None:
    def one_of_each(clusters: Ints) -> Ints:
        order = np.random.default_rng(0).permutation(len(clusters))
        return order[first_of_each(clusters[order])]

    estimator = route.rankings.estimator
    old, now = (frame[new.without_id().features] for frame in learnt_and_new(estimator, route.X, new.features))
    if model.ids is not None:
        ids = model.ids[~np.isnan(model.ids)] if estimator is model.of_new_ids else model.ids
        old_sample, new_sample = old.iloc[one_of_each(cluster_numbers(ids))], now.iloc[one_of_each(new.clusters)]
    else:
        old_sample, new_sample = old, now
    if not (names := differing_columns(old_sample, new_sample)):
        return
    apart = [name for name in names if lie_apart(old[name], now[name])]
    if times := likely_times({name: old[name] for name in names if name in model.schema.dates}):
        mend = f"If they come later, add --time {quoted(times[0])}"
    elif apart:
        mend = f"In {listed(apart)}, many lie outside the training rows, which no weights can mend"
    else:
        mend = "--shift weighs the training rows to match"
    tell(f"the new rows clearly differ from the training rows in {listed(names)}, so the level may not hold. {mend}")
