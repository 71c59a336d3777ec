"""The comparison's tables, from the summaries of its data sets."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from exactcp._hooks import significance
from exactcp_studies.formats import BLANK, format_number, format_seconds
from exactcp_studies.labels import dataset_label, measure_label

Summary = Mapping[str, Any]
_KEYS = ["dataset", "measure", "status"]
_NAMES: dict[str, Callable[[Any], Any]] = {
    "Data set": lambda row: dataset_label(row.dataset),
    "Measure": lambda row: measure_label(row.measure),
}


class Table(NamedTuple):
    values: pd.DataFrame
    shown: pd.DataFrame
    notes: list[str]


def _compared(*quantities: str) -> list[str]:
    return [column for name in quantities for column in (f"cp_{name}", f"icp_{name}", f"{name}_welch_p")]


def efficiency_values(summaries: Sequence[Summary]) -> pd.DataFrame:
    columns = ["n_train", "n_test", "n_test_available", "confidence_level"]
    columns += [*_compared("fuzziness", "error", "set_size"), "cp_fuzziness_sd", "icp_fuzziness_sd"]
    columns += ["icp_fuzziness_all_rows", "icp_error_all_rows"]
    columns += [f"published_{name}" for name in (*_compared("fuzziness"), "cp_fuzziness_sd")]
    return _gather(_of_task(summaries, "classification"), "efficiency", columns)


def regression_values(summaries: Sequence[Summary]) -> pd.DataFrame:
    columns = ["n_train", "n_test", "n_test_available", "confidence_level", "cp_coverage", "icp_coverage"]
    return _gather(
        _of_task(summaries, "regression"), "efficiency", [*columns, *_compared("error"), "cp_width", "icp_width"]
    )


def efficiency_table(summaries: Sequence[Summary], level: float) -> Table:
    values = efficiency_values(summaries)
    shown = _show(
        _with_rows(values),
        {
            "Test rows": _test_rows,
            "CP fuzziness": lambda row: format_number(row.cp_fuzziness, 7),
            "Published CP": lambda row: format_number(row.published_cp_fuzziness, 7),
            "ICP fuzziness": lambda row: format_number(row.icp_fuzziness),
            "Published ICP": lambda row: format_number(row.published_icp_fuzziness),
            "p (fuzziness)": lambda row: format_number(row.fuzziness_welch_p, 2),
            "CP error": lambda row: _share(row.cp_error),
            "ICP error": lambda row: _share(row.icp_error),
            "p (error)": lambda row: format_number(row.error_welch_p, 2),
            "CP set size": lambda row: format_number(row.cp_set_size),
            "ICP set size": lambda row: format_number(row.icp_set_size),
            "p (size)": lambda row: format_number(row.set_size_welch_p, 2),
        },
    )
    notes = _missing(_of_task(summaries, "classification"))
    notes.append(f"Errors and set sizes (labels a row) are at ε = {significance(level):g}.")
    for row in values[values.n_test < values.n_test_available].itertuples():
        outcome = "and the table gives ICP on the same ones" if row.n_test else "so the table leaves it out"
        notes.append(
            f"{_pair(row)}: the budget allows full CP {row.n_test:,} of {row.n_test_available:,} test rows, {outcome}. "
            f"On all rows ICP has fuzziness {format_number(row.icp_fuzziness_all_rows)} "
            f"and error {_share(row.icp_error_all_rows)}."
        )
    if values.published_cp_fuzziness.notna().any():
        notes.append(
            "MNIST's official split is not a random one, so the guarantee does not cover it and errors may "
            "exceed ε; a shuffled split is the check. ICP depends on its random split, and the published ICP "
            "value for KDE comes from an inexact density estimate."
        )
    return Table(values, shown, notes)


def mnist_table(summaries: Sequence[Summary]) -> Table:
    """The paper's main table: the chief columns of the efficiency and time tables, for MNIST alone."""
    mnist = [summary for summary in summaries if summary["dataset"] == "mnist" and not summary["missing"]]
    fuzziness = ["cp_fuzziness", "published_cp_fuzziness", "icp_fuzziness"]
    seconds = ["cp_training_seconds", "cp_prediction_seconds"]
    times = _gather(mnist, "times", [*seconds, "cp_prediction_status", *(f"published_{name}" for name in seconds)])
    values = _gather(mnist, "efficiency", ["n_test", "n_test_available", *fuzziness]).merge(times, on=_KEYS)
    shown = _show(
        _with_rows(values),
        {
            "Test rows": _test_rows,
            "Fuzziness of full CP": lambda row: format_number(row.cp_fuzziness, 7),
            "Published fuzziness": lambda row: format_number(row.published_cp_fuzziness, 7),
            "Fuzziness of ICP": lambda row: format_number(row.icp_fuzziness),
            "Train + predict all rows": lambda row: _both_times(row.cp_training_seconds, _prediction_time(row, "cp")),
            "Published time": lambda row: _published_times(row, "cp"),
        },
    )
    notes = [_left_out(row) for row in values[values.n_test == 0].itertuples()]
    return Table(values, shown.drop(columns="Data set"), notes)


def regression_table(summaries: Sequence[Summary], level: float) -> Table:
    values = regression_values(summaries)
    shown = _show(
        values,
        {
            "Test rows": _test_rows,
            "CP coverage": lambda row: _share(row.cp_coverage),
            "ICP coverage": lambda row: _share(row.icp_coverage),
            "CP width": lambda row: format_number(row.cp_width, 4),
            "ICP width": lambda row: format_number(row.icp_width, 4),
        },
    )
    return Table(values, shown, [f"At confidence level {level:g}. Widths are means, in the target's units."])


def class_table(summaries: Sequence[Summary], level: float) -> Table:
    values = _gather(summaries, "classes", ["label", "n_test", "cp_coverage", "icp_coverage"])
    worst = values.sort_values("cp_coverage", kind="stable").drop_duplicates(_KEYS).sort_index()
    shown = _show(
        worst,
        {
            "Least covered label": lambda row: row.label,
            "Its test rows": lambda row: f"{row.n_test:,}",
            "CP coverage": lambda row: _share(row.cp_coverage),
            "ICP coverage": lambda row: _share(row.icp_coverage),
        },
    )
    notes = [*_missing(summaries), f"At confidence level {level:g}. The CSV file has every label."]
    return Table(values, shown, notes)


def time_table(summaries: Sequence[Summary]) -> Table:
    seconds = [f"{method}_{step}_seconds" for method in ("cp", "icp") for step in ("training", "prediction")]
    standard = ["status", "rows", "refits_timed", "refits_per_row", "row_seconds", "budget_seconds"]
    columns = ["n_train", "n_test", "threads", *seconds, "cp_rows", "cp_prediction_status"]
    columns += [f"standard_{name}" for name in (*standard, "prediction_seconds", "prediction_status")]
    values = _gather(summaries, "times", columns + [f"published_{name}" for name in seconds])
    shown = _show(
        values,
        {
            "Test rows": lambda row: f"{row.n_test:,}" if row.status == "run" else "not run",
            "Standard CP": lambda row: _prediction_time(row, "standard"),
            "Standard CP got through": _standard_progress,
            "Optimized CP": lambda row: _both_times(row.cp_training_seconds, _prediction_time(row, "cp")),
            "Published CP": lambda row: _published_times(row, "cp"),
            "ICP": lambda row: _both_times(row.icp_training_seconds, format_seconds(row.icp_prediction_seconds)),
            "Published ICP": lambda row: _published_times(row, "icp"),
        },
    )
    notes = _missing(summaries)
    if threads := " or ".join(map(str, values.threads.dropna().unique())):
        notes.append(f"Threads: {threads} for optimized CP and ICP, 1 for standard CP.")
    for row in values[values.cp_rows < values.n_test].itertuples():
        basis = f"{row.cp_rows:,} rows" if row.cp_rows else "a sample of one row's refits, on one thread"
        notes.append(f"{_pair(row)}: optimized CP's prediction is estimated from {basis}.")
    if values.published_cp_training_seconds.notna().any():
        notes.append("Published times are from other hardware. The authors' standard CP finished one row at most.")
    return Table(values, shown, notes)


def _of_task(summaries: Sequence[Summary], task: str) -> list[Summary]:
    return [summary for summary in summaries if summary["task"] == task]


def _gather(summaries: Sequence[Summary], part: str, columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame([row for summary in summaries for row in summary[part]], columns=_KEYS + columns)
    # Counts stay whole numbers beside the blanks of a data set that was not run.
    counts = ["threads", "cp_rows", "standard_rows", "standard_refits_timed", "standard_refits_per_row"]
    return frame.astype({name: "Int64" for name in columns if name.startswith("n_") or name in counts})


def _with_rows(values: pd.DataFrame) -> pd.DataFrame:
    """Leave out the measures that got no test row, which would show as dashes alone."""
    return values[(values.n_test != 0).fillna(True)]


def _left_out(row: Any) -> str:
    ours, published = _both_times(row.cp_training_seconds, _prediction_time(row, "cp")), _published_times(row, "cp")
    return (
        f"{measure_label(row.measure)} is left out, as the budget allows it no test row. "
        f"Training and predicting all rows would take {ours}"
        + ("." if published == BLANK else f", and the paper reports {published}.")
    )


def _show(values: pd.DataFrame, cells: Mapping[str, Callable[[Any], Any]]) -> pd.DataFrame:
    columns = {**_NAMES, **cells}
    shown = pd.DataFrame(
        [[cell(row) for cell in columns.values()] for row in values.itertuples()], columns=list(columns)
    )
    unpublished = [name for name in columns if name.startswith("Published") and (shown[name] == BLANK).all()]
    return shown.drop(columns=unpublished)


def _missing(summaries: Sequence[Summary]) -> list[str]:
    names: dict[str, list[str]] = {}
    for summary in summaries:
        if summary["missing"]:
            names.setdefault(summary["missing"], []).append(summary["dataset"])
    return [f"NOT RUN: {', '.join(datasets)}. {reason}" for reason, datasets in names.items()]


def _pair(row: Any) -> str:
    return f"{measure_label(row.measure)} on {dataset_label(row.dataset)}"


def _share(value: float) -> str:
    return BLANK if pd.isna(value) else f"{value:.4f}"


def _test_rows(row: Any) -> str:
    if row.status != "run":
        return "not run"
    return f"{row.n_test:,}" + (f" of {row.n_test_available:,}" if row.n_test < row.n_test_available else "")


def _prediction_time(row: Any, method: str) -> str:
    status = getattr(row, f"{method}_prediction_status")
    seconds = getattr(row, f"{method}_prediction_seconds")
    return "timed out" if status == "timed_out" else format_seconds(seconds, status == "estimated")


def _both_times(training_seconds: float, prediction: str) -> str:
    return BLANK if pd.isna(training_seconds) else f"{format_seconds(training_seconds)} + {prediction}"


def _published_times(row: Any, method: str) -> str:
    seconds = getattr(row, f"published_{method}_prediction_seconds")
    prediction = "over 48 h" if pd.isna(seconds) else format_seconds(seconds)
    return _both_times(getattr(row, f"published_{method}_training_seconds"), prediction)


def _standard_progress(row: Any) -> str:
    if row.status != "run":
        return BLANK
    if row.standard_rows:
        return f"{row.standard_rows:,} of {row.n_test:,} rows"
    return f"{row.standard_refits_timed:,} of a row's {row.standard_refits_per_row:,} refits"
