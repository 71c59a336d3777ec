"""What `exactcp predict` says of unusual rows, with or without --explain."""

from typing import Any

from exactcp._cli import shared
from exactcp._cli.answers import Answers
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.base import fitted_of
from exactcp._estimators.explanations import Explainer, can_explain, explainer_of
from exactcp._tabular.errors import quoted

_COLUMNS_NAMED = 4


def tell_of_unusual(answers: Answers, tell: Tell) -> None:
    model, table, options = answers.model, answers.new.others, answers.options
    name = shared.measure_name(options.measure, table.task)
    if answers.new.is_later.all() or not can_explain(shared.make_measure(name, options)):
        return

    X = shared.features(table, options)
    by_ids = None if model.is_stream else model.by_ids()
    with progress("Checking"):
        cells = _explainer(model.estimator).unusual(X) if by_ids is None else by_ids.unusual(X, table.ids)
    n_unusual = cells.any(axis=1).sum()
    if n_unusual:
        counts = cells.sum().sort_values(ascending=False, kind="stable")
        counts = counts[counts > 0]
        named = ", ".join(f"{quoted(str(name))} ({count:,})" for name, count in counts.head(_COLUMNS_NAMED).items())
        if len(counts) > _COLUMNS_NAMED:
            named += f" and {len(counts) - _COLUMNS_NAMED:,} more column(s)"
        which = "the column 'unusual'" if answers.explains else "--explain"
        tell(
            f"{n_unusual:,} of {len(cells):,} row(s) are unusual, in {named}. Up to 1% of ordinary rows are marked so, "
            f"and {which} shows which"
        )
    if answers.explains:
        _tell_of_too_few(answers, tell)


def _tell_of_too_few(answers: Answers, tell: Tell) -> None:
    model = answers.model
    is_new = model.are_new(answers.new.others)
    if (model.is_stream or not is_new.all()) and not _explainer(model.estimator).can_find_unusual:
        tell("the training rows are too few to tell which rows are unusual, so none is marked")
    elif not model.is_stream and is_new.any() and not _explainer(model.of_new_ids).can_find_unusual:
        name = quoted(str(model.schema.cluster))
        tell(f"the values of {name} are too few to tell whether a row with a new one is unusual, so none is marked")


def _explainer(estimator: Any) -> Explainer:
    return explainer_of(fitted_of(estimator))
