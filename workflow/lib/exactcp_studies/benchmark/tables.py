"""The benchmark's tables, each as values, as text for reading, and notes."""

from collections.abc import Iterator

import pandas as pd

from exactcp_studies.benchmark.ratios import LIBRARIES, data_label, ratios
from exactcp_studies.formats import format_number, format_seconds
from exactcp_studies.labels import measure_label

Table = tuple[pd.DataFrame, pd.DataFrame, list[str]]

_COSTS = ["fit", "predict", "one_row", "icp_predict", "threaded_fit", "threaded_predict", "partial_fit", "forget"]
# CPU time above this multiple of the time on the clock shows a second thread.
_ONE_THREAD = 1.1


def ratio_table(times: pd.DataFrame) -> Table:
    values = ratios(times)
    shown = {
        "Work": values["work"],
        "Against": values["against"],
        "Ours": values["seconds"].map(format_seconds),
        "Theirs": values["baseline_seconds"].map(format_seconds),
        "Ratio": values["ratio"].map(_ratio),
        "Range": [
            f"{_ratio(row.lowest)} to {_ratio(row.highest)}" if row.rounds > 1 else "single timing"
            for row in values.itertuples()
        ],
        "Rounds": values["rounds"],
    }
    notes = [
        *_library_times(times),
        "The times on the large tables are geometric means over the tables and their sizes.",
        "The times of products and of tree fits are estimates, scaled up from one matrix product and one tree.",
        *_extra_threads(times),
    ]
    if "mnist" not in set(times["data"]):
        notes.append("MNIST was not run.")
    return values, pd.DataFrame(shown), notes


def _library_times(times: pd.DataFrame) -> Iterator[str]:
    plain = times[(times["measure"] == "knn") & times["work"].isin(LIBRARIES)]
    for (data, examples), rows in plain.groupby(["data", "examples"], sort=False):
        medians = rows.groupby("work")["seconds"].median().sort_values()
        if len(medians) > 1:
            each = ", ".join(f"{LIBRARIES[work]} {format_seconds(seconds)}" for work, seconds in medians.items())
            yield f"Plain k-NN's prediction ({data_label(data, examples)}): {each}."
    if "intelex_predict" not in set(plain["work"]):
        yield "scikit-learn-intelex was not run."


def _extra_threads(times: pd.DataFrame) -> Iterator[str]:
    """Name each side that was meant to use one thread and used more."""
    # The CPU clock is too coarse for the quickest calls.
    single = times[~times["work"].str.startswith("threaded") & (times["seconds"] > 0.01)]
    totals = single.groupby(["measure", "data", "work"])[["cpu_seconds", "seconds"]].sum()
    for (measure, data, work), cores in (totals["cpu_seconds"] / totals["seconds"]).items():
        if cores > _ONE_THREAD:
            yield f"The side {work} ({measure_label(measure)}, {data}) kept {cores:.1f} cores busy instead of one."


def cost_table(times: pd.DataFrame) -> Table:
    keys = ["measure", "examples", "test_rows", "threads"]
    medians = times[times["data"] == "synthetic"].pivot_table("seconds", keys, "work", "median", sort=False)
    values = medians.reindex(columns=_COSTS).reset_index()
    shown = {
        "Measure": values["measure"].map(measure_label),
        "n": values["examples"].map("{:,}".format),
        "Fit": values["fit"].map(format_seconds),
        "Row of a batch": (values["predict"] / values["test_rows"]).map(format_seconds),
        "Row alone": values["one_row"].map(format_seconds),
        "Batch / ICP's": (values["predict"] / values["icp_predict"]).map(_ratio),
        "Threads' gain, fit": (values["fit"] / values["threaded_fit"]).map(_ratio),
        "Threads' gain, batch": (values["predict"] / values["threaded_predict"]).map(_ratio),
        "partial_fit / fit": (values["partial_fit"] / values["fit"]).map(_ratio),
        "forget / fit": (values["forget"] / values["fit"]).map(_ratio),
    }
    note = f"Gains are for {values['threads'].max()} threads against one. An update is of one example."
    return (
        values.add_suffix("_seconds").rename(columns={f"{key}_seconds": key for key in keys}),
        pd.DataFrame(shown),
        [note],
    )


def memory_table(memory: pd.DataFrame) -> Table:
    data_mb = (memory["examples"] + memory["test_rows"]) * memory["features"] * 8 / 1e6
    values = memory.assign(data_mb=data_mb)
    shown = {
        "Measure": values["measure"].map(measure_label),
        "Data": [
            "MNIST" if row.data == "mnist" else f"{row.examples:,} × {row.features}" for row in values.itertuples()
        ],
        "Threads": values["threads"],
        "Fit": values["fit_seconds"].map(format_seconds),
        "Row of a batch": (values["predict_seconds"] / values["test_rows"]).map(format_seconds),
        "Peak, MB": values["peak_mb"].map(format_number),
        "Data as float64, MB": values["data_mb"].map(format_number),
    }
    return values, pd.DataFrame(shown), ["Each time is a single timing."]


def distortion_table(values: pd.DataFrame) -> Table:
    total = values["fit_seconds"] + values["predict_seconds"]
    cells = values.assign(
        text=[f"{format_seconds(time)}, {peak:.0f} MB" for time, peak in zip(total, values["peak_mb"], strict=True)]
    )
    shown = cells.pivot_table("text", "distortion", "measure", aggfunc="first", sort=False)
    note = f"Fit and predict, and peak memory, with {values['examples'].max():,} examples."
    return values, shown.rename(columns=measure_label).reset_index(names="Data"), [note]


def startup_table(values: pd.DataFrame) -> Table:
    shown = {
        "Measure": values["measure"].map(measure_label),
        "n": values["examples"].map("{:,}".format),
        "Imports": values["import_seconds"].map(format_seconds),
        "First call ever": values["cold_seconds"].map(format_seconds),
        "First call of a later process": values["warm_seconds"].map(format_seconds),
    }
    return values, pd.DataFrame(shown), ["A call is a fit and a prediction of 100 rows."]


def _ratio(value: float) -> str:
    return f"1/{1 / value:,.0f}" if value < 0.01 else format_number(value, 2)
