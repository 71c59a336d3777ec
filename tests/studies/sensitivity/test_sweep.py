from itertools import islice

import numpy as np
import pytest

from exactcp_studies.sensitivity import layout
from exactcp_studies.sensitivity import sweep as sweep_module
from exactcp_studies.sensitivity.runs import read_runs, write_runs
from exactcp_studies.sensitivity.sweep import sweep

X = np.random.default_rng(0).normal(size=(30, 4))
SETTINGS = {"X": X, "mode": "corrected", "ks": [3, 8], "epochs": 12, "seed": 0, "repeat": 0}


def scores(runs):
    return {(run.graph, run.k): run.sortedness for run in runs}


@pytest.fixture
def layouts_made(monkeypatch):
    made = []

    def lay_out(neighbours, graph, seeds, *settings):
        made.extend((graph, k) for k in seeds)
        return layout.lay_out(neighbours, graph, seeds, *settings)

    monkeypatch.setattr(sweep_module, "lay_out", lay_out)
    return made


def test_a_stopped_sweep_resumes_to_the_same_scores(tmp_path, layouts_made, monkeypatch):
    monkeypatch.setattr(sweep_module, "MOST_LAYOUTS", 1)
    list(islice(sweep(**SETTINGS, checkpoints=tmp_path / "stopped"), 2))
    layouts_made.clear()
    resumed = scores(sweep(**SETTINGS, checkpoints=tmp_path / "stopped"))
    assert layouts_made == [("kmst", 8), ("knn", 8)]
    assert resumed == scores(sweep(**SETTINGS, checkpoints=tmp_path / "whole"))


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"X": X + 1}, {"mode": "published"}, {"epochs": 13}, {"seed": 1}, {"repeat": 1}])
def test_runs_with_other_settings_are_not_resumed(tmp_path, layouts_made, change):
    before = scores(sweep(**SETTINGS, checkpoints=tmp_path))
    after = scores(sweep(**SETTINGS | change, checkpoints=tmp_path))
    assert len(layouts_made) == 8
    assert before != after


def test_a_score_does_not_depend_on_the_other_values_of_k(tmp_path):
    alone = scores(sweep(**SETTINGS | {"ks": [8]}, checkpoints=tmp_path / "alone"))
    assert alone.items() < scores(sweep(**SETTINGS, checkpoints=tmp_path / "all")).items()


def test_a_layout_with_a_nan_is_recorded_as_failed(tmp_path, monkeypatch):
    broken = X[:, :2].copy()
    broken[4, 0] = np.nan
    monkeypatch.setattr(layout, "simplicial_set_embedding", lambda **_: (broken, {}))
    runs = [run.score_only() for run in sweep(**SETTINGS, checkpoints=tmp_path)]
    write_runs(tmp_path / "runs.npz", runs, seed=0)
    stored = scores(read_runs(tmp_path / "runs.npz"))
    assert len(stored) == 4
    assert np.isnan(list(stored.values())).all()
