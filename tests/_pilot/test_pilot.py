"""`Auto` and `AutoResidual` with a pilot: the definition, the identity, updates and simulations."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cases import assert_same, each, full
from exactcp import DriftMonitor, InductiveConformalClassifier, InductiveConformalRegressor, load, save
from exactcp._conformal.models import ClassificationModel, RegressionModel
from exactcp._conformal.p_values import Reference
from exactcp._estimators.draw import SAMPLED, TOPPED_UP, for_full
from exactcp._jit.threads import one_blas_thread
from exactcp._pilot import learners, ranked, regression
from exactcp._pilot.linear import Linear
from exactcp.measures import Auto, AutoResidual
from identity import NUMBERS, outcomes, ranked_p, raw_table

pytestmark = pytest.mark.filterwarnings("ignore:The column .* has categories", "ignore:The scores of Auto tie")
BOTH = [Auto(), AutoResidual()]
TABLES = {
    **NUMBERS,
    "raw": raw_table,
    "grid": lambda rng, n: rng.integers(0, 7, size=(n, 2)).astype(float),
}


@pytest.fixture(autouse=True)
def early_pilot(monkeypatch):
    for measure in Auto, AutoResidual:
        monkeypatch.setattr(measure, "_pilot_from", 90)


def table_for(measure, n, shape="raw", seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(TABLES[shape](rng, n))
    return X, outcomes(rng, np.sin(2 * X.iloc[:, 1].astype(float)), measure.task)


def own_p(model, X, y, groups=None):
    if not hasattr(model, "classes_"):
        return model.predict_p(X, y, groups)
    return model.predict_p(X, groups=groups)[np.arange(len(y)), model.classes_.searchsorted(y)]


def kriging_share(model):
    return model.candidates_.query("model.str.contains('kriging')").share.sum()


@each("shape", TABLES)
@each("measure", BOTH)
def test_optimized_equals_standard(measure, shape):
    X, y = table_for(measure, 160, shape)
    fast, plain = (full(measure, algorithm=name, random_state=0) for name in ("optimized", "standard"))
    fast.fit(X[:150], y[:150]), plain.fit(X[:150][::-1], y[:150][::-1])
    rows = pd.concat([X[150:], X[:150][fast.ranked_][:3], X[:150][~fast.ranked_][:2]])
    assert_same(fast, plain, rows)


@pytest.mark.slow
@each("shape", TABLES)
@pytest.mark.parametrize(
    ("measure", "mondrian", "grouped"),
    [(Auto(), False, False), (Auto(), True, True), (AutoResidual(), False, False), (AutoResidual(), False, True)],
)
def test_the_identity_among_the_ranked_examples(measure, mondrian, grouped, shape, ranks_alone):
    X, y = table_for(measure, 150 if grouped else 96, shape, seed=1)
    groups = (np.arange(150) % 3 == 0) if grouped else None
    model = full(measure, random_state=0, **({"mondrian": True} if mondrian else {})).fit(X, y, groups)
    whole, rows, p = model._state, np.flatnonzero(model.ranked_), []
    for i in rows:
        model._state = whole
        asked = model.forget(i), X[i : i + 1], y[[i]], None if groups is None else groups[[i]]
        p.extend(own_p(*asked) if measure.task == "classification" else ranked_p(*asked))
        assert own_p(*asked) >= p[-1] - 1e-12
        assert model.ranked_.sum() == len(rows) - 1
    cells = pd.DataFrame({"label": y[rows] * mondrian, "group": groups[rows] if grouped else 0, "p": p})
    for _, cell in cells.groupby(["label", "group"]).p:
        np.testing.assert_allclose(len(cell) * cell, cell.rank(method="max"), rtol=1e-12)
    assert len(set(p)) > 2


@pytest.mark.slow
@each("n_wild", [0, 6])
def test_without_atoms_the_p_values_themselves_meet_the_identity(n_wild, ranks_alone):
    rng = np.random.default_rng(6)
    X = rng.uniform(size=(150, 2))
    y = np.sin(9 * X[:, 0]) * X[:, 1] + 0.01 * rng.standard_t(2, size=150)
    y[:n_wild] += 1e6 * rng.normal(size=n_wild)
    model = full(AutoResidual(), random_state=0).fit(X, y)
    whole, rows, p = model._state, np.flatnonzero(model.ranked_), []
    assert model.ranked_[:n_wild].any() or not n_wild
    for i in rows:
        model._state = whole
        p.extend(model.forget(i).predict_p(X[[i]], y[[i]]))
    np.testing.assert_allclose(np.sort(p) * len(p), np.arange(len(p)) + 1)


@each("measure", BOTH)
def test_a_test_row_moves_scores_and_the_shortcut_counts_them_with_weights(measure, monkeypatch):
    # So that kriging has a share.
    monkeypatch.setattr(learners, "TRENDS", [Linear])
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(460, 2))
    y = np.sin(12 * X[:, 0]) * np.sin(12 * X[:, 1]) + 0.01 * rng.normal(size=460)
    y = np.digitize(y, [-0.3, 0.3]) if measure.task == "classification" else y
    estimator = full(measure, random_state=0).fit(X[:400], y[:400], np.arange(400) % 2)
    assert kriging_share(estimator) > 0.1
    state, rows = estimator._state, X[400:]
    strata = replace(state.strata, given_weights=rng.random(len(state.strata.y)))
    reference = Reference.of(strata, 60, rng.choice(strata.names, 60), rng.random(60))
    if measure.task == "classification":
        model = state.model
        assert all(np.ptp(scores[:, :-1], axis=0).any() for scores in model.scores(rows, 1))
        np.testing.assert_allclose(
            model.tally(rows, reference, 1), ClassificationModel.tally(model, rows, reference, 1)
        )
        for shared in False, True:
            asked = rows, reference, shared, 1
            plain = ClassificationModel.probability_bounds(model, *asked)
            np.testing.assert_allclose(model.probability_bounds(*asked), plain, atol=1e-12)
        return
    model, targets = state.model.model, y[400:]
    assert sum(stretch.slopes.any() for (stretch,) in model.stretches(rows, 1)) > 50
    for method, given in ("weight_below", targets), ("regions", reference.thresholds(0.8)[:, None]):
        fast, plain = (
            getattr(kind, method)(model, rows, given, reference, 1) for kind in (type(model), RegressionModel)
        )
        np.testing.assert_allclose(*(np.hstack(list(map(np.ravel, each))) for each in (fast, plain)), rtol=1e-9)


@each("measure", BOTH)
def test_nothing_learnt_once_has_seen_a_ranked_example(measure):
    X, y = table_for(measure, 200)
    model = full(measure, random_state=0).fit(X, y)
    state, is_ranked = model._state, model.ranked_
    others = state.examples._replace(y=np.where(is_ranked, y[::-1], y))
    others = others._replace(X=np.where(is_ranked[:, None], others.X[::-1], others.X))
    # The mirrored rows are copies of others.
    settings = replace(state.settings, copies="keep")
    expected = model.candidates_
    with one_blas_thread():
        refitted = replace(state, examples=others).refitted(1, settings=settings)
    pd.testing.assert_frame_equal(refitted.candidates, expected, check_exact=True)


@pytest.mark.slow
def test_equal_rows_are_drawn_apart_and_each_row_alike():
    X, y = np.repeat(np.arange(2.0), 150)[:, None], np.repeat([0, 1], 150)
    state = full(Auto()).fit(X, y)._state
    bags = (state.bag._replace(seed=seed) for seed in range(400))
    draws = np.array([for_full(state.settings, bag, state.examples).roles == SAMPLED for bag in bags])
    assert (draws.sum(axis=1) == 100).all()
    # As in a simple random sample.
    assert draws[:, :150].sum(axis=1).std() == pytest.approx(np.sqrt(100 * 0.25 * 200 / 299), rel=0.15)
    assert np.abs(draws.mean(axis=0) - 1 / 3).max() < 0.1


@pytest.mark.slow
def test_a_small_stratum_is_topped_up_and_that_counts_nowhere_else():
    rng = np.random.default_rng(2)
    y = (np.arange(3000) < 25).astype(int)
    X = rng.normal(size=(3000, 2)) + y[:, None]
    model = full(Auto(), mondrian=True, random_state=0).fit(X, y)
    assert model.ranked_[y == 1].sum() >= 19
    assert (model._state.draw.roles[y == 0] == TOPPED_UP).sum() == 200
    assert model._state.strata.by(False).totals[0] == (model._state.draw.roles == SAMPLED).sum()
    assert model.predict_proba(X[25:225])[:, 1].mean() < 0.02
    tiny_groups = full(AutoResidual(), random_state=0).fit(X[:300], X[:300, 0], np.arange(300) // 2)
    assert tiny_groups.ranked_.mean() <= 5 / 6
    small_groups = full(AutoResidual(), random_state=0).fit(X[:1500], X[:1500, 0], groups := np.arange(1500) // 20)
    assert np.bincount(groups[small_groups.ranked_]).min() >= 9


@pytest.mark.slow
@each("measure", BOTH)
def test_updates_keep_the_pilot_until_a_new_one_is_due(measure, tmp_path):
    X, y = table_for(measure, 230)
    model = full(measure, random_state=0).fit(X[:89], y[:89])
    assert model.ranked_.all()

    def assert_fresh(rows):
        assert_same(model, full(measure, random_state=0).fit(X.iloc[rows], y[rows]), X[220:])

    model.partial_fit(X[89:150], y[89:150])
    assert_fresh(np.arange(150))
    before = model.ranked_
    model.partial_fit(X[150:170], y[150:170]).forget(first := before.argmax())
    np.testing.assert_array_equal(model.ranked_, np.delete(np.append(before, np.ones(20, bool)), first))
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.ranked_, model.ranked_)
    assert_same(loaded, model, X[220:])
    rows = np.delete(np.arange(210), first)
    model.partial_fit(X[170:210], y[170:210])
    assert_fresh(rows)
    model.forget(in_pilot := model.ranked_.argmin())
    assert_fresh(rows := np.delete(rows, in_pilot))
    assert model.forget(np.arange(130)).ranked_.all()
    assert_fresh(rows[130:])


@pytest.mark.slow
@each("measure", BOTH)
def test_threads_and_batches_change_nothing(measure):
    X, y = table_for(measure, 900)
    one, two = (full(measure, random_state=0, n_jobs=n_jobs).fit(X[:300], y[:300]) for n_jobs in (1, 2))
    np.testing.assert_array_equal(p := own_p(one, X[300:], y[300:]), own_p(two, X[300:], y[300:]))
    np.testing.assert_array_equal(p[:20], np.hstack([own_p(one, X[i : i + 1], y[[i]]) for i in range(300, 320)]))


@pytest.mark.slow
@each("measure", BOTH)
def test_very_many_ranked_examples_serve_as_no_neighbours(measure, monkeypatch):
    monkeypatch.setattr(ranked, "_MOST_EXAMPLES", 20)
    X, y = table_for(measure, 160, "normal")
    fast, plain = (
        full(measure, algorithm=name, random_state=0).fit(X[9:], y[9:]) for name in ("optimized", "standard")
    )
    assert_same(fast, plain, X[:9])


@pytest.mark.slow
@each("kind", [full, "inductive"])
@each("measure", BOTH)
def test_coverage_by_simulation(measure, kind):
    inductive = InductiveConformalClassifier if measure.task == "classification" else InductiveConformalRegressor
    rng, covered = np.random.default_rng(3), []
    for seed in range(16):
        X = rng.normal(size=(600, 3))
        y = np.sin(2 * X[:, 0]) + rng.exponential(size=600) * np.exp(X[:, 1] / 2) / 3
        y = (y > 0.3).astype(int) if measure.task == "classification" else y
        model = (full if kind is full else inductive)(measure, random_state=seed).fit(X[:297], y[:297])
        covered.append(np.mean(own_p(model, X[297:], y[297:]) > 0.1))
    assert abs(np.mean(covered) - 0.9) < 3 * np.std(covered) / 4


@pytest.mark.slow
def test_quantiles_and_probabilities_are_calibrated():
    rng = np.random.default_rng(4)
    X = rng.uniform(-1, 1, size=(3400, 2))
    y = 3 * X[:, 0] + rng.exponential(size=3400)
    quantiles = (
        full(AutoResidual(), random_state=0).fit(X[:3000], y[:3000]).predict_quantiles(X[3000:], [0.1, 0.5, 0.9])
    )
    np.testing.assert_allclose(np.median(quantiles - 3 * X[3000:, :1], axis=0), -np.log([0.9, 0.5, 0.1]), atol=0.25)
    chance = (1 + X[:, 0]) / 2
    model = full(Auto(), random_state=0).fit(X[:3000], rng.random(3000) < chance[:3000])
    assert np.abs(model.predict_proba(X[3000:])[:, 1] - chance[3000:]).mean() < 0.06


@pytest.mark.slow
@each("measure", BOTH)
def test_a_stream_passes_through_several_pilots(measure):
    X, y = table_for(measure, 220, "grid")
    monitor = DriftMonitor(full(measure, random_state=0).fit(X[:100], y[:100]), random_state=0).update(X[100:], y[100:])
    assert monitor.alarm_ is None
    assert 0.4 < monitor.p_values_.mean() < 0.6


def test_a_terminal_shows_the_progress(monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := type("Screen", (io.StringIO,), {"isatty": lambda self: True})())
    monkeypatch.setattr("exactcp._progress._QUIET_SECONDS", 0)
    X, y = table_for(Auto(), 150, "normal")
    full(Auto(), random_state=0).fit(X, y).predict_p(X)
    assert "Boosting" in screen.getvalue() and "0/150" in screen.getvalue()


def test_masses_of_twins_are_not_all_moved():
    model = full(Auto(), random_state=0).fit(np.zeros((600, 1)), np.arange(600) % 2)._state.model
    assert len(model.rows.moves(model.rows.near(model.readings.points[:1])).examples) == 0


AWKWARD = {
    "a constant target": lambda X, y: (X, np.full(len(y), 7.0)),
    "no noise": lambda X, y: (X, X[:, 0]),
    "equal rows": lambda X, y: (0 * X, y),
    "only gaps": lambda X, y: (X + np.nan, y),
    "mostly zeros": lambda X, y: (X, np.maximum(y - 2, 0)),
    "huge": lambda X, y: (1e90 * X, 1e90 * y),
    "tiny": lambda X, y: (1e-200 * X, 1e-100 * y),
    "far from zero": lambda X, y: (X + 1e9, y + 1e9),
    "wide": lambda X, y: (np.tile(X, 400), y),
    "ids": lambda X, y: (pd.DataFrame(X).astype(str), y),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@each("name", AWKWARD)
def test_awkward_tables(name):
    rng = np.random.default_rng(5)
    X = rng.normal(size=(500, 3))
    X, y = AWKWARD[name](X, X[:, 0] + rng.normal(size=500))
    lower, upper = full(AutoResidual(), random_state=0).fit(X[:300], y[:300]).predict_interval(X[300:]).T
    assert np.mean((lower <= y[300:]) & (y[300:] <= upper)) > 0.8
    assert np.mean(upper - lower) <= 4.5 * y.std() + 1e-5 * np.abs(y).max()
    labels = np.append([True, False], y[2:] > np.median(y))
    sets = full(Auto(), random_state=0).fit(X[:300], labels[:300]).predict_set(X[300:])
    assert sets[np.arange(200), labels[300:].astype(int)].mean() > 0.8


@pytest.mark.slow
@each("is_weighted", [False, True])
@each("n_values", [4, 1000])
def test_the_shortcut_to_quantiles_gives_those_of_the_sweep(n_values, is_weighted):
    rng = np.random.default_rng(3)
    X = rng.integers(n_values, size=(440, 2)) / n_values
    # A frequent zero is an atom and the end of the range, and a few wild targets pass the cap.
    y = np.maximum(np.sin(9 * X[:, 0]) + 0.3 * rng.normal(size=440), 0) * np.where(rng.random(440) < 0.02, 1e4, 1)
    estimator = full(AutoResidual(), random_state=0).fit(X[:400], y[:400], np.arange(400) % 2)
    state = estimator._state
    weights = rng.integers(0, 4, len(state.strata.y)).astype(float) if is_weighted else None
    strata, model = replace(state.strata, given_weights=weights), state.model
    reference = Reference.of(strata, 40, rng.choice(strata.names, 40), rng.random(40) if is_weighted else None)
    levels = [0.001, 0.1, 0.5, 0.9, 0.98, 0.9999]
    thresholds = np.column_stack([reference.thresholds(level) for level in 2 * levels])
    asked = X[400:], np.repeat([-1, 1], len(levels)), thresholds, reference, 1

    fast, plain = model.bounds(*asked), RegressionModel.bounds(model, *asked)
    assert not model.has_strays and np.isinf(fast).any() and (fast == 0).any()
    np.testing.assert_allclose(fast, np.where(np.isinf(plain), plain, plain.clip(*model.limits)), rtol=1e-9, atol=1e-12)


def test_moves_that_are_solved_in_parts_give_the_same_intervals(monkeypatch):
    X, y = table_for(AutoResidual(), 200)
    model = full(AutoResidual(), random_state=0).fit(X[:150], y[:150])
    whole = model.predict_interval(X[150:])
    monkeypatch.setattr(regression, "_MOST_PAIRS", 7)
    np.testing.assert_array_equal(model.predict_interval(X[150:]), whole)
