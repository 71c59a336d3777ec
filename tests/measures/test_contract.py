"""What every measure owes, which it gets by being registered: the leave-one-out identity, on data made to break it."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from cases import each, full
from exactcp import ConformalAnomalyDetector
from exactcp.measures import KDE, KNN, LSSVM, MEASURES, Bootstrap, ModelQuantiles, RidgeResidual, SimplifiedKNN
from identity import NUMBERS, assert_identity, outcomes, raw_table

# Bootstrap's samples follow slots and not examples, so each of its fits ranks other scores.
REGISTERED = [measure() for measure in MEASURES.values() if measure is not Bootstrap]
OTHER_SETTINGS = [
    KNN(2, "manhattan"),
    *(kind(1e-6, kernel=kernel) for kind in (LSSVM, RidgeResidual) for kernel in ("linear", "rbf")),
]
pytestmark = [
    pytest.mark.filterwarnings("ignore:k=", "ignore:A p-value", "ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.usefixtures("ranks_alone"),
]


@pytest.mark.slow
@each("kind", NUMBERS)
@each("measure", REGISTERED + OTHER_SETTINGS)
def test_on_numbers(measure, kind):
    rng = np.random.default_rng(0)
    X = NUMBERS[kind](rng, 14)
    p = assert_identity(full(measure, random_state=0), X, outcomes(rng, X[:, 0], measure.task))
    assert len(set(p)) > 1


@pytest.mark.slow
@each("measure", REGISTERED + OTHER_SETTINGS)
def test_on_a_raw_table(measure):
    if isinstance(measure, ModelQuantiles):
        # On so few rows, the default's outer quantiles are flat lines, whose few distinct scores would prove little.
        measure = ModelQuantiles(Ridge(), Ridge(100))
    rng = np.random.default_rng(1)
    X = raw_table(rng, 16)
    p = assert_identity(full(measure, random_state=0, encode=True), X, outcomes(rng, X["count"], measure.task))
    assert len(set(p)) > 5


@pytest.mark.slow
@each("measure", REGISTERED)
def test_within_groups_and_classes(measure):
    rng = np.random.default_rng(2)
    X, groups = rng.integers(0, 4, size=(20, 2)), np.array(["a"] * 11 + ["b"] * 8 + ["alone"])
    settings = {"mondrian": True} if measure.task == "classification" else {}
    p = assert_identity(full(measure, random_state=0, **settings), X, outcomes(rng, X[:, 0], measure.task), groups)
    assert p.min() < p[-1] == 1


@pytest.mark.slow
@each("measure", [SimplifiedKNN(3), KDE()])
def test_anomalies_in_the_groups_of_a_raw_table(measure):
    X = raw_table(np.random.default_rng(3), 20)
    assert_identity(ConformalAnomalyDetector(measure, encode=True), X, np.zeros(20), X["member"].to_numpy())


def test_a_scaler_fitted_on_the_training_rows_fails():
    rng = np.random.default_rng(4)
    X = rng.standard_cauchy(size=(18, 3))
    with pytest.raises(AssertionError):
        assert_identity(full(LSSVM(kernel="rbf", feature_map=StandardScaler())), X, np.arange(18) % 2)
