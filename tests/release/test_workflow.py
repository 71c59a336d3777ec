"""The released settings and targets still plan, and a run that the release stored is still read."""

import shutil

import pandas as pd
import pytest
import yaml

from exactcp_studies import storage
from planned_run import plan
from release import cases
from release.cases import FIRST, HERE, LATEST, SECOND
from release.recorded import unpack
from workflow_runner import Runner, runs_jobs

TARGETS = ["all", "comparison", "timing", "bootstrap", "sensitivity", "report", "benchmark", "reference"]
LATER_TARGETS = ["efficiency", "clear", "dependence", "decisions"]
READERS = {".json": storage.read_json, ".csv": storage.read_csv, ".npz": storage.read_arrays}


def settings(path):
    return yaml.safe_load(path.read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(HERE.glob("*/settings/*")), ids=lambda path: f"{path.parts[-3]}-{path.name}")
def test_released_settings_are_valid(path):
    assert {"comparison", "timing", "bootstrap", "sensitivity", "benchmark"} <= plan(**settings(path)).studies.keys()


@pytest.mark.slow
@pytest.mark.parametrize("release", [FIRST, SECOND, LATEST], ids=lambda path: path.name)
def test_the_released_config_plans_every_released_target(tmp_path, release):
    targets = TARGETS + LATER_TARGETS if release == LATEST else TARGETS
    jobs = Runner(tmp_path, settings(release / "settings" / "config.yaml")).planned(*targets)
    assert set(targets) <= {rule for rule, _ in jobs}


def test_every_stored_result_is_read(tmp_path):
    results = unpack("run", tmp_path)
    read = {
        path.relative_to(results).as_posix(): READERS[path.suffix](path)
        for path in results.rglob("*.*")
        if path.suffix in READERS
    }
    assert read["comparison/species/nn/predictions.npz"]["cp_p"].shape == (15, 3)
    assert read["comparison/weight/ridge_regression/predictions.npz"]["icp_intervals"].shape == (6, 2)
    assert read["tables/comparison_efficiency.csv"]["measure"].tolist() == ["nn"]


@runs_jobs
def test_the_tables_are_made_again_from_a_stored_run(tmp_path):
    cases.write_tables(tmp_path)
    results = unpack("run", tmp_path / "results")
    released = shutil.move(results / "tables", tmp_path / "released")
    for summary in results.glob("comparison/*/summary.json"):
        summary.unlink()
    only_these = ["--allowed-rules", "summarise_comparison", "tabulate_comparison"]
    Runner(tmp_path, settings(HERE / "run.yaml")).run("results/tables/comparison_efficiency.csv", *only_these)
    for name in "comparison_efficiency.csv", "comparison_regression.csv", "comparison_classes.csv":
        old, new = (pd.read_csv(folder / name) for folder in (released, results / "tables"))
        # That p-value was wrong: it took the nearly constant widths of one split for a sample.
        old = old.drop(columns="width_welch_p", errors="ignore")
        pd.testing.assert_frame_equal(new[old.columns], old)
