"""What `exactcp predict` says of unusual rows, with or without --explain."""

from collections.abc import Iterator

import pandas as pd

from exactcp._cli import shared
from exactcp._cli.answers import Answers
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.base import fitted_of
from exactcp._estimators.explanations import explainer_of
from exactcp._forecast.explanations import ForecastExplainer
from exactcp._tabular.errors import quoted

TOO_FEW = "the training rows are too few to tell which rows are unusual, so none is marked"
_COLUMNS_NAMED = 4


def tell_of_unusual(answers: Answers, tell: Tell) -> None:
    if not shared.can_explain(answers.options, answers.new.table.task):
        return
    with progress("Checking"):
        cells = pd.concat(_unusual_cells(answers)).eq(True)
    n_unusual = cells.any(axis=1).sum()
    if n_unusual:
        whom = "ordinary rows are marked so"
        if answers.new.is_later.any():
            whom += ", and of later rows perhaps more"
        where = "The column 'unusual'" if answers.explains else "--explain"
        tell(
            f"{n_unusual:,} of {len(cells):,} row(s) are unusual, in {_commonest(cells)}. Up to 1% of {whom}. "
            f"{where} shows which"
        )
    if answers.explains:
        _tell_of_too_few(answers, tell)


def _unusual_cells(answers: Answers) -> Iterator[pd.DataFrame]:
    """Yield the marks of the later rows and of the others, each by the model that answers them."""
    model, new = answers.model, answers.new
    if new.is_later.any():
        yield ForecastExplainer(fitted_of(model.forecaster), 1).unusual(model.history.to_forecast(new.later))
    if new.is_later.all():
        return
    X, by_ids = shared.features(new.others, answers.options), model.by_ids()
    if by_ids is None or model.is_stream:
        yield explainer_of(fitted_of(model.estimator)).unusual(X)
    else:
        yield by_ids.unusual(X, new.others.ids)


def _commonest(cells: pd.DataFrame) -> str:
    counts = cells.sum().sort_values(ascending=False, kind="stable")
    named = [f"{quoted(str(name))} ({count:,})" for name, count in counts.items() if count]
    shown = ", ".join(named[:_COLUMNS_NAMED])
    return shown if len(named) <= _COLUMNS_NAMED else f"{shown} and {len(named) - _COLUMNS_NAMED:,} more column(s)"


def _tell_of_too_few(answers: Answers, tell: Tell) -> None:
    model, new = answers.model, answers.new
    is_new = model.are_new(new.others) & (not model.is_stream)
    explainers = [] if is_new.all() else [explainer_of(fitted_of(model.estimator))]
    if new.is_later.any():
        explainers.append(ForecastExplainer(fitted_of(model.forecaster), 1))
    if not all(explainer.can_find_unusual for explainer in explainers):
        tell(TOO_FEW)
    elif is_new.any() and not explainer_of(fitted_of(model.of_new_ids)).can_find_unusual:
        name = quoted(str(model.schema.cluster))
        tell(f"the values of {name} are too few to tell whether a row with a new one is unusual, so none is marked")
