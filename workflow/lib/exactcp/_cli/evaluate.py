"""`exactcp evaluate`: cross-validate on a table, and say how well it works."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import config_context

from exactcp._arrays import Ints
from exactcp._cli import shared
from exactcp._cli.output import page_file
from exactcp._cli.suggestion import predict_command
from exactcp._cli.terminal import progress, tell
from exactcp._conformal.levels import examples_needed
from exactcp._evaluation.comparison import ADAPTIVE, Outcomes, compare
from exactcp._evaluation.folds import Fold, copies_among, cross_validate, draw_folds
from exactcp._evaluation.forward import latest_fold, periods, read_times, walk_forward
from exactcp._findings.findings import LATER, NEW_IDS, Findings
from exactcp._findings.text import as_text
from exactcp._tabular import LoadedTable
from exactcp._tabular.files import STANDARD_STREAM
from exactcp.measures import MEASURES


def evaluate(options: Namespace) -> None:
    """Print coverage and size for each measure, beside split CP, and write the page if one is asked for."""
    task = shared.task_asked_for(options)
    with page_file(options.report, options.table) as file:
        table = shared.read_training(options.table, options, task)
        tell(table.description)
        settings = _options_by_measure(options, table.task)
        estimators = {name: shared.make_estimator(name, own) for name, own in settings.items()}
        with _warnings_kept() as cautions:
            findings = _cross_validate(table, estimators, options)
        command = predict_command(findings, settings[findings.measure])
        if file:
            from exactcp._findings.page import render_page

            measure = estimators[findings.measure].measure
            file.write(render_page(findings, command=command, warnings=cautions, **_about_run(measure, table, options)))
    print(as_text(findings, command))
    if options.report:
        tell(f"the page is in {options.report}")


def _options_by_measure(options: Namespace, task: str | None) -> dict[str, Namespace]:
    """Give each measure those settings of --param that it has. One that none has goes to all, who then refuse it."""
    names = [shared.measure_name(name, task) for name in options.measure or ["auto"]]
    known = {name: MEASURES[name]().get_params(deep=False).keys() for name in names}
    anywhere = set().union(*known.values())
    return {
        name: Namespace(**vars(options) | {"param": [pair for pair in options.param if pair[0] not in anywhere - own]})
        for name, own in known.items()
    }


def _cross_validate(table: LoadedTable, estimators: dict[str, Any], options: Namespace) -> Findings:
    """Hold out random rows and, where the table calls for it, whole clusters and the latest rows."""
    X, y, level = shared.features(table, options), np.asarray(table.y), options.level
    details: dict[str, Any] = {
        "groups": table.groups,
        "details": ["prediction", "p"] if options.report else ["prediction"],
    }

    def draw(together: Ints | None) -> list[Fold]:
        return draw_folds(len(y), options.folds, options.max_rows, options.seed, together)

    def each(method: str, X: Any, folds: list[Fold], **about: Any) -> Outcomes:
        with progress("Evaluating", len(estimators) * sum(len(fold.test) for fold in folds)) as count:
            return {
                (name, method): cross_validate(
                    estimator, X, y, folds, level, report=count, groups=table.groups, **about
                )
                for name, estimator in estimators.items()
            }

    findings = Findings(table, level, [], {})
    if table.times is None:
        folds = draw(copies := copies_among(X, y, estimators.values()))
        with progress("Evaluating", 2 * len(estimators) * sum(len(fold.test) for fold in folds)) as count:
            outcomes = compare(estimators, X, y, folds, level, report=count, together=copies, **details)
        if table.ids is not None:
            about = {"clusters": table.clusters, "together": table.clusters}
            outcomes |= each(NEW_IDS, shared.features(table.without_id(), options), draw(table.clusters), **about)
        findings = Findings(table, level, folds, outcomes, 0 if copies is None else len(y) - int(copies.max()) - 1)
    if time := options.time or next(iter(shared.likely_times(table)), None):
        times = read_times(table.frame[time] if table.times is None else table.times, len(y))
        fold = latest_fold(times, options.max_rows)
        # Unasked, the earlier rows must be enough to show anything.
        if options.time or len(fold.train) >= max(len(y) // 4, 2 * examples_needed(level)):
            outcomes = findings.outcomes | each(LATER, X, [fold], together=periods(times, fold))
            findings = replace(findings, outcomes=outcomes, time=time, latest=fold)
        if options.time or findings.later_rows_fall_short:
            with progress("Evaluating", len(estimators) * len(fold.test)) as count:
                walks = {
                    (name, ADAPTIVE): walk_forward(estimator, X, y, times, fold, level, report=count, **details)[0]
                    for name, estimator in estimators.items()
                }
            findings = replace(findings, outcomes=walks | findings.outcomes)
    return findings


def _about_run(measure: Any, table: LoadedTable, options: Namespace) -> dict[str, Any]:
    """Return what the page says of the options."""
    within = ["class"] * options.mondrian + ([f"value of {table.group.name}"] if table.group else [])
    with config_context(print_changed_only=False):
        settings = " ".join(repr(measure).split())
    return {
        "source": table.source if options.table == STANDARD_STREAM else options.table.name,
        "from_input": options.table == STANDARD_STREAM,
        "measure_settings": settings,
        "within": " and ".join(within),
        "ignored": options.ignore,
        "log_target": options.log_target,
        "n_folds": options.folds,
    }


@contextmanager
def _warnings_kept() -> Iterator[list[str]]:
    """Show warnings as usual, and list each once, for the page."""
    kept: list[str] = []
    show = warnings.showwarning

    def keep_and_show(message: Warning | str, *place: Any, **more: Any) -> None:
        if str(message) not in kept:
            kept.append(str(message))
        show(message, *place, **more)

    with warnings.catch_warnings():
        warnings.showwarning = keep_and_show  # type: ignore[assignment]
        yield kept
