import re

import pytest
import yaml

from workflow_runner import CHECKOUT, Runner


def test_every_typo_is_refused_by_name(tmp_path):
    config = {
        "sead": 1,
        "comparison": {"confidence_levl": 0.9, "shards": 0},
        "measures": {"kde": {"bandwith": 2}},
        "datasets": {"own": {"file": "own.csv", "traget": "y"}},
    }
    output = Runner(tmp_path, config).run("--dry-run", succeeds=False)
    assert "sead: unknown key; did you mean 'seed'?" in output
    assert "comparison.confidence_levl: unknown key; did you mean 'confidence_level'?" in output
    assert "measures.kde.bandwith: unknown key" in output
    assert "datasets.own.traget: unknown key; did you mean 'target'?" in output
    assert "comparison.shards: 0 is less than the minimum of 1" in output
    assert "Traceback" not in output


def test_data_sets_that_cannot_be_meant_are_refused(tmp_path):
    config = {
        "comparison": {"skip": ["mnsit"]},
        "datasets": {"mnist": {"builtin": "digits"}, "own": {"file": "absent.csv", "target": "y"}},
    }
    output = Runner(tmp_path, config).run("--dry-run", succeeds=False)
    assert "comparison.skip.mnsit: unknown key; did you mean 'mnist'?" in output
    assert "datasets.mnist: this name is kept" in output
    assert "datasets.own: there is no file 'absent.csv'" in output


def test_the_paper_preset_resolves_and_numbers_may_come_as_text(tmp_path):
    overrides = ["--config", "comparison={shards: 3, refit_budget: 1e9}", "downloads={required: false}"]
    jobs = Runner(tmp_path, presets=["paper"]).planned(*overrides)
    assert {"download", "predict_shard", "time_measure", "report"} <= {rule for rule, _ in jobs}
    assert {wildcards["shards"] for rule, wildcards in jobs if rule == "predict_shard"} == {"3"}
    assert len({wildcards["repetition"] for rule, wildcards in jobs if rule == "time_measure"}) == 5


def schema_keys(schema):
    for name, child in schema.get("properties", {}).items():
        yield name
        yield from schema_keys(child)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from schema_keys(schema["additionalProperties"])


@pytest.mark.parametrize("name", ["run", "comparison"])
def test_the_manual_has_every_key(name):
    manual = (CHECKOUT / "docs" / "configuration.md").read_text(encoding="utf-8")
    first_cells = re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE)
    schema = yaml.safe_load((CHECKOUT / "workflow" / "schemas" / f"{name}.yaml").read_text(encoding="utf-8"))
    assert set(schema_keys(schema)) <= set(re.findall(r"\w+", " ".join(first_cells)))
