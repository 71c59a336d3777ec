"""`exactcp forecast`: from a table to its next rows, as a CSV and as a page."""

from argparse import Namespace
from itertools import chain
from typing import Any, TextIO

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._cli import shared
from exactcp._cli.example_names import ExampleNames
from exactcp._cli.history import History, written_times
from exactcp._cli.output import csv_file, page_file
from exactcp._cli.remarks import BACKTESTED, of_series
from exactcp._cli.terminal import progress, tell, warnings_kept
from exactcp._cli.unusual import TOO_FEW
from exactcp._estimators.answer_frames import Layout
from exactcp._estimators.base import fitted_of
from exactcp._forecast.explanations import ForecastExplainer
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import blocks_of, write_header, write_rows

_MOST_ROWS = 1_000_000


def forecast(options: Namespace) -> None:
    """Write a row for each series and each step of the horizon."""
    task = shared.task_asked_for(options)
    layout = Layout.checked(None, list(chain.from_iterable(options.quantiles or [])), False, False)
    names = [*layout.names, *shared.explanations_asked_for(options, task)]
    with csv_file(options.output, inputs=[options.table]) as file, page_file(options.report, options.table) as page:
        table = shared.read_training(options.table, options, task)
        history = History.of_table(table, options)
        _check_output(history, names, options.horizon)
        unknown = _not_known_ahead(history)
        with warnings_kept() as cautions:
            forecaster = shared.fitted_forecaster(history, options, without=unknown)
            rows, groups = _next_rows(forecaster, history, unknown, options.horizon)
            with progress("Forecasting"):
                answers = forecaster.predict_frame(
                    rows, options.level, quantiles=layout.quantiles or None, explain=options.explain, groups=groups
                )

        tell(table.description)
        if unknown:
            tell(
                f"left out as not known ahead: {listed(unknown)}. To use such columns, give `exactcp predict` a table "
                "of future rows"
            )
        tell(
            f"forecasting {len(rows):,} row(s) at level {options.level}, for {options.horizon:,} step(s) after "
            f"{history.end} in {quoted(forecaster.time_)}: {of_series(history, forecaster)}. {BACKTESTED}"
        )
        if options.explain:
            answers = _with_row_numbers(answers, forecaster, table)
        if page:
            from exactcp._findings.forecast_page import render_forecast_page

            source = table.source if options.table == STANDARD_STREAM else options.table.name
            about = {"level": options.level, "target": options.target, "source": source, "warnings": cautions}
            page.write(render_forecast_page(forecaster, rows, answers, **about))
        _write(file, table, history, rows, answers)
    if options.report:
        tell(f"the page is in {options.report}")


def _with_row_numbers(answers: pd.DataFrame, forecaster: Any, table: LoadedTable) -> pd.DataFrame:
    if not ForecastExplainer(fitted_of(forecaster), 1).can_find_unusual:
        tell(TOO_FEW)
    example_names = ExampleNames(table.row_numbers.astype(np.float64), np.zeros(len(table.row_numbers)), table)
    tell(example_names.meaning)
    return answers.assign(similar=example_names.of(answers["similar"]))


def _check_output(history: History, names: list[str], horizon: int) -> None:
    if clash := {history.time, *history.series} & set(names):
        raise ValueError(f"The output has a column {clash.pop()!r} of its own. Rename that of the table.")
    if history.n_series * horizon > _MOST_ROWS:
        raise ValueError(
            f"--horizon {horizon} for {history.n_series:,} series would make {history.n_series * horizon:,} rows, "
            f"and the limit is {_MOST_ROWS:,}. Choose a shorter one."
        )
    if history.groups is not None and not _is_constant(pd.Series(history.groups), history):
        raise ValueError(
            "--group changes within a series, so the groups of future rows are not known. Give `exactcp predict` a "
            "table of future rows instead."
        )


def _not_known_ahead(history: History) -> list[str]:
    """Return the columns that change within a series."""
    others = history.frame.drop(columns=[history.time, *history.series])
    return [name for name in others if not _is_constant(others[name], history)]


def _is_constant(cells: pd.Series, history: History) -> bool:
    return bool(cells.groupby(history.series_numbers).nunique(dropna=False).max() == 1)


def _next_rows(forecaster: Any, history: History, unknown: list[str], horizon: int) -> tuple[pd.DataFrame, Any]:
    """Return the rows to forecast and their groups. Each has the constant cells of its series."""
    try:
        keys = forecaster.next_rows(horizon)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"--horizon {horizon} reaches too far: {error}. Choose a shorter one.") from None
    if keys.empty:
        raise ValueError(
            f"--horizon {horizon} reaches only weekdays or hours at which the table never has a row. Raise it."
        )
    places = _first_rows(keys, history)
    rows = history.frame.drop(columns=unknown).iloc[places].reset_index(drop=True)
    rows[history.time] = keys[history.time].to_numpy()
    return rows, None if history.groups is None else history.groups[places]


def _first_rows(keys: pd.DataFrame, history: History) -> Ints:
    """Return where the series of each row first stands in the history."""
    if not history.series:
        return np.zeros(len(keys), np.intp)
    firsts = np.unique(history.series_numbers, return_index=True)[1]
    return firsts[history.series_numbers_of(keys)]


def _write(file: TextIO, table: LoadedTable, history: History, rows: pd.DataFrame, answers: pd.DataFrame) -> None:
    kinds = {column.name: column.kind for column in table.columns}
    names = [*history.series, str(history.time)]
    write_header(file, [*names, *answers.columns])
    write_rows(file, [*(_written(rows[name], kinds.get(name)) for name in names), *blocks_of(answers)])


def _written(cells: pd.Series, kind: str | None) -> np.ndarray:
    codes, values = pd.factorize(cells)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        texts = values.tolist()
    elif kind == "yes/no":
        texts = ["true" if value else "false" for value in values]
    else:
        texts = written_times(pd.Series(values))
    return np.array([*texts, ""], object)[codes]
