"""`exactcp evaluate`: cross-validate on a table, and say how well it works."""

import shlex
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from sklearn import config_context

from exactcp._cli import shared
from exactcp._cli.arguments import add_method_options, add_table_options
from exactcp._cli.terminal import progress, tell
from exactcp._evaluation.comparison import compare
from exactcp._evaluation.folds import draw_folds
from exactcp._findings.findings import Findings
from exactcp._findings.text import as_text
from exactcp._tabular import Examples
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import replacing
from exactcp.measures import MEASURES


def evaluate(options: Namespace) -> None:
    """Print coverage and size for each measure, beside split CP, and write the page if one is asked for."""
    task = shared.task_asked_for(options)
    # Opened first, so that a wrong path is found before the work and not after it.
    with _page_file(options.report, options.table) as file:
        table = shared.read_training(options.table, options, task).without_ids()
        shared.tell_reading(table)
        settings = _options_by_measure(options, table.task)
        estimators = {name: shared.make_estimator(name, own, encode=not table.plain) for name, own in settings.items()}
        with _warnings_kept() as cautions:
            findings = _cross_validate(table, estimators, options)
        command = _predict_command(findings.measure, table, settings[findings.measure])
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


def _cross_validate(table: Examples, estimators: dict[str, Any], options: Namespace) -> Findings:
    y = np.asarray(table.y)
    folds = draw_folds(len(y), options.folds, options.max_rows, options.seed)
    details = {"groups": table.groups, "details": ["prediction", "p"] if options.report else ["prediction"]}
    with progress("Evaluating", 2 * len(estimators) * sum(len(fold.test) for fold in folds)) as count:
        outcomes = compare(estimators, table.frame, y, folds, options.level, report=count, **details)
    return Findings(table, options.level, folds, outcomes)


def _predict_command(measure: str, table: Examples, options: Namespace) -> str:
    """Return the command that reads the table and sets up the measure just as this run did."""
    path = "table.csv" if options.table == STANDARD_STREAM else str(options.table)
    words = ["exactcp", "predict", f"./{path}" if path.startswith("-") else path, "new.csv"]
    pairs = [("--target", options.target), ("--measure", measure), *_shared_options(options)]
    if table.plain and not shared.takes_tables(measure):
        # In this case alone, `predict` would keep them as features.
        pairs += [("--ignore", column.name) for column in table.columns if column.like_id]
    for flag, value in pairs:
        words += [flag] if value is None else [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return shlex.join(words)


def _shared_options(options: Namespace) -> Iterator[tuple[str, str | None]]:
    """Yield the flag and the text of each option that `predict` has too, unless it is at its default."""
    parser = ArgumentParser()
    add_method_options(parser)
    add_table_options(parser)
    for name, default in vars(parser.parse_args([])).items():
        flag, value = "--" + name.replace("_", "-"), getattr(options, name)
        if value == default:
            continue
        if name == "names":
            value = ",".join(value)
        elif name == "param":
            value = [f"{setting}={choice}" for setting, choice in value]
        for each in value if isinstance(value, list) else [value]:
            yield flag, None if each is True else str(each)


def _about_run(measure: Any, table: Examples, options: Namespace) -> dict[str, Any]:
    """Return what the page says of the options."""
    within = ["class"] * options.mondrian + [f"value of {table.group}"] * (table.group is not None)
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


@contextmanager
def _page_file(path: Path | None, table: Path) -> Iterator[TextIO | None]:
    if path is None:
        yield None
        return
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page, so {path} would mislead. End its name in .html.")
    if path.is_file() and table.exists() and path.samefile(table):
        raise ValueError(f"{path} is the table. Choose another file for the report.")
    try:
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from None
