"""The benchmark's tables, each as values, as text for reading, and notes."""

import pandas as pd

from exactcp_studies.benchmark.ratios import ratios
from exactcp_studies.formats import BLANK, format_number, format_seconds
from exactcp_studies.labels import measure_label

Table = tuple[pd.DataFrame, pd.DataFrame, list[str]]

_COSTS = ["fit", "predict", "one_row", "icp_predict", "threaded_fit", "threaded_predict", "partial_fit", "forget"]


def ratio_table(speed: pd.DataFrame) -> Table:
    values = ratios(speed)
    shown = {
        "Work": values["work"],
        "Against": values["against"],
        "Ours": values["seconds"].map(format_seconds),
        "Theirs": values["baseline_seconds"].map(format_seconds),
        "Ratio": values["ratio"].map(_ratio),
        "Must": values["must"].map(_ratio),
        "Aim": values["aim"].map(_ratio),
        "Verdict": values["verdict"].replace("", BLANK),
    }
    notes = ["The times of products and of tree fits are estimates, scaled up from one matrix product and one tree."]
    if "mnist" not in set(speed["data"]):
        notes.append("MNIST was not run.")
    return values, pd.DataFrame(shown), notes


def cost_table(speed: pd.DataFrame) -> Table:
    keys = ["measure", "examples", "test_rows", "threads"]
    times = speed[speed["data"] == "synthetic"].pivot_table("seconds", keys, "work", sort=False)
    values = times.reindex(columns=_COSTS).reset_index()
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
    values = memory.assign(
        limit_mb=(4 * data_mb + 500).mask((memory["measure"] == "forest") & (memory["data"] == "mnist"), 2500)
    )
    shown = {
        "Measure": values["measure"].map(measure_label),
        "Data": [
            "MNIST" if row.data == "mnist" else f"{row.examples:,} × {row.features}" for row in values.itertuples()
        ],
        "Fit": values["fit_seconds"].map(format_seconds),
        "Row of a batch": (values["predict_seconds"] / values["test_rows"]).map(format_seconds),
        "Peak, MB": values["peak_mb"].map(format_number),
        "Limit, MB": values["limit_mb"].map(format_number),
        "Verdict": (values["peak_mb"] <= values["limit_mb"]).map({True: "met", False: "MISSED"}),
    }
    note = (
        f"On {values['threads'].max()} threads. The limit is four times the data as float64, plus 500 MB; "
        "for our forest on MNIST it is 2,500 MB."
    )
    return values, pd.DataFrame(shown), [note]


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
