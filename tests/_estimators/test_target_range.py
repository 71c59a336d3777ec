"""`target_range` and `target_transform="log1p"`."""

import numpy as np
import pytest
from sklearn.base import clone

from cases import each
from exactcp import AdaptiveConformal, FullConformalRegressor, InductiveConformalRegressor, load, save
from exactcp.measures import MEASURES, RidgeResidual

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 2))
COUNTS = RNG.poisson(np.exp(X[:, 0])).clip(0, 4).astype(float)
NEW = np.array([[-9.0, 0], [0, 0], [1, 1], [30, 0]])
KINDS = [FullConformalRegressor, InductiveConformalRegressor]


@pytest.mark.slow
@each("kind", KINDS)
@each("measure", [each() for each in MEASURES.values() if each.task == "regression"])
def test_every_answer_is_the_free_one_cut_to_the_range(kind, measure):
    if kind is FullConformalRegressor and "grid" in measure.get_params():
        measure = clone(measure).set_params(grid=2)
    free, cut = (kind(measure, random_state=0, target_range=ends).fit(X, COUNTS) for ends in (None, (0, 4)))
    for ask in lambda model: model.predict(NEW), lambda model: model.predict_quantiles(NEW, [0.05, 0.5, 0.95]):
        assert np.array_equal(ask(cut), ask(free).clip(0, 4))
    points = np.arange(0, 4.1, 0.25)
    for regions in zip(free.predict_region(NEW), cut.predict_region(NEW), strict=True):
        before, after = (((each[:, :1] <= points) & (points <= each[:, 1:])).any(axis=0) for each in regions)
        assert regions[1].min() >= 0 and regions[1].max() <= 4
        assert np.array_equal(before, after) if before.any() else after.sum() <= 1
    targets = np.array([-0.1, 0, 4, 4.1])
    assert np.array_equal(cut.predict_p(NEW, targets), free.predict_p(NEW, targets) * [0, 1, 1, 0])
    assert np.array_equal(cut.predict_cdf(NEW, targets), [0, free.predict_cdf(NEW, targets)[1], 1, 1])


@each("kind", KINDS)
def test_log1p_works_on_that_scale_and_keeps_zeros_inside(kind, tmp_path):
    plain = kind(RidgeResidual(), random_state=0).fit(X, np.log1p(COUNTS))
    model = clone(plain).set_params(target_transform="log1p", target_range=(0, None)).fit(X, COUNTS)
    save(model, tmp_path / "model")
    for each_model in model, load(tmp_path / "model"):
        np.testing.assert_allclose(each_model.predict_interval(NEW), np.expm1(plain.predict_interval(NEW)).clip(0))
    assert np.array_equal(model.predict_p(X, COUNTS), plain.predict_p(X, np.log1p(COUNTS)))
    assert (model.predict_cdf(NEW, [[-5, -1]]) == 0).all()
    with pytest.raises(ValueError, match="above -1"):
        model.set_params(target_range=None).fit(X, COUNTS - 1)


def test_too_few_examples_give_the_whole_range():
    model = FullConformalRegressor(RidgeResidual(), target_range=(0, 4)).fit(X[:3], COUNTS[:3])
    with pytest.warns(UserWarning, match="needs at least"):
        assert (model.predict_interval(NEW) == [0, 4]).all()


def test_a_stream_keeps_to_the_range_at_any_level():
    model = FullConformalRegressor(RidgeResidual(), target_range=(0, 40)).fit(X[:40], COUNTS[:40])
    stream = AdaptiveConformal(model, gamma=1).update(X[40:], np.where(np.arange(50) % 5, COUNTS[40:], 40))
    assert stream.levels_.max() > 1 and stream.sizes_.max() <= 40


def test_an_example_outside_the_range_changes_nothing():
    full, split = (kind(RidgeResidual(), target_range=(0, 4)).fit(X, COUNTS) for kind in KINDS)
    before = [model.predict_interval(NEW) for model in (full, split)]
    for learn in full.fit, full.partial_fit, split.fit, split.calibrate, AdaptiveConformal(full).update:
        with pytest.raises(ValueError, match=r"y has 4.5, which is outside target_range=\(0, 4\)"):
            learn(X, np.append(COUNTS[1:], 4.5))
    assert np.array_equal(before, [model.predict_interval(NEW) for model in (full, split)])


@each("ends", [0, (0,), (0, 1, 2), (1, 0), (1, 1), ("0", 9), (np.nan, 9), "09", ([0], [9])])
def test_a_bad_range_is_refused(ends):
    with pytest.raises(ValueError, match="target_range must be"):
        FullConformalRegressor(target_range=ends).fit(X, COUNTS)
