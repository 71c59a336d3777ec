"""One comparison on users' tables, offline, into an awkward path; then what changes and faults do to it."""

import os
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from exactcp import InductiveConformalClassifier
from exactcp.measures import SimplifiedKNN
from exactcp.metrics import fuzziness
from exactcp_studies.datasets import Dataset
from exactcp_studies.storage import read_arrays
from mirror import closed_port
from workflow_runner import CHECKOUT, RUNS_JOBS, Runner

pytestmark = RUNS_JOBS
OUTPUT = "mes résultats/première fois"
DATA = Path(os.environ.get("EXACTCP_DATA") or "absent").resolve()


def changed(runner, section, **settings):
    return replace(runner, config={**runner.config, section: {**runner.config.get(section, {}), **settings}})


def table(runner, name):
    return pd.read_csv(runner.folder / OUTPUT / "results" / "tables" / f"{name}.csv", dtype={"label": str})


def predictions(runner):
    return read_arrays(runner.folder / OUTPUT / "results/comparison/birds/simplified_knn/predictions.npz")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    # A copy, so that a test can edit the code.
    checkout = folder / "checkout"
    shutil.copytree(CHECKOUT / "workflow", checkout / "workflow")
    shutil.copytree(CHECKOUT / "envs", checkout / "envs")
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(CHECKOUT / name, checkout)

    rng = np.random.default_rng(0)
    kind = rng.integers(3, size=200)
    birds = pd.DataFrame({"ring": [f"r{row}" for row in range(200)], "kind": np.array(["=1+1", "<b>", "007"])[kind]})
    birds = birds.assign(wing=4 * kind + rng.normal(size=200), mass=1e6 * rng.normal(size=200))
    birds.to_csv(folder / "mes oiseaux.csv", index=False, sep=";", decimal=",")
    rents = pd.DataFrame({"area": rng.uniform(20, 90, 200)})
    rents["rent"] = 10 * rents.area + rng.normal(size=200)
    rents[:120].to_excel(folder / "rents.xlsx", index=False)
    rents[120:][["rent", "area"]].to_csv(folder / "new rents.csv", index=False)

    with closed_port() as mirror:
        config = {
            "output_dir": OUTPUT,
            "downloads": {"mnist_mirrors": [mirror]},
            "datasets": {
                "birds": {
                    "file": "mes oiseaux.csv",
                    "target": "kind",
                    "ignore": ["ring"],
                    "scaling": "standard",
                },
                "rents": {"file": "rents.xlsx", "test_file": "new rents.csv", "target": "rent"},
            },
            "comparison": {
                "skip": ["digits", "diabetes", "mnist_shuffled"],
                "measures": ["simplified_knn", "ridge_regression"],
                "standard_budget_seconds": 2,
                "enough_seconds": 0.05,
            },
        }
        runner = Runner(folder, config, checkout=checkout)
        yield runner, runner.run("comparison")


@pytest.fixture
def runner(first_run):
    return first_run[0]


def test_a_classification_table_is_scaled_and_keeps_its_labels(runner):
    birds = table(runner, "comparison_efficiency").set_index("dataset").loc["birds"]
    assert (birds.n_train, birds.n_test) == (140, 60)
    # Unscaled, the noise in `mass` would put nearly every label in the set.
    assert birds.cp_set_size < 1.6
    assert set(table(runner, "comparison_classes").label) == {"'=1+1", "<b>", "007"}


def test_a_regression_table_is_compared_on_its_test_file(runner):
    rents = table(runner, "comparison_regression").set_index("dataset").loc["rents"]
    assert (rents.n_train, rents.n_test) == (120, 80)
    # Nine tenths of a standard normal span 3.29.
    assert rents.cp_width == pytest.approx(3.29, rel=0.25)
    assert rents.cp_coverage > 0.75


def test_missing_mnist_is_reported_and_has_no_numbers(first_run):
    runner, terminal = first_run
    markdown = (runner.folder / OUTPUT / "results/tables/comparison_efficiency.md").read_text()
    for text in (terminal, markdown):
        assert "NOT RUN: mnist" in text
        assert "EXACTCP_DATA/mnist/" in text
    mnist = table(runner, "comparison_efficiency").set_index("dataset").loc["mnist"]
    assert mnist.status == "not run"
    assert np.isnan(mnist.cp_fuzziness)


def test_a_second_offline_run_has_nothing_to_do_and_still_says_what_is_missing(runner):
    output = runner.run("comparison")
    assert "Nothing to be done" in output
    assert "NOT RUN: mnist" in output


def test_an_edit_to_plotting_code_only_redraws(runner):
    module = runner.checkout / "workflow/lib/exactcp/plots.py"
    original = shutil.copy2(module, runner.folder)
    module.write_text(module.read_text() + "# An edit.\n")
    try:
        assert {rule for rule, _ in runner.planned("comparison")} == {"plot_comparison", "comparison"}
    finally:
        shutil.copy2(original, module)


def test_a_killed_run_resumes_and_its_shards_merge_to_the_same_p_values(runner):
    before = predictions(runner)
    sharded = changed(runner, "datasets", birds={**runner.config["datasets"]["birds"], "shards": 2})
    logs = runner.folder / OUTPUT / "results/logs/predict_shard/birds"
    process = sharded.start("comparison")
    while process.poll() is None and len(list(logs.glob("*-of-2.log"))) < 2:
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    finished = {path: path.stat().st_mtime_ns for path in runner.folder.rglob("shard-*-of-2.npz")}
    assert finished

    assert "cannot be locked" in sharded.run("comparison", succeeds=False)
    replace(sharded, config={}).run_as_printed("--unlock")
    assert "merge_shards" in sharded.run("comparison", "--rerun-incomplete")
    assert any(path.stat().st_mtime_ns == written for path, written in finished.items())
    np.testing.assert_equal(predictions(runner), before)


def test_a_missing_data_set_can_be_made_fatal(runner):
    output = changed(runner, "downloads", required=True).run("comparison", succeeds=False)
    assert "Unavailable: Could not get train-images-idx3-ubyte" in output


@pytest.mark.skipif(not (DATA / "mnist").is_dir(), reason="needs MNIST in $EXACTCP_DATA/mnist")
def test_mnist_is_picked_up_once_supplied_and_gives_the_published_fuzziness(runner):
    runner.run("comparison")
    output = replace(runner, environment={"EXACTCP_DATA": str(DATA)}).run("comparison")
    assert "NOT RUN" not in output
    mnist = table(runner, "comparison_efficiency").set_index("dataset").loc["mnist"]
    assert (mnist.n_train, mnist.n_test) == (60_000, 10_000)
    # Simplified k-NN in Cherubin, Chatzikokolakis and Jaggi (2021).
    assert mnist.cp_fuzziness == pytest.approx(0.04998261343792418, rel=1e-9)
    assert mnist.fuzziness_welch_p < 0.01

    # ICP's value depends on the halves, and these give the published one.
    data = Dataset.load(runner.folder / OUTPUT / "results/data/mnist.npz")
    X_fit, X_rest, y_fit, y_rest = train_test_split(data.X_train, data.y_train, test_size=0.5, random_state=0)
    icp = InductiveConformalClassifier(SimplifiedKNN(), calibration_size=None).fit(X_fit, y_fit)
    assert fuzziness(icp.calibrate(X_rest, y_rest).predict_p(data.X_test)) == pytest.approx(0.0568424, abs=5e-8)
