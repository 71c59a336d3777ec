"""`exactcp evaluate` on tables with repeats and time."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import people, run

NEAREST = "--measure knn_residual --param k=2"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def months(growth, n=400):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=n), rng.normal(size=n) * np.geomspace(1, growth, n)
    return pd.DataFrame({"month": pd.date_range("1980-01-01", periods=n, freq="MS"), "x": x, "y": x + noise})


@pytest.mark.slow
def test_evaluate_reports_both_coverages(capsys):
    people("<b>subject id").to_csv("table.csv", index=False)
    out, _ = run(capsys, f"evaluate table.csv --target y {NEAREST} --report page.html")
    assert "full CP, new ids" in out and out.endswith("--cluster '<b>subject id'")
    page = Path("page.html").read_text("utf-8")
    assert "400 values of &lt;b&gt;subject id" in page and "<b>" not in page


@pytest.mark.slow
@pytest.mark.parametrize(("growth", "options", "leads"), [(8, "", True), (1, "", False), (1, "--time month", True)])
def test_evaluate_leads_with_time_where_it_matters(capsys, growth, options, leads):
    months(growth).to_csv("table.csv", index=False)
    out, _ = run(capsys, f"evaluate table.csv --target y --measure ridge_residual --report page.html {options}")
    assert "full CP, later rows" in out and ("split CP" in out) == (not options)
    assert "Coverage by steps ahead" in out and "adaptive" not in out and "backtested, and not exact" in out
    assert ("Coverage by width, for ridge_residual with forecast" in out) == leads
    assert out.endswith(f"--measure ridge_residual {options}".strip())
    page = Path("page.html").read_text("utf-8")
    assert "Coverage over time" in page and ("flatters what later rows get" in page) == (growth > 1)
    assert "Coverage by steps ahead" in page and ("exchangeable, as independent draws" in page) != leads


@pytest.mark.slow
def test_the_suggested_command_gives_the_forecasts_that_were_tried(capsys):
    rng, week = np.random.default_rng(0), np.arange(60).repeat(4)
    table = pd.DataFrame({"<b>week": week, "shop": np.tile([1, 2, 3, 4], 60)})
    table["y"] = table.shop * (50 + week + rng.normal(size=240))
    table.to_csv("table.csv", index=False)
    options = "--measure ridge_residual --time '<b>week' --series shop --horizon 20"
    out, _ = run(capsys, f"evaluate table.csv --target y {options} --level 0.8 --report page.html")
    assert "At one past time" in out and "<b>" not in Path("page.html").read_text("utf-8")

    table[week < 40].to_csv("table.csv", index=False)
    table[week >= 40].drop(columns="y").to_csv("new.csv", index=False)
    run(capsys, out.rpartition("exactcp ")[2] + " -o out.csv")
    answers = pd.read_csv("out.csv").set_axis(table.index[week >= 40])
    covered, widths = table.y[week >= 40].between(answers.lower, answers.upper), answers.upper - answers.lower
    assert re.search(rf"forecast {covered.mean():.1%} \S+ to \S+ {widths.mean():.3g} ", out)
    assert re.search(rf"1 to 4 16 {covered[:16].mean():.1%} \S+ to \S+ {widths[:16].mean():.3g} ", out)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [(["x", "y"], "--horizon 3", "needs a time"), (["month", "y"], "--horizon 39", "leaves no history")],
)
def test_a_horizon_that_cannot_be_tried(capsys, columns, options, message):
    months(1, 40)[columns].to_csv("table.csv", index=False)
    assert message in run(capsys, f"evaluate table.csv --target y {options} --report page.html", status=1)[1]
    assert not Path("page.html").exists()


@pytest.mark.slow
def test_a_table_of_two_years_says_that_it_cannot_be_forecast_and_keeps_its_folds(capsys):
    table = months(8, 200).assign(year=np.repeat([2020, 2021], 100))
    table.drop(columns="month").to_csv("table.csv", index=False)
    out, _ = run(capsys, "evaluate table.csv --target y --measure ridge_residual --report page.html")
    assert "too short to backtest" in out and "Coverage by width, for ridge_residual with full CP" in out


@pytest.mark.slow
def test_classes_that_drift_get_the_stream(capsys):
    table = months(1, 200)
    table["y"] = (table.x > 0) != (table.index >= 150)
    table.to_csv("table.csv", index=False)
    out, _ = run(capsys, "evaluate table.csv --target y --measure lssvm --max-rows 50")
    assert "adaptive CP" in out and "forecast" not in out and out.endswith("--time month")


@pytest.mark.slow
def test_evaluate_leads_with_time_where_later_rows_are_covered_by_far_wider_intervals(capsys):
    table = months(1)
    # Wild targets are over a tenth of the earlier half, but under a tenth of all rows.
    table.loc[:111:4, "y"] += np.resize([30, -30], 28)
    table.to_csv("table.csv", index=False)
    out, _ = run(capsys, "evaluate table.csv --target y --measure ridge_residual")
    assert "which flatters" in out and "Coverage by width, for ridge_residual with forecast" in out


@pytest.mark.slow
def test_a_trial_that_was_not_asked_for_may_fail(capsys):
    months(1, 100).assign(y=np.arange(100) > 70).to_csv("table.csv", index=False)
    out, said = run(capsys, "evaluate table.csv --target y --measure lssvm --report page.html")
    assert "split CP" in out and "What later rows get could not be tried" in said


@pytest.mark.slow
def test_classes_over_time_with_a_crowded_last_year(capsys):
    table = months(3, 700).assign(year=np.arange(700).clip(max=300) // 100, y=lambda table: table.y > 0)
    table.drop(columns="month").to_csv("table.csv", index=False)
    out, _ = run(capsys, "evaluate table.csv --target y --measure lssvm --time year --report page.html")
    assert "The latest 400 of the 700 rows" in out


@pytest.mark.slow
def test_copies_that_are_kept_are_tried_as_new_features(capsys):
    table = months(1, 100)[["x", "y"]].round({"x": 1})
    table.loc[table.index.repeat(3)].to_csv("train.csv", index=False)
    out, _ = run(capsys, f"evaluate train.csv --target y {NEAREST} --copies keep")
    assert "full CP, new features" in out and out.endswith("--copies keep")
