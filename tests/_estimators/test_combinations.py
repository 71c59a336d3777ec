"""Groups, weights, clusters, copies and the pilot, in every combination, for the default of either task."""

from dataclasses import replace
from itertools import compress, cycle, islice, product

import numpy as np
import pytest
from sklearn.base import clone

from cases import full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor, load, save
from exactcp._estimators import draw
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.holding import copy_holding
from exactcp._jit.threads import one_blas_thread
from exactcp.measures import Auto, AutoResidual
from identity import ranked_p

FEATURES = "groups", "weights", "clusters", "copies", "pilot"
COMBINATIONS = ["+".join(compress(FEATURES, flags)) or "plain" for flags in product([False, True], repeat=5)]
TASKS = "regression", "classes", "mondrian"
LEVEL = 0.75

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*rows are copies of others", "error:.*needs at least", "error:.*outweigh"),
]


def each_combination(first_task):
    """The tasks take turns, and each test starts with another. So every combination meets every task in one test."""
    tasks = islice(cycle(TASKS), first_task, None)
    return pytest.mark.parametrize(("features", "task"), list(zip(COMBINATIONS, tasks, strict=False)))


@pytest.fixture(autouse=True)
def early_pilot(monkeypatch):
    monkeypatch.setattr(draw, "_PILOT_ROWS", 80)
    for measure in Auto, AutoResidual:
        monkeypatch.setattr(measure, "_pilot_from", 225)


def table(task, features, n_units, first=0):
    """Return X, y and the keywords. A third of the units are a group, and targets tie."""
    rng = np.random.default_rng([first, COMBINATIONS.index(features)])
    unit = np.arange(first, first + n_units)
    if "clusters" in features:
        unit = unit.repeat(2)
    X = rng.normal(size=(len(unit), 2))
    y = np.round(2 * X[:, 0] + rng.normal(size=len(unit)))
    if task != "regression":
        y = unit % 2
        X[:, 0] += 2 * y
    about = {"groups": unit % 3 == 0, "weights": rng.choice([1.0, 1.25], len(unit)), "clusters": unit}
    rows = np.arange(len(unit)).repeat(2 if "copies" in features else 1)
    return X[rows], y[rows], {name: values[rows] for name, values in about.items() if name in features}


def fitted(task, features):
    measure = AutoResidual() if task == "regression" else Auto()
    model = full(measure, random_state=0, **({"mondrian": True} if task == "mondrian" else {}))
    X, y, about = table(task, features, 240 if "pilot" in features else 30)
    return model.fit(X, y, **about), X, y, about


def without_clusters(about, rows):
    return {name: values[rows] for name, values in about.items() if name != "clusters"}


def answers(model, task, features):
    X, _, about = table(task, features, 3, first=1000)
    rows = np.arange(0, len(X), len(X) // 3)
    frame = model.predict_frame(X[rows], LEVEL, **without_clusters(about, rows))
    return frame.select_dtypes(float).to_numpy()


@pytest.mark.slow
@each_combination(0)
def test_the_identity_holds_among_the_ranked_examples(task, features, ranks_alone):
    """Each example of one stratum in turn leaves the bag, with its cluster or copies. The others keep their roles."""
    model, X, y, about = fitted(task, features)
    whole = model._state
    assert whole.draw.is_pilot_apart == ("pilot" in features)
    assert (whole.draw.n_copies > 0) == ("copies" in features and "clusters" not in features)
    stratum = np.flatnonzero(model.ranked_ & about.get("groups", True) & ((y == 0) | (task != "mondrian")))

    p = []
    for row in stratum:
        leaves = about["clusters"] == about["clusters"][row] if "clusters" in about else X[:, 1] == X[row, 1]
        others = np.flatnonzero(~leaves)
        # Only the first learns its pilot again, which shows that the others may be spared that.
        lessons = whole.lessons._replace(draw=replace(whole.draw, roles=whole.draw.roles[others]))
        lessons = lessons if p else lessons._replace(taught=None)
        with one_blas_thread():
            rest = FullFit.of(whole.settings, whole.columns, whole.examples.take(others), 1, lessons=lessons)
        asked, own = copy_holding(model, rest), without_clusters(about, [row])
        if task == "regression" and "pilot" in features:
            p.append(ranked_p(asked, X[[row]], y[[row]], **own).item())
            assert asked.predict_p(X[[row]], y[[row]], **own) >= p[-1] - 1e-12
        elif task == "regression":
            p.append(asked.predict_p(X[[row]], y[[row]], **own).item())
        else:
            p.append(asked.predict_p(X[[row]], **own)[0, y[row]])

    p, weights = np.array(p), about.get("weights", np.ones(len(y)))[stratum]
    excess = p * weights.sum() - (p <= p[:, None] + 1e-12) @ weights
    # Scores within a tolerance tie. A chain of such ties can make a p-value larger than its rank, but never smaller.
    assert excess.min() > -1e-9 and np.mean(excess < 1e-9) > 0.9
    assert len(set(p)) > 2


@pytest.mark.slow
@each_combination(1)
def test_answers_are_finite_and_last_through_saving_learning_and_forgetting(task, features, tmp_path):
    model, X, y, about = fitted(task, features)
    first = answers(model, task, features)
    assert np.isfinite(first).all()
    save(model, tmp_path / "model", allow_pickle=False)
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.ranked_, model.ranked_)
    np.testing.assert_array_equal(answers(loaded, task, features), first)

    more_X, more_y, more = table(task, features, 4, first=500)
    learnt = answers(loaded.partial_fit(more_X, more_y, **more), task, features)
    if "pilot" in features and "clusters" not in features:
        # The pilot stays, as it does in a file.
        save(loaded, tmp_path / "model")
        expected = load(tmp_path / "model")
    else:
        both = {name: np.append(values, more[name]) for name, values in about.items()}
        expected = clone(model).fit(np.vstack([X, more_X]), np.append(y, more_y), **both)
    np.testing.assert_allclose(learnt, answers(expected, task, features), rtol=1e-7, atol=1e-9)
    assert loaded.n_examples_ == len(y) + len(more_y)

    loaded.forget(np.arange(len(y), loaded.n_examples_))
    np.testing.assert_allclose(answers(loaded, task, features), first, rtol=1e-7, atol=1e-9)


@pytest.mark.slow
@each_combination(2)
def test_a_split_fit_is_finite_and_lasts_through_saving(task, features, tmp_path):
    model = InductiveConformalRegressor(random_state=0)
    if task != "regression":
        model = InductiveConformalClassifier(mondrian=task == "mondrian", random_state=0)
    X, y, about = table(task, features, 460 if "pilot" in features else 108)
    first = answers(model.fit(X, y, **about), task, features)
    assert np.isfinite(first).all()
    save(model, tmp_path / "model", allow_pickle=False)
    np.testing.assert_array_equal(answers(load(tmp_path / "model"), task, features), first)
