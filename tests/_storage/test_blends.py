"""What a pilot has taught is kept in the file, as a cache that no answer depends on."""

import numpy as np
import pandas as pd
import pytest

from exactcp import FullConformalClassifier, FullConformalRegressor, InductiveConformalRegressor, load, save
from exactcp._pilot.learners import Learners
from exactcp._storage import blends

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=1620), "town": RNG.choice(list("abcdefgh"), 1620), "gaps": [1, None, 3] * 540})
Y = (X.x + (X.town == "a") + RNG.normal(size=1620)).to_numpy()


def answers(model):
    return model.predict_p(X[:20]) if hasattr(model, "classes_") else model.predict_interval(X[:20])


@pytest.fixture
def lessons(monkeypatch):
    calls, learn = [], Learners.fit
    monkeypatch.setattr(Learners, "fit", lambda *arguments: calls.append(1) or learn(*arguments))
    return calls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "y", "about"),
    [
        (FullConformalRegressor, Y, {}),
        (FullConformalRegressor, Y, {"clusters": np.arange(1600) // 4}),
        (FullConformalClassifier, Y.clip(-1, 1).round(), {}),
        (InductiveConformalRegressor, Y, {}),
    ],
)
def test_only_other_code_learns_again(kind, y, about, lessons, tmp_path, monkeypatch):
    model = kind(random_state=0).fit(X[20:], y[20:], **about)
    save(model, tmp_path / "model", allow_pickle=False)
    loaded = load(tmp_path / "model")
    assert len(lessons) == 1 and np.array_equal(answers(loaded), answers(model))
    assert loaded.candidates_.equals(model.candidates_) and not vars(loaded.measure_)
    monkeypatch.setattr(blends, "_code", lambda: ["other"])
    assert np.array_equal(answers(load(tmp_path / "model")), answers(model)) and len(lessons) == 2


@pytest.mark.slow
def test_a_loaded_model_goes_on_as_the_saved_one(lessons, tmp_path):
    save(model := FullConformalRegressor(random_state=0).fit(X[20:800], Y[20:800]), tmp_path / "model")
    both = [each.partial_fit(X[800:820], Y[800:820]) for each in (model, load(tmp_path / "model"))]
    assert np.array_equal(*map(answers, both)) and len(lessons) == 1
    assert np.array_equal(*(answers(each.forget(np.arange(30))) for each in both)) and len(lessons) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        lambda blend: blend.learners.trends[2].boosted.trees[0].columns.fill(10**9),
        lambda blend: vars(blend.learners.trends[2].boosted).update(start=np.zeros((0, 1))),
        lambda blend: vars(blend.learners).update(k=10**9),
        lambda blend: vars(blend.learners).update(map=np.tile(blend.learners.map, (9, 1))),
        lambda blend: vars(blend.learners).update(points=np.tile(blend.learners.points, 9)),
        lambda blend: blend.noise.local.nodes.skips.fill(0),
        lambda blend: blend.noise.direct.nodes.firsts.fill(10**9),
        lambda blend: vars(blend).update(atoms=blend.atoms._replace(targets=np.zeros(99))),
    ],
)
def test_a_cache_that_would_mislead_compiled_code_is_refused(damage, tmp_path):
    model = FullConformalRegressor(random_state=0).fit(X[:300], Y[:300])
    damage(model._state.taught)
    save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model")
