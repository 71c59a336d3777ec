import re
from types import SimpleNamespace

import pytest
import yaml

from exactcp.measures import MEASURES
from exactcp_studies.comparison.published import is_papers_mnist
from exactcp_studies.planning.config import InvalidConfig
from planned_run import plan
from workflow_runner import CHECKOUT, PRESETS


def refusal(**changes):
    with pytest.raises(InvalidConfig) as error:
        plan(**changes)
    return str(error.value)


@pytest.mark.parametrize("preset", [path.stem for path in PRESETS.iterdir()])
def test_every_preset_is_valid(preset):
    assert {"comparison", "timing", "bootstrap", "sensitivity", "benchmark"} <= plan(preset).studies.keys()


def test_every_typo_is_refused_by_name():
    message = refusal(
        sead=1,
        comparison={"confidence_levl": 0.9, "shards": 0},
        measures={"kde": {"bandwith": 2}, "mine": {"type": "knm"}},
        datasets={"own": {"file": "own.csv", "traget": "y"}},
    )
    assert "sead: unknown key; did you mean 'seed'?" in message
    assert "comparison.confidence_levl: unknown key; did you mean 'confidence_level'?" in message
    assert "measures.kde.bandwith: unknown key; did you mean 'bandwidth'?" in message
    assert "measures.mine.type.knm: unknown key; did you mean 'knn'?" in message
    assert "datasets.own.traget: unknown key; did you mean 'target'?" in message
    assert "comparison.shards: 0 is less than the minimum of 1" in message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("knn", "metric", "euclid"),
        ("knn", "k", 0),
        ("knn", "k", 1.5),
        ("lssvm", "kernel", "gauss"),
        ("lssvm", "rho", "small"),
        ("lssvm", "fit_intercept", "perhaps"),
        ("lssvm", "gamma", -1),
        ("kde", "bandwidth", [1]),
        ("random_forest", "n_estimators", 0),
        ("random_forest", "estimator", "tree"),
    ],
)
def test_a_bad_setting_of_a_measure_is_refused(name, key, value):
    assert re.search(rf"measures\.{name}\b.*{key}", refusal(measures={name: {key: value}}))


def test_a_bad_case_of_the_text_study_is_refused():
    cases = [{"table": table, "n": 500, "splits": 1, "test_rows": 20} for table in ("bird", "fastfood", "fastfood")]
    message = refusal(text={"cases": cases})
    assert "text.cases.bird: unknown key; did you mean 'birds'?" in message
    assert "each table may be named once" in message
    assert "fastfood needs 20 rows left to test on" in message


def test_numbers_and_switches_may_come_as_text():
    entry = {"rho": "1e-3", "fit_intercept": "false", "kernel": "rbf", "gamma": "null"}
    config = plan(measures={"lssvm": entry}, comparison={"refit_budget": "1e9"}).config
    assert [config["measures"]["lssvm"][key] for key in entry] == [1e-3, False, "rbf", None]
    assert config["comparison"]["refit_budget"] == 10**9


@pytest.mark.slow
@pytest.mark.parametrize("kind", MEASURES)
def test_a_registered_measure_needs_nothing_more_to_join_a_run(kind):
    run = plan(measures={"mine": {"type": kind}}, comparison={"measures": ["mine", "knn", "knn_regression"]})
    described = run.measure_types[kind]
    assert (described.task, set(described.parameters)) == (MEASURES[kind].task, set(MEASURES[kind]().get_params()))
    suited = "digits" if MEASURES[kind].task == "classification" else "diabetes"
    assert [name for name in ("digits", "diabetes") if "mine" in run.studies["comparison"].measures(name)] == [suited]


def test_measures_that_are_unknown_or_unsuited_are_refused():
    assert "timing.measures.knm: unknown key" in refusal(timing={"measures": ["knm"]})
    assert "datasets.digits.measures.knm: unknown key" in refusal(datasets={"digits": {"measures": ["knm"]}})
    assert "diabetes: no listed measure is for regression" in refusal(comparison={"measures": ["knn"]})
    assert "kde is not for regression" in refusal(datasets={"diabetes": {"measures": ["kde", "knn_regression"]}})


def test_data_sets_that_cannot_be_meant_are_refused():
    datasets = {"mnist": {"builtin": "digits"}, "own": {"file": "absent.csv", "target": "y"}}
    message = refusal(comparison={"skip": ["mnsit"]}, datasets=datasets)
    assert "comparison.skip.mnsit: unknown key; did you mean 'mnist'?" in message
    assert "datasets.mnist: this name is kept" in message
    assert "datasets.own: there is no file 'absent.csv'" in message


def test_sources_that_cannot_be_meant_are_refused():
    sources = {
        "iris": {"file": "flowers.csv"},
        "cells": {"file": "absent.csv"},
        "digits": {"url": "http://127.0.0.1/digits.csv", "sha256": None},
    }
    message = refusal(sensitivity={"datasets": ["wien", *sources], "sources": sources, "largest_k": 10})
    assert "sensitivity.datasets.wien: unknown key; did you mean 'wine'?" in message
    assert "sensitivity.sources.iris: give one of" in message
    assert "sensitivity.sources.cells: There is no file 'absent.csv'" in message
    assert "sensitivity.sources.digits: `datasets` has another" in message
    assert "sensitivity.segments" in message


def test_each_repeat_is_a_job_and_an_optional_table_may_be_absent():
    study = plan(sensitivity={"datasets": ["iris", "elegans"], "repeats": 2}).studies["sensitivity"]
    jobs = sorted(tuple(job.values()) for job in study.sweep_jobs(study.datasets()))
    assert jobs == [("iris", mode, repeat) for mode in ("corrected", "published") for repeat in (0, 1)]
    assert study.warnings()[0].startswith("NOT RUN: elegans. There is no file")


def schema_keys(schema):
    for name, child in schema.get("properties", {}).items():
        yield name
        yield from schema_keys(child)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from schema_keys(schema["additionalProperties"])


@pytest.mark.parametrize("name", ["run", "comparison", "drift"])
def test_the_manual_has_every_key(name):
    manual = (CHECKOUT / "docs" / "configuration.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE)
    schema = yaml.safe_load((CHECKOUT / "workflow" / "schemas" / f"{name}.yaml").read_text(encoding="utf-8"))
    assert set(schema_keys(schema)) <= set(re.findall(r"\w+", " ".join(first_cells)))


def test_our_forest_gets_all_of_mnist_by_default():
    job = SimpleNamespace(dataset="mnist", measure="forest")
    assert plan().studies["comparison"].prediction_settings(job)["most_rows"] is None
    assert is_papers_mnist(plan().datasets.source("mnist"))
