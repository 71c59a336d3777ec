"""What the smoke preset must produce. $EXACTCP_SMOKE is the folder in which it was run, on 2 cores."""

import os
import re
import zipfile
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from exactcp import FullConformalClassifier
from exactcp.measures import KNN
from exactcp_studies.datasets import Dataset
from exactcp_studies.storage import read_arrays
from workflow_runner import RUNS_JOBS, Runner

pytestmark = RUNS_JOBS
FOLDER = Path(os.environ.get("EXACTCP_SMOKE", ".")).resolve()
RESULTS, FIGURES = FOLDER / "smoke" / "results", FOLDER / "smoke" / "figures"


def table(name):
    return pd.read_csv(RESULTS / "tables" / f"{name}.csv")


def smoke(**config):
    return Runner(FOLDER, config, presets=["smoke"])


def test_stored_p_values_are_those_of_the_standard_algorithm():
    data = Dataset.load(RESULTS / "data" / "digits.npz")
    standard = FullConformalClassifier(KNN(15), algorithm="standard").fit(data.X_train, data.y_train)
    stored = read_arrays(RESULTS / "comparison" / "digits" / "knn" / "predictions.npz")
    np.testing.assert_array_equal(stored["cp_p"][:1], standard.predict_p(data.X_test[:1]))


@pytest.mark.parametrize("method", ["cp", "icp"])
def test_the_efficiency_table_follows_from_the_stored_p_values(method):
    rows = table("comparison_efficiency").set_index("measure")
    assert list(rows.index) == ["knn", "lssvm", "random_forest", "forest"]
    for measure, row in rows.iterrows():
        stored = read_arrays(RESULTS / "comparison" / "digits" / measure / "predictions.npz")
        p = stored[f"{method}_p"][stored["cp_rows"] if method == "icp" else slice(None)]
        p_true = p[np.arange(len(p)), stored["cp_y"].astype(int)]
        assert row.n_test == len(p) > 0
        assert row[f"{method}_fuzziness"] == pytest.approx(np.mean(p.sum(axis=1) - p.max(axis=1)) / 9)
        assert row[f"{method}_error"] == pytest.approx(np.mean(p_true <= 0.1))
    assert rows.n_test["random_forest"] < rows.n_test["knn"] == 540
    assert rows.published_cp_fuzziness.isna().all()


def test_regression_covers_and_is_narrower_than_the_targets_range():
    (row,) = table("comparison_regression").itertuples()
    assert min(row.cp_coverage, row.icp_coverage) > 0.8
    assert 0 < row.cp_width < np.ptp(Dataset.load(RESULTS / "data" / "diabetes.npz").y_train)


def test_a_time_for_rows_that_were_not_all_run_is_marked_as_an_estimate():
    times = table("comparison_time").set_index("measure")
    assert times.cp_prediction_status.to_dict() == {
        "knn": "measured",
        "lssvm": "measured",
        "random_forest": "estimated",
        "forest": "measured",
        "knn_regression": "measured",
    }
    assert (times.standard_prediction_status[times.standard_rows < times.n_test] != "measured").all()
    estimates = (times.filter(like="prediction_status") == "estimated").to_numpy().sum()
    assert (RESULTS / "tables" / "comparison_time.md").read_text().count("(est.)") == estimates


def test_claims_that_need_no_clock_have_their_verdicts():
    claims = table("claims").set_index("name")
    assert claims.index.is_unique
    assert set(claims.verdict) <= {"confirmed", "not confirmed", "inconclusive", "not tested", "not run"}
    for name in ("optimized_is_exact", "few_bootstrap_samples", "valid_on_random_splits"):
        assert claims.verdict[name] == "confirmed"
    for name in ("mnist_fuzziness", "less_fuzzy_mnist"):
        assert claims.verdict[name] == "not run"


def test_the_other_stages_have_rows():
    for name in ("headline_times", "parallel", "sensitivity"):
        assert len(table(name)) > 0
    sortedness = pd.read_csv(RESULTS / "sensitivity" / "sortedness.csv")
    assert set(sortedness["mode"]) == {"published", "corrected"}
    assert set(sortedness.graph) == {"kmst", "knn"}
    assert sortedness.sortedness.between(-1, 1).all()


@pytest.mark.skipif(not (RESULTS / "benchmark").exists(), reason="needs the target `benchmark` in the smoke run")
def test_the_benchmark_reaches_every_baseline():
    ratios = table("benchmark")
    assert {"online-cp", "MAPIE's split k-NN", "crepes' split k-NN", "one thread"} <= set(ratios.against)
    assert {"three LightGBM models of 500 trees", "importing pandas and scikit-learn"} <= set(ratios.against)
    assert {"an interval", "sets", "one worker", "the same with one more example"} <= set(ratios.against)
    assert ratios.against.str.contains("predictions of three").sum() == 4
    assert ratios.work.str.contains("explanations").sum() == 3
    assert ratios.work.str.contains("large tables").any()
    assert ratios.against.str.contains("fastest").sum() == ratios.against.str.contains("with pandas").sum() == 2
    np.testing.assert_allclose(ratios.ratio, ratios.seconds / ratios.baseline_seconds)


@pytest.mark.skipif(not (RESULTS / "crps").exists(), reason="needs the target `crps` in the smoke run")
def test_the_crps_study_is_in_the_report_and_beats_its_linear_model():
    (row,) = table("crps_by_table").itertuples()
    assert row.crps < row.linear_crps
    assert row.linear_ratio == pytest.approx(1, abs=0.1)
    assert table("claims").set_index("name").verdict["crps_splits_agree"] == "not tested"
    assert "Distributions beside foundation models" in (RESULTS / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not (RESULTS / "text").exists(), reason="needs the target `text` in the smoke run")
def test_the_text_study_is_in_the_report_and_judges_no_single_split():
    (row,) = table("text_by_table").itertuples()
    assert 0.5 < row.over_by_hand < 2
    assert table("claims").set_index("name").verdict["text_near_tfidf"] == "not tested"
    assert "Columns of text" in (RESULTS / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not (RESULTS / "forecast").exists(), reason="needs the target `forecast` in the smoke run")
def test_the_forecast_study_is_in_the_report_and_judges_no_part_of_a_set():
    (row,) = table("forecast_sets").itertuples()
    assert row.mase < row.naive_mase
    assert np.isnan(row.ratio)
    assert np.isfinite(table("forecast_singles").ratio.item())
    assert table("claims").set_index("name").verdict["forecast_matches_chronos"] == "not tested"
    assert "Forecasts beside Chronos-Bolt and ETS" in (RESULTS / "report.html").read_text(encoding="utf-8")


def test_every_figure_is_drawn_in_both_formats():
    pictures = list(FIGURES.rglob("*.png"))
    assert {f"fig{number}" for number in range(1, 6)} <= {path.name[:4] for path in pictures}
    for path in pictures:
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert np.ptp(imread(path)[..., :3], axis=2).max() > 0.3, f"{path} has no colour in it"


def test_the_report_leads_with_its_findings_and_needs_no_other_file():
    page = (RESULTS / "report.html").read_text(encoding="utf-8")
    header, opening, claims, *_ = unescape(page).split("<section")
    assert "The fast algorithms agree with the standard one" in header
    assert "Figure 1" in opening
    assert "simplified_knn" not in header + claims
    assert all(claim in claims for claim in table("claims").claim)
    assert page.count("<img") == len([path for path in FIGURES.rglob("*.png") if "reference" not in path.parts])
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="(.{1,10})', page))


def test_a_second_run_has_nothing_to_do():
    assert "Nothing to be done" in smoke().run()


def test_a_change_to_one_measure_reruns_that_measure_alone():
    jobs = smoke(measures={"lssvm": {"rho": 2}}).planned()
    assert {wildcards["measure"] for _, wildcards in jobs if "measure" in wildcards} == {"lssvm"}
    rules = {rule for rule, _ in jobs}
    assert {"predict_shard", "time_measure", "report"} <= rules
    assert not rules & {"prepare_dataset", "make_timing_data", "simulate_bootstrap", "collect_sortedness"}


def test_snakemakes_own_report_holds_the_results():
    smoke().run_as_printed("--report")
    names = {Path(name).name for name in zipfile.ZipFile(FOLDER / "report.zip").namelist()}
    assert {"claims.csv", "fig1_prediction_time.png", "calibration_digits.png"} <= names
