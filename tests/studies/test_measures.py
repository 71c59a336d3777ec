import pytest

from exactcp import FullConformalRegressor, InductiveConformalClassifier
from exactcp.measures import KNN, KNNResidual
from exactcp_studies.measures import build_estimator, build_measure


def test_an_entry_gives_its_measure_and_is_left_unchanged():
    entry = {"type": "knn", "k": 3}
    measure = build_measure(entry)
    assert (type(measure), measure.k) == (KNN, 3)
    assert entry == {"type": "knn", "k": 3}


def test_an_unknown_type_is_named():
    with pytest.raises(ValueError, match=r"'knm'.*knn"):
        build_measure({"type": "knm"})


def test_the_estimator_follows_the_task_and_the_variant():
    standard = build_estimator(KNNResidual(), "standard", n_jobs=2)
    assert (type(standard), standard.algorithm, standard.n_jobs) == (FullConformalRegressor, "standard", 2)
    assert type(build_estimator(KNN(), "icp")) is InductiveConformalClassifier
