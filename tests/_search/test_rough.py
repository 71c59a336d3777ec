"""k-NN from rough lists against k-NN from exact ones."""

import numpy as np
import pytest

from cases import each
from exactcp import FullConformalClassifier
from exactcp._search import grid, rough, tiled
from exactcp.measures import KNN, SimplifiedKNN

pytestmark = pytest.mark.skipif(not grid.HAS_PAIRED_PRODUCTS, reason="This processor screens in float32 alone.")
N = 1400
ABOUT = {"plain": {}, "groups": {"groups": np.arange(N) % 3}, "weights": {"weights": np.arange(N) % 4}}


@pytest.fixture
def shares(monkeypatch):
    """Let short rows take rough lists, and note the share of each block's lists that is made exact."""
    seen, choose = [], rough._choose
    monkeypatch.setattr(tiled, "_LONG", 0)
    monkeypatch.setattr(rough, "_choose", lambda *a: seen.append(a[2].mean()) or choose(*a))
    return seen


def classes(apart, kind="normal", rows=200):
    rng = np.random.default_rng(3)
    y = rng.integers(40, size=N + rows)
    y[:2] = 40  # a class of fewer than k
    X = apart * rng.normal(size=(41, 24))[y] + rng.normal(size=(len(y), 24))
    if kind == "ties":
        X = X.round()
    if kind == "copies":
        X[N : N + 30], X[10:20] = X[:30], X[20:30]
    return X[:N], y[:N], X[N:]


@pytest.mark.slow
@each("measure", [KNN(k=5), KNN(k=1), KNN(k=5, metric="cosine"), SimplifiedKNN(k=5)])
@each("kind", ["normal", "ties", "copies"])
@each("apart", [0.3, 2])
@each("about", ABOUT)
def test_p_values_and_labels_are_those_of_exact_lists(measure, kind, apart, about, shares, monkeypatch):
    X, y, new = classes(apart, kind)
    model = FullConformalClassifier(measure).fit(X, y, **ABOUT[about])
    of_new = {key: values[: len(new)] + (key == "weights") for key, values in ABOUT[about].items()}
    p, labels = model.predict_p(new, **of_new), model.predict(new)
    assert shares
    monkeypatch.setattr(tiled, "_LONG", np.inf)
    np.testing.assert_array_equal(p, model.predict_p(new, **of_new))
    np.testing.assert_array_equal(labels, model.predict(new))


@pytest.mark.slow
def test_p_values_are_those_of_the_definition(shares):
    X, y, new = classes(1, "copies")
    fast = FullConformalClassifier(KNN(k=3)).fit(X, y).predict_p(new)
    assert 0 < shares[0] < 1
    standard = FullConformalClassifier(KNN(k=3), algorithm="standard").fit(X, y)
    np.testing.assert_array_equal(fast[[50]], standard.predict_p(new[[50]]))


@each("apart, blocks", [(3, 3), (0, 1)])
def test_rough_lists_are_given_up_where_most_are_made_exact(apart, blocks, shares):
    X, y, new = classes(apart, rows=1500)
    FullConformalClassifier(KNN(k=5), n_jobs=1).fit(X, y).predict_p(new)
    assert len(shares) == blocks


@each("rows", [5, 130])
@each("most_pairs", [10, 2**21])
def test_classes_of_several_tiles_and_blocks_of_any_size(rows, most_pairs, shares, monkeypatch):
    X, y, new = classes(2, "ties", rows)
    rng = np.random.default_rng(4)
    X, y = np.vstack([X, X[y == 7][0] + rng.normal(size=(1100, 24)).round()]), np.append(y, [7] * 1100)
    monkeypatch.setattr(tiled, "_MOST_PAIRS", most_pairs)
    model = FullConformalClassifier(KNN(k=10)).fit(X, y)
    p = model.predict_p(new)
    assert shares
    monkeypatch.setattr(tiled, "_LONG", np.inf)
    np.testing.assert_array_equal(p, model.predict_p(new))
