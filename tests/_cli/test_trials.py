"""`exactcp evaluate` on tables with repeats and time."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exactcp._cli import main

NEAREST = "--measure knn_residual --param k=2"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(capsys, command, status=0):
    assert main(shlex.split(command)) == status
    out, err = capsys.readouterr()
    return " ".join(out.split()), " ".join(err.split())


def people(name):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(400), 6)
    x = rng.normal(size=400)[person] + 1e-4 * rng.normal(size=2400)
    return pd.DataFrame({name: person, "x": x, "y": rng.normal(size=400)[person] + 0.1 * rng.normal(size=2400)})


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
    assert out.endswith("--time month") == ("from earlier ones only" in out) == leads
    page = Path("page.html").read_text("utf-8")
    assert "Coverage over time" in page and ("flatters what later rows get" in page) == (growth > 1)


@pytest.mark.slow
def test_evaluate_leads_with_time_where_later_rows_are_covered_by_far_wider_intervals(capsys):
    table = months(1)
    # Wild targets are over a tenth of the earlier half, but under a tenth of all rows.
    table.loc[:111:4, "y"] += np.resize([30, -30], 28)
    table.to_csv("table.csv", index=False)
    out, _ = run(capsys, "evaluate table.csv --target y --measure ridge_residual")
    assert "which flatters" in " ".join(out.split()) and "is below" not in out and out.endswith("--time month")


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
