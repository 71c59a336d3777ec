import numpy as np
import pytest

from cases import each, examples
from exactcp import ConformalAnomalyDetector
from exactcp.measures import KDE, SimplifiedKNN


@each("shape", ["normal", "integers", "identical"])
@each("measure", [SimplifiedKNN(3), KDE()])
def test_optimized_equals_standard(measure, shape):
    X, _, X_test = examples(shape)
    first, second = (ConformalAnomalyDetector(measure, algorithm=name).fit(X) for name in ("optimized", "standard"))
    np.testing.assert_array_equal(first.predict_p(X_test, tau=0.3), second.predict_p(X_test, tau=0.3))


def test_a_p_value_equal_to_epsilon_is_an_anomaly():
    detector = ConformalAnomalyDetector(confidence_level=0.9).fit(np.arange(9.0)[:, None])
    assert detector.predict_p([[99]]) == 0.1
    assert detector.predict([[99], [4]]).tolist() == [-1, 1]


def test_too_few_rows_warn():
    with pytest.warns(UserWarning, match="needs at least 19"):
        assert ConformalAnomalyDetector().fit([[0], [1]]).predict([[99]]) == 1


@pytest.mark.slow
def test_false_alarms_and_false_discoveries_by_simulation():
    rng, alarms, false_shares, found = np.random.default_rng(0), [], [], []
    for _ in range(30):
        detector = ConformalAnomalyDetector().fit(rng.normal(size=(900, 3)))
        batch = rng.normal(size=(100, 3)) + 4 * (np.arange(100) < 20)[:, None]
        flagged = detector.predict_batch(batch, false_discovery_rate=0.1) == -1
        alarms.append(np.mean(detector.predict(batch[20:]) == -1))
        false_shares.append(flagged[20:].sum() / max(flagged.sum(), 1))
        found.append(flagged[:20].mean())
    assert abs(np.mean(alarms) - 0.05) < 0.015
    assert np.mean(false_shares) <= 0.1
    assert np.mean(found) > 0.9


def test_a_bad_false_discovery_rate():
    with pytest.raises(ValueError, match="false_discovery_rate"):
        ConformalAnomalyDetector().fit([[0], [1]]).predict_batch([[0]], 10)
