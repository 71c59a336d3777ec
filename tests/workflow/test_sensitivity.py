from workflow_runner import Runner


def test_sources_that_cannot_be_meant_are_refused(tmp_path):
    sources = {
        "iris": {"file": "flowers.csv"},
        "cells": {"file": "absent.csv"},
        "digits": {"url": "http://127.0.0.1/digits.csv", "sha256": None},
    }
    settings = {"datasets": ["wien", *sources], "sources": sources, "largest_k": 10}
    output = Runner(tmp_path, {"sensitivity": settings}).run("--dry-run", succeeds=False)
    assert "sensitivity.datasets.wien: unknown key; did you mean 'wine'?" in output
    assert "sensitivity.sources.iris: give one of" in output
    assert "sensitivity.sources.cells: There is no file 'absent.csv'" in output
    assert "sensitivity.sources.digits: `datasets` has another" in output
    assert "sensitivity.segments" in output


def test_each_repeat_is_a_job_and_an_optional_table_may_be_absent(tmp_path):
    config = {"downloads": {"required": True}, "sensitivity": {"datasets": ["iris", "elegans"], "repeats": 2}}
    jobs = Runner(tmp_path, config).planned("collect_sortedness")
    sweeps = [(job["dataset"], job["mode"], job["repeat"]) for rule, job in jobs if rule == "sweep_layouts"]
    assert sorted(sweeps) == [("iris", mode, repeat) for mode in ("corrected", "published") for repeat in "01"]
