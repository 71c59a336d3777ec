import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from cases import each
from exactcp import ConformalAnomalyDetector, DriftMonitor, FullConformalClassifier, FullConformalRegressor, load, save
from exactcp.measures import KNN, KNNResidual, RidgeResidual

CHANGES = {
    "categories": (list("abcde"), [0.2] * 5, [0.83, 0.05, 0.04, 0.04, 0.04]),
    "ratings": ([1, 2, 3, 4, 5], [0.05, 0.1, 0.2, 0.35, 0.3], [0.35, 0.3, 0.2, 0.1, 0.05]),
    "a rate": ([0, 1], [0.9, 0.1], [0.5, 0.5]),
}


@pytest.mark.slow
@each("seed", range(2))
@each("kind", CHANGES)
def test_a_change_of_shares_raises_the_alarm(kind, seed):
    values, *shares = CHANGES[kind]
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {"x": np.concatenate([rng.choice(values, n, p=p) for n, p in zip([200, 120], shares, strict=True)])}
    )
    assert 200 <= DriftMonitor(ConformalAnomalyDetector(encode=True), random_state=seed).update(rows).alarm_ < 320


def mixed_stream(n, seed):
    """Some rows are common, and the others rare or alone."""
    rng = np.random.default_rng(seed)
    return rng.zipf(2, (n, 1)).clip(max=30), rng.choice([1, 2], n, p=[0.8, 0.2]), rng.integers(0, 2, n)


@pytest.mark.slow
@each("grouped", [False, True])
@each(
    "model",
    [
        FullConformalClassifier(KNN(2)),
        FullConformalClassifier(KNN(2), mondrian=True),
        FullConformalRegressor(KNNResidual(2)),
        FullConformalRegressor(RidgeResidual()),
    ],
)
@pytest.mark.filterwarnings("ignore:k=2 exceeds")
def test_p_values_stay_uniform_and_independent_among_common_and_rare_rows(model, grouped):
    streams = [mixed_stream(160, seed)[: 2 + grouped] for seed in range(5)]
    monitors = [DriftMonitor(model, random_state=seed).update(*stream) for seed, stream in enumerate(streams)]
    p = np.concatenate([monitor.p_values_[40:] for monitor in monitors])
    assert kstest(p, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(p[1:], p[:-1])[0, 1]) < 3.3 / np.sqrt(len(p))


def test_a_common_row_is_ranked_by_its_copies_and_a_rare_one_above_all_common_rows():
    X = np.repeat([0, 1, 2, 1, 50], [20, 11, 3, 1, 1])[:, None]
    monitor = DriftMonitor(ConformalAnomalyDetector().fit(X[:-2]), random_state=0).update(X[-2:])
    taus = [1 - np.random.default_rng([monitor._state.seed, row]).random() for row in range(2)]
    assert monitor.p_values_ == pytest.approx([(3 + 12 * taus[0]) / 35, taus[1] / 36])


def test_copies_are_counted_across_calls_dtypes_and_a_save(tmp_path):
    X, y, _ = mixed_stream(90, 0)
    whole, parts = (DriftMonitor(FullConformalRegressor(RidgeResidual()), random_state=0) for _ in range(2))
    save(parts.update(X[:40], y[:40]).update(X[40:60] * 1.0, y[40:60] * 1.0), tmp_path / "monitor")
    assert load(tmp_path / "monitor").update(X[60:], y[60:]).p_values_ == pytest.approx(whole.update(X, y).p_values_)
