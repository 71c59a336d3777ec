"""The summary, tables and figures: above all, that an estimate never passes for a measurement."""

import math

import pandas as pd
import pytest

from exactcp_studies.timing.figures import prediction_figure, training_figure
from exactcp_studies.timing.summary import series, summarise
from exactcp_studies.timing.tables import estimate_table, headline_table, parallel_table


def test_a_cell_takes_the_weakest_status_of_its_repetitions(make_cells):
    cells = make_cells(sizes=[100, 7000])
    lost = (cells["variant"] == "icp") & (cells["n"] == 100) & (cells["repetition"] == 1)
    cells.loc[lost, ["status", "seconds_per_point"]] = "timed_out", math.nan
    summary = summarise(cells)
    assert series(summary, "knn", "standard")["status"].tolist() == ["measured", "estimated"]
    icp = series(summary, "knn", "icp")
    assert icp["status"].tolist() == ["timed_out", "measured"]
    assert icp.loc[100].filter(regex="^seconds_per_point").isna().all()
    assert icp.loc[7000].filter(regex="^seconds_per_point").tolist() == pytest.approx([7e-5, 6.3e-5, 7.7e-5])


def test_headline_times_are_at_the_largest_and_the_published_sizes(make_cells):
    values, shown, _ = headline_table(make_cells(measures=["knn", "random_forest"]))
    places = set(zip(values["measure"], values["n"], strict=True))
    assert places == {("knn", 100_000), ("random_forest", 46_415), ("random_forest", 100_000)}
    standard, optimized = shown.iloc[0], shown.iloc[1]
    assert (standard["A point"], standard["Published"]) == ("≈ 16.7 min (est.)", "1.97 h")
    assert (optimized["A point"], optimized["Faster than standard"]) == ("2.00 ms", "≈ 500,000× (est.)")


def test_a_published_time_stands_beside_its_own_size_only(make_cells):
    values, _, _ = headline_table(make_cells(sizes=[10, 1000]))
    assert values.filter(like="published").isna().all(axis=None)


def test_the_parallel_table_marks_estimates_and_time_outs():
    columns = ["variant", "sequential_seconds", "sequential_status", "parallel_seconds", "parallel_status"]
    rows = [
        ("standard", 40, "estimated", 20, "measured"),
        ("optimized", 1, "measured", math.nan, "timed_out"),
    ]
    runs = pd.DataFrame(rows, columns=columns).assign(measure="knn", examples=1000, threads=2)
    values, shown, _ = parallel_table(runs)
    assert shown["Speed-up"].tolist() == ["≈ 2.00× (est.)", "–"]
    assert shown["Parallel"].tolist() == ["20.0 s", "timed out"]
    assert values["published_parallel_seconds"].tolist() == [4.11, 9.04]


def test_the_estimate_table_gives_the_worst_cell_and_may_be_empty(make_cells):
    cells = make_cells(sizes=[10, 100])
    cells.loc[cells["n"] == 10, "estimated_seconds_per_point"] *= 0.7
    shown = estimate_table(cells).shown
    assert shown.iloc[0, 3:].tolist() == ["1 of 2", "15.0%", "-30.0% at n = 10"]
    assert estimate_table(make_cells(sizes=[100_000])).shown.empty


def test_estimates_are_hollow_and_time_outs_are_crosses(make_cells):
    summary = summarise(make_cells(standard=lambda n: 1e-7 * n**2 if n < 100_000 else math.nan))
    timed, absent = prediction_figure(summary, ["knn", "kde"], budget_seconds=5).axes
    hollow = [n for line in timed.lines if line.get_markerfacecolor() == "white" for n in line.get_xdata()]
    crosses = [n for line in timed.lines if line.get_marker() == "x" for n in line.get_xdata()]
    assert (hollow, crosses) == ([10_000, 46_415], [100_000])
    assert {"1 µs", "1 ms", "1 min"} <= {label.get_text() for label in timed.get_yticklabels()}
    assert [text.get_text() for text in absent.texts] == ["Not run"]


def test_figures_of_measures_that_were_not_run_can_still_be_saved(make_cells, tmp_path):
    summary = summarise(make_cells())
    for figure in (prediction_figure(summary, ["kde"], budget_seconds=5), training_figure(summary, ["kde"])):
        figure.savefig(tmp_path / "figure.png")
        assert [text.get_text() for text in figure.axes[0].texts] == ["Not run"]
