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
from exactcp._shift.differences import differing_columns
from exactcp._shift.weights import shift_weights
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted


class Route(NamedTuple):
    rows: Bools
    X: Any  # of all new rows, as are the weights
    weights: Floats | None
    estimator: Any
    stream: AdaptiveConformal | None = None


def fitted_routes(estimator: Any, train: LoadedTable, new: LoadedTable, options: Namespace, tell: Tell) -> list[Route]:
    """Fit just the models that the new rows need."""
    model, weights, new_weights = TableModel.blank(train), None, None
    if options.shift:
        with progress("Weighing"):
            weights, new_weights = shift_weights(train.without_id().frame, new.without_id().frame, options.seed)
    if not (is_new := model.are_new(new)).all():
        model.fit_for_known_ids(estimator, train, options, tell, weights)
    if is_new.any():
        model.fit_for_new_ids(estimator, train, options, weights)
    return routes(model, new, options, tell, new_weights)


def routes(
    model: TableModel, new: LoadedTable, options: Namespace, tell: Tell, weights: Floats | None = None
) -> list[Route]:
    found, is_new = [], model.are_new(new)
    if not is_new.all():
        estimator = model.estimator if model.stream is None else model.stream._present().weighted()
        found.append(Route(~is_new, shared.features(new, options), weights, estimator, model.stream))
    if is_new.any():
        found.append(Route(is_new, shared.features(new.without_id(), options), weights, model.of_new_ids))
    if weights is not None:
        fitted = found[0].estimator
        tell(
            f"under the weights, the {fitted.ranked_.sum():,} ranked rows are worth {fitted.effective_size_:,.0f}. "
            "The weights are estimates, so the level holds approximately"
        )
    elif model.last_time is None:
        _tell_of_shift(model, found[-1], new.without_id() if is_new.any() else new, tell)
    if model.ids is not None:
        said = f"the training rows share {len(set(model.ids) - {''}):,} values of {quoted(str(new.cluster))}"
        if new.ids is None:
            tell(f"{said}. {new.source} lacks that column, so each row is answered as one of a new cluster")
        else:
            tell(
                f"{said}. {np.sum(~is_new):,} new row(s) have a known one, and {is_new.sum():,} are answered as rows "
                "of new clusters"
            )
    return found


def _tell_of_shift(model: TableModel, route: Route, new: LoadedTable, tell: Tell) -> None:
    def one_of_each(clusters: Ints | None) -> Ints | slice:
        if clusters is None:
            return slice(None)
        order = np.random.default_rng(0).permutation(len(clusters))
        return order[first_of_each(clusters[order])]

    old, now = (frame[new.without_id().features] for frame in learnt_and_new(route.estimator, route.X, new.features))
    of_new = None if new.ids is None else new.clusters
    if names := differing_columns(old.iloc[one_of_each(model.clusters)], now.iloc[one_of_each(of_new)]):
        dates = [name for name in shared.likely_times(model.schema, old) if name in names]
        mend = (
            f"If they come later, add --time {quoted(dates[0])}"
            if dates
            else "--shift weighs the training rows to match"
        )
        tell(
            f"the new rows clearly differ from the training rows in {listed(names)}, so the level may not hold. {mend}"
        )
