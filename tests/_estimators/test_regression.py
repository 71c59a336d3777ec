import numpy as np
import pytest

from cases import FAST_REGRESSION, REGRESSION, among_all, each, examples, full
from exactcp import FullConformalRegressor, InductiveConformalRegressor
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines, Targets, regions, weight_below
from exactcp.measures import KNNResidual, RidgeResidual

REGRESSORS = [FullConformalRegressor, InductiveConformalRegressor]


def inside(region, targets):
    return ((region[:, :1] <= targets) & (targets <= region[:, 1:])).any(axis=0)


def probes(region):
    """Return targets at every end, one float to each side of it, and on a grid."""
    ends = region[np.isfinite(region)]
    return np.concatenate([ends, np.nextafter(ends, -np.inf), np.nextafter(ends, np.inf), np.arange(-5, 8, 0.5)])


@pytest.mark.slow
@each("shape", ["normal", "integers", "wide"])
@each("estimator", REGRESSORS)
@each("measure", REGRESSION)
def test_p_values_agree_with_the_region_everywhere(measure, estimator, shape):
    X, y, X_test = examples(shape, task="regression")
    model, levels = estimator(measure, random_state=0).fit(X, y), [0.25, 0.5, 0.875]
    hulls = model.predict_interval(X_test, levels)
    for row, by_level in enumerate(model.predict_region(X_test, levels)):
        for position, region in enumerate(by_level):
            targets = probes(region)
            p = model.predict_p(X_test[[row] * len(targets)], targets)
            np.testing.assert_array_equal(p > 1 - levels[position], inside(region, targets))
            assert (region[1:, 0] > region[:-1, 1]).all()
            assert hulls[row, :, position].tolist() == [region.min(), region.max()]


@pytest.mark.slow
def test_the_sweep_against_a_count_on_random_lines():
    rng, kinds = np.random.default_rng(0), set()
    targets = np.arange(-30, 30, 0.25)
    for _ in range(300):
        c, b = rng.integers(-4, 5, 6).astype(float), rng.choice([0, 0.5, -0.5, 1, -1, 3, -3], 6)
        # Either three scores stand still while six are replaced, or there are only the six that move.
        still, replaced = rng.integers(0, 6, (2, 6 * rng.integers(2))).astype(float)
        still = still[:3]
        standing = np.sort(np.concatenate([still, replaced]))
        exact = Targets(np.zeros(1), 0.0, 0.0, 0.0)
        lines = Lines(exact, np.zeros(1), np.array([0, 6]), c, b, np.zeros(6), np.ones(6, int), replaced=replaced)
        reference = among_all(len(standing) or 6)
        lines = lines.beside(Ranking(standing), reference) if len(standing) else lines
        scores = np.vstack([np.abs(c[:, None] + b[:, None] * targets), np.outer(still, np.ones(len(targets)))])
        counts = (scores >= np.abs(targets)).sum(axis=0)
        p = [reference.p_values(len(scores) - weight_below(lines, target)).item() for target in targets[::7, None]]
        assert p == list((counts[::7] + 1) / (len(scores) + 1))
        for needed in range(len(scores) + 1):
            ((region,),) = regions(lines, np.array([[len(scores) - needed + 1]]))
            np.testing.assert_array_equal(inside(region, targets), counts >= needed)
            first, last = np.sort(rng.integers(100, 141, 2))
            ((part,),) = regions(lines, np.array([[len(scores) - needed + 1]]), targets[first], targets[last])
            np.testing.assert_array_equal(inside(part, targets[first : last + 1]), counts[first : last + 1] >= needed)
            kinds |= {"gap"} if len(region) > 1 else set()
            kinds |= {"point"} if (region[:, 0] == region[:, 1]).any() else set()
            kinds |= {"ray"} if np.isinf(region).sum() == 1 else set()
    assert kinds == {"gap", "point", "ray"}


def test_a_ray_at_k_of_one():
    model = full(KNNResidual(1)).fit([[0], [10], [11]], [5, 0, 0])
    np.testing.assert_allclose(model.predict_region([[5.1]], 0.75)[0], [[-np.inf, 2.5]])


@each("estimator", REGRESSORS)
@each("measure", FAST_REGRESSION)
def test_a_constant_target_gives_a_single_point(measure, estimator):
    X, _, X_test = examples(n=40)
    model = estimator(measure, random_state=0).fit(X, np.full(40, 0.1))
    assert model.predict_interval(X_test, 0.5).tolist() == [[0.1, 0.1]] * 4
    assert model.predict_p(X_test, [0.1] * 4).tolist() == [1] * 4


@pytest.mark.parametrize(("count", "level", "rank"), [(19, 0.9, 18), (6, 0.8, 6)])
def test_the_inductive_rank(count, level, rank):
    model = InductiveConformalRegressor(KNNResidual(), calibration_size=None).fit([[0]], [0])
    model.calibrate(np.zeros((count, 1)), np.arange(1, count + 1) * (-1) ** np.arange(count))
    np.testing.assert_allclose(model.predict_interval([[0]], level), [[-rank, rank]], rtol=1e-11)


@each("estimator", REGRESSORS)
@each("measure", FAST_REGRESSION)
def test_too_few_examples_give_the_whole_line_and_warn(measure, estimator):
    X, y, X_test = examples(n=5, task="regression")
    with pytest.warns(UserWarning, match="needs at least 19 examples"):
        assert estimator(measure).fit(X, y).predict_interval(X_test, 0.95).tolist() == [[-np.inf, np.inf]] * 4


def coverage(model, draw, n, repeats):
    """Return the share of targets covered, and its standard error."""
    rng, shares = np.random.default_rng(0), []
    for seed in range(repeats):
        X, y = draw(rng, n + 10)
        regions = model.set_params(random_state=seed).fit(X[:n], y[:n]).predict_region(X[n:], 0.9)
        shares.append(np.mean([inside(region, target) for region, target in zip(regions, y[n:], strict=True)]))
    return np.mean(shares), np.std(shares) / np.sqrt(repeats)


@pytest.mark.slow
@each("n", [19, 200])
@each("estimator", REGRESSORS)
@each("measure", [KNNResidual(1), *FAST_REGRESSION])
def test_coverage_by_simulation(measure, estimator, n):
    def draw(rng, size):
        X = rng.normal(size=(size, 2))
        return X, X[:, 0] ** 2 + rng.standard_t(3, size)

    share, error = coverage(estimator(measure), draw, n, 150)
    # At k = 1 mutual neighbours tie, which can only add to the coverage.
    assert 0.9 - 3 * error < share < 0.9 + 1 / n + 3 * error


@pytest.mark.slow
@each("mean", [100, -100])
@each("estimator", REGRESSORS)
@each("measure", [KNNResidual(3), RidgeResidual()])
def test_coverage_with_three_values_of_x(measure, estimator, mean):
    def draw(rng, size):
        return rng.integers(0, 3, size=(size, 1)), rng.normal(mean, size=size)

    share, error = coverage(estimator(measure), draw, 40, 100)
    assert share > 0.9 - 3 * error


@each("estimator", [FullConformalRegressor, InductiveConformalRegressor])
def test_a_log_target_is_answered_in_its_own_units(estimator):
    X, y, X_test = examples(n=40, task="regression")
    logged = estimator(RidgeResidual(), random_state=0, target_transform="log").fit(X, np.exp(y))
    plain = estimator(RidgeResidual(), random_state=0).fit(X, y)
    np.testing.assert_allclose(logged.predict_interval(X_test), np.exp(plain.predict_interval(X_test)))
    np.testing.assert_allclose(logged.predict(X_test), np.exp(plain.predict(X_test)))
    np.testing.assert_array_equal(logged.predict_p(X_test, np.exp(y[:4])), plain.predict_p(X_test, y[:4]))
    with pytest.raises(ValueError, match="needs positive targets, but y has 0"):
        logged.fit(X, np.arange(40))


@each("target", [0.1, 5.0, 7e8, 3e-70])
def test_a_constant_log_target_is_inside_its_interval(target):
    model = FullConformalRegressor(target_transform="log").fit(examples()[0], [target] * 20)
    low, high = model.predict_interval([[0, 0, 0]])[0]
    assert low <= target <= high < target * (1 + 1e-12)
