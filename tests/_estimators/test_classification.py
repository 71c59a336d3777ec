import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from cases import FAST_CLASSIFICATION, each, examples, full
from exactcp import FullConformalClassifier, InductiveConformalClassifier
from exactcp.measures import KDE, KNN, Bootstrap, SimplifiedKNN

CLASSIFIERS = [FullConformalClassifier, InductiveConformalClassifier]


def calibrated(scores, **settings):
    """Return a classifier whose score for label 0 at x is |x|."""
    model = InductiveConformalClassifier(SimplifiedKNN(1), calibration_size=None, **settings)
    return model.fit([[0], [100]], [0, 1]).calibrate(np.reshape(scores, (-1, 1)), [0] * len(scores))


def test_smoothing():
    model = calibrated([0.3, 0.4, 0.5, 0.6, 0.7])
    assert model.predict_p([[0.55], [0.5]], tau=[0.25, 0.25])[:, 0].tolist() == [2.25 / 6, 2.5 / 6]
    assert model.predict_p([[0.55], [0.5]])[:, 0].tolist() == [3 / 6, 4 / 6]


@each("tau", [[0.5], [0.5, 2], [0.5, np.nan], ["a", "b"]])
def test_bad_tau(tau):
    with pytest.raises(ValueError, match="tau must"):
        calibrated([1]).predict_p([[0], [1]], tau=tau)


def test_drawn_tau_repeats_for_a_call_but_not_across_rows():
    model = calibrated([1], smoothed=True, random_state=0)
    np.testing.assert_array_equal(model.predict_p([[0.5]]), model.predict_p([[0.5]]))
    assert len({model.predict_p([[x]])[0, 0] for x in np.linspace(0, 0.9, 20)}) == 20
    assert len(set(model.predict_p([[0.5]] * 20)[:, 0])) == 20


@each("level", [0.9, np.float32(0.9), 1 - 0.1])
def test_a_p_value_equal_to_epsilon_is_out(level):
    model = calibrated(range(1, 10))
    assert model.predict_p([[20]])[0, 0] == 0.1
    assert not model.predict_set([[20]], level)[0, 0]
    assert model.predict_set([[9]], level)[0, 0]


@each("measure", [KNN(3), SimplifiedKNN(3), KDE()])
def test_all_scores_tied_gives_one(measure):
    X, y, X_test = examples("identical")
    assert (full(measure).fit(X, y).predict_p(X_test) == 1).all()


@each("measure", [SimplifiedKNN(3), KDE()])
def test_a_far_outlier(measure):
    X, y, _ = examples()
    model, far = full(measure).fit(X, y), [[1e3, 0, 0]]
    assert (model.predict_p(far) == 1 / 21).all()
    assert not model.predict_set(far).any()
    assert model.classes_[model.predict_set(far, non_empty=True)[0]] == model.predict(far)
    smoothed = model.set_params(smoothed=True).fit(X, y).predict_p(far * 50)
    assert ((smoothed > 0) & (smoothed <= 1 / 21)).all()


def test_equal_p_values_go_to_the_smaller_score():
    model = full(SimplifiedKNN(1)).fit([[0], [1], [10], [11]], ["a", "a", "b", "b"])
    assert model.predict([[-50], [60]]).tolist() == ["a", "b"]


@each("estimator", CLASSIFIERS)
def test_too_few_examples_keep_every_label_and_warn(estimator):
    X, y, X_test = examples(n=5)
    with pytest.warns(UserWarning, match="needs at least 19 examples") as caught:
        assert estimator().fit(X, y).predict_set(X_test, 0.95).all()
    assert caught[0].filename == __file__


@each("estimator", CLASSIFIERS)
def test_all_outputs_agree(estimator):
    X, y, X_test = examples(n=60, n_test=10)
    model = estimator(random_state=0).fit(X, y)
    p, everything = model.predict_p(X_test), model.predict_all(X_test, [0.5, 0.9])
    np.testing.assert_array_equal(everything.set, np.stack([p > 0.5, p > 0.1], axis=-1))
    np.testing.assert_array_equal(model.predict_set(X_test, [0.5, 0.9]), everything.set)
    np.testing.assert_array_equal(p[np.arange(10), model.predict(X_test)], model.predict_credibility(X_test))
    np.testing.assert_array_equal(model.predict_confidence(X_test), 1 - np.median(p, axis=1))


@each("mondrian", [False, True])
@each("measure", [*FAST_CLASSIFICATION, Bootstrap(n_estimators=2)])
def test_a_class_missing_from_either_part_keeps_its_column(measure, mondrian):
    X, _, X_test = examples()
    model = InductiveConformalClassifier(measure, None, mondrian)
    p = model.fit(X[:10], ["b"] * 10).calibrate(X[10:], ["a", "c"] * 5).predict_p(X_test)
    assert list(model.classes_) == ["a", "b", "c"]
    assert p.shape == (4, 3)
    assert (p > 0).all()
    assert not mondrian or (p[:, 1] == 1).all()


def test_predicting_before_calibration():
    X, y, X_test = examples()
    with pytest.raises(NotFittedError, match="calibrate"):
        InductiveConformalClassifier(calibration_size=None).fit(X, y).predict_set(X_test)


@pytest.mark.slow
@each("mondrian", [False, True])
@each("estimator", CLASSIFIERS)
@each("measure", FAST_CLASSIFICATION)
def test_error_rate_by_simulation(measure, estimator, mondrian):
    """Ties and a rare class. Smoothed p-values err at exactly ε: in each class, if Mondrian."""
    rng, errors = np.random.default_rng(0), []
    for seed in range(120):
        y = np.append([0, 1], rng.random(48) < 0.3)
        X = rng.integers(0, 3, size=(50, 2)) + y[:, None]
        model = estimator(measure, mondrian=mondrian, smoothed=True, random_state=seed).fit(X[:30], y[:30])
        wrong = model.predict_p(X[30:])[np.arange(20), y[30:]] <= 0.2
        errors.extend(wrong[y[30:] == 1][:3] if mondrian else wrong)
    assert abs(np.mean(errors) - 0.2) < (0.07 if mondrian else 0.035)


def test_predict_warns_of_a_class_missing_from_mondrian_calibration():
    X, y, X_test = examples(n=60)
    model = InductiveConformalClassifier(KNN(3), None, mondrian=True).fit(X[:30], y[:30])
    model.calibrate(X[30:][y[30:] > 0], y[30:][y[30:] > 0])
    for method in (model.predict, model.predict_confidence, model.predict_credibility):
        with pytest.warns(UserWarning, match="1 example of each class, but there are 0"):
            method(X_test)
