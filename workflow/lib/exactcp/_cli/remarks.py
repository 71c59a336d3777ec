"""What `exactcp predict` says of the new rows: of their weights, ids and answers, and a shift from the old ones."""

from argparse import Namespace

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._cli import shared
from exactcp._cli.model import TableModel
from exactcp._cli.terminal import Tell
from exactcp._estimators.base import fitted_of
from exactcp._estimators.copies import first_of_each
from exactcp._frames.dependence import likely_times
from exactcp._frames.ids import cluster_numbers
from exactcp._shift.differences import differing_columns, lie_apart
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted


def tell_of_new_rows(model: TableModel, new: LoadedTable, options: Namespace, tell: Tell) -> None:
    is_new = model.are_new(new)
    if options.shift:
        estimator = model.of_new_ids if is_new.all() else model.estimator
        tell(
            f"under the weights, the {estimator.ranked_.sum():,} ranked rows are worth "
            f"{estimator.effective_size_:,.0f}. The weights are estimates, so the level holds approximately"
        )
    elif model.source.last_time is None:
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
    compared = new.without_id().features
    old, now = old[compared], now[compared]

    if ids is None:
        names = differing_columns(old, now)
    else:
        names = differing_columns(_one_of_each(old, cluster_numbers(ids)), _one_of_each(now, new.clusters))
    if not names:
        return

    times = likely_times({name: old[name] for name in names if name in model.schema.dates})
    apart = [name for name in names if lie_apart(old[name], now[name])]
    if times:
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
