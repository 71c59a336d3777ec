"""Who is ranked where clusters are few or in groups, and where a class is rare; and that a file keeps the draw."""

import numpy as np
import pytest

from cases import each, full
from exactcp import load, save
from exactcp._estimators import draw
from exactcp._estimators.draw import LEFT_OUT, PILOT, SAMPLED, TOPPED_UP
from exactcp._estimators.examples import About
from exactcp.measures import KNN, Auto, AutoResidual, KNNResidual, RidgeResidual
from exactcp.metrics import interval_coverage, interval_width


def roles_of(measure, X, y, seed=0, mondrian=False, **about):
    """Return the roles that a fit would give, without the fit."""
    model = full(measure, random_state=seed, **({"mondrian": True} if mondrian else {}))
    settings = model._settings()
    columns, examples = settings.first_examples(X, y, About(**about))
    bag = draw.with_clusters(settings.bag(columns, examples), examples)
    return draw.for_full(settings, bag, examples).roles


@pytest.mark.slow
@each("measure", [AutoResidual(), RidgeResidual()])
def test_a_small_group_of_clusters_is_topped_up(measure):
    rng, person = np.random.default_rng(0), np.arange(1800) // 3
    X, y, group = rng.normal(size=(1800, 3)), rng.normal(size=1800), person < 18
    for seed in range(40):
        roles = roles_of(measure, X, y, seed, groups=group, clusters=person)
        is_ranked = np.isin(roles, [SAMPLED, TOPPED_UP])
        assert is_ranked[group].sum() >= 14
        assert (np.bincount(person[roles != LEFT_OUT])[person[is_ranked]] == 1).all()
    model = full(measure, random_state=0).fit(X, y, group, clusters=person)
    assert np.isfinite(model.predict_interval(X[:2], groups=[True, False])).all()


def test_a_top_up_of_clusters_counts_in_no_wider_ranking():
    rng, person = np.random.default_rng(0), np.arange(600) // 3
    model = full(KNN(), mondrian=True, random_state=0).fit(rng.normal(size=(600, 2)), person < 12, clusters=person)
    roles = model._state.draw.roles
    assert (roles == TOPPED_UP).any()
    assert model._state.strata.by(False).totals[0] == (roles == SAMPLED).sum()


@pytest.mark.slow
def test_a_small_group_of_clusters_gets_the_level():
    """A cluster's size says something of its noise, and rows of one cluster may be in either group."""
    rng, shares = np.random.default_rng(0), []

    def people(n):
        sizes = rng.integers(1, 6, n)
        person = np.arange(n).repeat(sizes)
        group = rng.random(len(person)) < np.where(rng.random(n) < 0.3, 0.8, 0.05)[person]
        X = rng.normal(size=(n, 2))[person] + 0.01 * rng.normal(size=(len(person), 2))
        return X, (rng.normal(size=n) * 3 / sizes)[person] * (1 + group), group, person

    for seed in range(120):
        X, y, group, person = people(80)
        model = full(KNNResidual(2), random_state=seed).fit(X, y, group, clusters=person)
        X, y, group, person = people(200)
        firsts = np.unique(person, return_index=True)[1]
        rows = firsts[group[firsts]]
        intervals = model.predict_interval(X[rows], 0.8, group[rows])
        assert np.isfinite(intervals).all()
        shares.append(interval_coverage(y[rows], intervals))
    # With about 19 ranked rows, up to 1/20 is given away to a whole rank.
    assert 0.8 - 0.025 < np.mean(shares) < 0.85 + 0.01


@each("n", [19, 20, 21, 25, 40, 130])
def test_no_ranked_cluster_has_a_say_in_who_is_ranked(n):
    """Its size may say something of its rows, so it could otherwise be unlike a new cluster."""
    rng, counts = np.random.default_rng(n), set()
    for rows in 2, 60:
        cluster = np.arange(n).repeat(rows)
        X, y = rng.normal(size=(len(cluster), 1)), rng.normal(size=len(cluster))
        is_ranked = np.isin(
            roles_of(AutoResidual(), X, y, groups=cluster % 5 == 0, clusters=cluster), [SAMPLED, TOPPED_UP]
        )
        ranked = cluster[is_ranked]
        counts.add(len(ranked))
        for other_rows in 1, 500:
            sizes = np.where(np.isin(np.arange(n), ranked), other_rows, rows)
            other = np.arange(n).repeat(sizes)
            X, y = rng.normal(size=(len(other), 1)), rng.normal(size=len(other))
            roles = roles_of(AutoResidual(), X, y, groups=other % 5 == 0, clusters=other)
            np.testing.assert_array_equal(other[np.isin(roles, [SAMPLED, TOPPED_UP])], ranked)
    assert len(counts) == (1 if n in (19, 25) else 2)


@pytest.mark.parametrize(("n", "n_ranked"), [(10, 9), (12, 9), (19, 9), (21, 9), (22, 19), (25, 19)])
def test_all_rows_of_a_few_large_clusters_teach_or_stand_for_their_cluster(n, n_ranked):
    rng, hospital = np.random.default_rng(0), np.arange(n).repeat(500)
    roles = roles_of(AutoResidual(), rng.normal(size=(500 * n, 2)), rng.normal(size=500 * n), clusters=hospital)
    assert np.bincount(roles, minlength=4).tolist() == [500 * (n - n_ranked), n_ranked, 0, 499 * n_ranked]


@pytest.mark.slow
def test_a_few_large_clusters_give_narrow_intervals_at_the_level():
    """The ideal width is 1.05. Among nine ranked rows, that of one fit scatters by about 0.3."""
    rng, widths, shares = np.random.default_rng(0), [], []
    for seed, n in enumerate([12, 19] * 5):
        hospital, X = rng.integers(n, size=8000), rng.normal(size=(8200, 4))
        effects = np.append(rng.normal(size=n)[hospital], rng.normal(size=200))
        y = 3 * np.sin(2 * X[:, 0]) * X[:, 1] + 0.3 * rng.normal(size=8200) + 0.1 * effects
        model = full(AutoResidual(), random_state=seed).fit(X[:8000], y[:8000], clusters=hospital)
        intervals = model.predict_interval(X[8000:])
        widths.append(interval_width(intervals))
        shares.append(interval_coverage(y[8000:], intervals))
    assert np.mean(widths) < 1.5 and np.mean(shares) > 0.9 - 3 * 0.09 / np.sqrt(10)


@pytest.mark.slow
@each("sizes", [[600], [600, 1], [600, 1, 1], [200, 200, 200]])
@each("measure", [Auto(), AutoResidual()])
def test_a_pilot_of_very_few_clusters(measure, sizes):
    rng = np.random.default_rng(0)
    names = np.arange(9 + len(sizes))
    # The same seed ranks the same clusters, whatever their sizes.
    teaches = roles_of(measure, names[:, None] * 1.0, names % 2, clusters=names) == PILOT
    hospital = np.append(names[~teaches].repeat(30), names[teaches].repeat(sizes))
    X = rng.normal(size=(len(hospital), 2))
    y = X[:, 0] + 0.2 * rng.normal(size=len(X))
    model = full(measure, random_state=0).fit(X, y > 0 if measure.task == "classification" else y, clusters=hospital)
    assert model._state.draw.is_pilot_apart
    assert model.score(X, y > 0 if measure.task == "classification" else y) > 0.85


def rare_class(seed, size=19, n=2000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 300, 4))
    y = (X[:, 0] + 0.5 * rng.normal(size=n + 300) > 0) * 1
    y[:size], X[:size, 1] = 2, X[:size, 1] + 6
    return X[:n], y[:n], X[n:], y[n:]


@pytest.mark.slow
@each("seed", range(2))
def test_a_rare_class_is_both_learnt_and_ranked(seed):
    X, y, new_X, new_y = rare_class(seed)
    at_once = full(Auto(), mondrian=True, random_state=seed).fit(X, y)
    later = full(Auto(), mondrian=True, random_state=seed).fit(X[19:], y[19:]).partial_fit(X[:19], y[:19])
    for model in at_once, later:
        assert model.score(new_X, new_y) >= 0.8
        assert model.predict_set(new_X)[:, 2].mean() < 0.05


@each("grouped", [False, True])
@each("size", [8, 19, 30])
def test_the_pilot_keeps_some_of_every_class_that_the_sample_leaves(size, grouped):
    X, y, _, _ = rare_class(0, size)
    for seed in range(20):
        roles = roles_of(Auto(), X, y, seed, mondrian=True, groups=np.arange(2000) % 3 if grouped else None)[:size]
        assert (roles == PILOT).sum() >= min(np.ceil((roles != SAMPLED).sum() / 3), 5)
        assert (roles != PILOT).sum() >= size // 2


@pytest.mark.parametrize(
    ("measure", "about"), [(AutoResidual(), {}), (RidgeResidual(), {"clusters": np.arange(800) // 4})], ids=str
)
def test_a_file_keeps_the_draw_whatever_the_generator_gives_later(measure, about, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(800, 2)), rng.normal(size=800)
    model = full(measure, random_state=0).fit(X, y, **about)
    save(model, tmp_path / "model")
    monkeypatch.setattr(np.random, "default_rng", lambda seed: np.random.Generator(np.random.Philox(seed)))
    assert not np.array_equal(full(measure, random_state=0).fit(X, y, **about).ranked_, model.ranked_)
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.ranked_, model.ranked_)
    np.testing.assert_array_equal(loaded.predict_interval(X[:5] + 1), model.predict_interval(X[:5] + 1))


@pytest.mark.parametrize(
    "damage",
    [
        {"roles": np.ones(5, np.int8)},
        {"roles": np.full(200, 7, np.int8)},
        {"roles": np.zeros(200, np.int8)},
        {"is_pilot_apart": True},
        {"by_cluster": False},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_stored_draw_that_does_not_match_is_refused(damage, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = full(KNNResidual(), random_state=0).fit(X, X[:, 0], clusters=np.arange(200) // 4)
    vars(model._state.draw).update(damage)
    save(model, tmp_path / "model")
    with pytest.raises(ValueError, match=r"damaged.*pilot does not match"):
        load(tmp_path / "model")
