"""Fitted models that are not scikit-learn's: against the plain definition of split CP, and against crepes."""

import ctypes
from operator import itemgetter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import false_discovery_control
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge

from cases import full
from exactcp import (
    AdaptiveConformal,
    ConformalForecaster,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    evaluate,
    load,
    save,
)
from exactcp.measures import Model, ModelQuantiles, ModelResidual

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
Y = 2 * X[:, 0] + np.exp(X[:, 1] / 2) * RNG.normal(size=300)
THREE = np.argmax(2 * X + RNG.gumbel(size=(300, 3)), axis=1)
TWO = (Y > 0).astype(int)
# Not in sorted order, so that a guess would be wrong.
NAMES = np.array(["pear", "apple", "fig"])
GROUPS, WEIGHTS = RNG.integers(0, 2, 300), RNG.integers(1, 4, 300)
FRAME = pd.DataFrame(X, columns=list("abc"), index=np.arange(300)[::-1])
TRAIN, CALIBRATION, NEW = slice(200, None), slice(0, 150), slice(150, 200)


def line(X):
    return 2 * np.asarray(X)[:, 0]


def sizes(X):
    return np.exp(np.asarray(X)[:, 1] / 2)


def chances(X):
    return softmax(2 * np.asarray(X), axis=1)


def chance(X):
    return 1 / (1 + np.exp(-line(X)))


def having(base=object, **members):
    """Return an object with just these methods and attributes."""
    members = {name: staticmethod(value) if callable(value) else value for name, value in members.items()}
    return type("Mine", (base,), members)()


class Pinned:
    """Can be neither copied nor pickled, like a model that lives in a C library."""

    def __init__(self, predict):
        self.predict, self.handle = predict, ctypes.pointer(ctypes.c_int())


def calibrated(measure, y, rows=X, **settings):
    estimator = InductiveConformalClassifier if measure.task == "classification" else InductiveConformalRegressor
    return estimator(measure, random_state=0, **settings).fit(rows[CALIBRATION], y[CALIBRATION])


def plain_intervals(lower, upper, spreads=1.0):
    spreads = np.broadcast_to(spreads, Y.shape)
    scores = np.maximum(lower - Y, Y - upper) / spreads
    margins = np.sort(scores[CALIBRATION])[int(np.ceil(0.9 * 151)) - 1] * spreads
    return np.column_stack([lower - margins, upper + margins])[NEW]


def plain_p(probabilities, y):
    own = probabilities[np.arange(300), y][CALIBRATION]
    return (np.sum(own <= probabilities[NEW, :, None], axis=2) + 1) / 151


def both(column):
    return np.column_stack([1 - column, column])


def assert_p_values(model, probabilities, y, labels, rows=X):
    found = pd.DataFrame(model.predict_p(rows[NEW]), columns=model.classes_.tolist())
    assert sorted(found.columns) == sorted(labels)
    columns = [found.columns.tolist().index(label) for label in labels]
    assert np.array_equal(found.iloc[:, columns], plain_p(probabilities, y))


def line_that_spoils_its_rows(X):
    return 2 * X.pop("a")


@pytest.mark.parametrize(
    "model",
    [
        line,
        line_that_spoils_its_rows,
        lambda X: line(X).tolist(),
        lambda X: pd.Series(line(X), dtype=object),
        having(predict=lambda X: line(X)[:, None], fit=pytest.fail, __call__=pytest.fail),
        having(BaseEstimator, predict=lambda X: line(X).squeeze()),
        Pinned(line),
        FrozenEstimator(Pinned(line)),
    ],
    ids=["function", "in place", "list", "series", "like Keras", "without fit", "pinned", "frozen too"],
)
def test_any_regressor_is_calibrated_on_every_row(model):
    regressor = calibrated(ModelResidual(model), Y, FRAME)
    expected = plain_intervals(line(X), line(X))
    assert regressor.n_calibration_ == 150
    assert regressor.measure_.estimator is model and clone(regressor).measure.estimator is model
    np.testing.assert_allclose(regressor.predict_interval(FRAME[NEW]), expected)
    regressor.calibrate(FRAME[CALIBRATION], Y[CALIBRATION])
    np.testing.assert_allclose(regressor.predict_interval(FRAME[NEW][:1]), expected[:1])


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, pl.Series])
def test_a_plain_column_of_predictions(form):
    regressor = InductiveConformalRegressor(ModelResidual(np.asarray)).fit(form(line(X)[CALIBRATION]), Y[CALIBRATION])
    found = regressor.predict_frame(form(line(X)[NEW]))
    np.testing.assert_allclose(found[["lower", "upper"]], plain_intervals(line(X), line(X)))


def test_spreads_and_quantiles():
    spread = calibrated(ModelResidual(line, spread=Pinned(sizes)), Y)
    np.testing.assert_allclose(spread.predict_interval(X[NEW]), plain_intervals(line(X), line(X), sizes(X)))
    # These cross where b is below −1.
    lower, upper = lambda X: line(X) - X[:, 1] - 1, lambda X: line(X) + X[:, 1] + 1
    expected = plain_intervals(lower(X), upper(X))
    is_empty = expected[:, 0] > expected[:, 1]
    expected[is_empty] = line(X)[NEW][is_empty, None]
    assert is_empty.any()
    found = calibrated(ModelQuantiles(lower, upper), Y).predict_interval(X[NEW])
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_model_beside_a_fixed_one_is_still_fitted():
    measure = ModelResidual(Pinned(line), grid=4, spread=Ridge())
    assert calibrated(measure, Y).n_calibration_ == 75
    assert clone(measure).spread is not measure.spread
    fits = [full(measure, n_jobs=n_jobs, random_state=0).fit(X[:20], Y[:20]) for n_jobs in (1, 2)]
    one, two = (fit.predict_interval(X[NEW][:1]) for fit in fits)
    assert np.isfinite(one).all() and np.array_equal(one, two)


@pytest.mark.parametrize(
    ("measure", "labels"),
    [
        (Model(chances), [0, 1, 2]),
        (Model(Pinned(chances)), [0.0, 1.0, 2.0]),
        (Model(lambda X: pd.DataFrame(chances(X))), [0, 1, 2]),
        (Model(lambda X: np.log(chances(X)).squeeze()), [0, 1, 2]),
        (Model(having(predict_proba=chances, predict=pytest.fail), classes=NAMES), NAMES),
        (Model(having(predict_proba=chances, classes_=list(NAMES))), NAMES),
        (Model(having(predict_proba=chances, classes_=[0, 1, 2]), classes=NAMES), NAMES),
        (Model(lambda X: pd.DataFrame(chances(X), columns=NAMES)), NAMES),
        (Model(lambda X: pl.DataFrame(chances(X), schema=list(NAMES))), NAMES),
        (Model(lambda X: pd.DataFrame(chances(X), columns=[2, 0, 1])), [2, 0, 1]),
        (Model(lambda X: pd.DataFrame(chances(X)).add_prefix("p"), classes=range(1, 4)), [1, 2, 3]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_each_column_goes_to_its_label(measure, labels):
    classifier = calibrated(measure, np.array(labels)[THREE])
    assert_p_values(classifier, chances(X), THREE, labels)
    assert np.array_equal(classifier.predict_p(X[NEW][:1]), classifier.predict_p(X[NEW])[:1])


@pytest.mark.parametrize(
    ("measure", "labels"),
    [
        (Model(chance), [0, 1]),
        (Model(having(predict_proba=chance)), [False, True]),
        (Model(having(predict=lambda X: chance(X)[:, None]), classes=["stays", "leaves"]), ["stays", "leaves"]),
        (Model(lambda X: pd.Series(chance(X), name="yes"), classes=["no", "yes"]), ["no", "yes"]),
        (Model(having(decision_function=line, classes_=np.array([-1, 1]))), [-1, 1]),
    ],
)
def test_a_single_column_is_that_of_the_second_label(measure, labels):
    assert_p_values(calibrated(measure, np.array(labels)[TWO]), both(chance(X)), TWO, labels)


@pytest.mark.parametrize("labels", [NAMES, np.array([5, -1, 7])])
def test_a_model_may_give_labels(labels):
    classifier = calibrated(Model(having(predict=lambda X: labels[X.argmax(axis=1)])), labels[THREE])
    assert_p_values(classifier, np.eye(3)[X.argmax(axis=1)], THREE, labels)
    with pytest.warns(UserWarning, match="gives probabilities"):
        assert classifier.predict_set(X[NEW], 0.95).all()


@pytest.mark.parametrize(
    "measure", [Model(chances, classes=NAMES), Model(lambda X: pd.DataFrame(chances(X), columns=NAMES))]
)
@pytest.mark.parametrize("left", [[0, 2], [1, 1]])
@pytest.mark.filterwarnings("ignore:.*in another order")
def test_a_label_that_no_calibration_row_has_keeps_its_column(measure, left):
    y = np.array(left)[TWO]
    assert_p_values(calibrated(measure, NAMES[y]), chances(X), y, NAMES)


@pytest.mark.filterwarnings("ignore:.*in another order")
def test_a_label_that_a_model_with_classes_has_never_seen_gets_a_column():
    classifier = calibrated(Model(having(predict_proba=chance, classes_=[0, 1])), THREE)
    assert_p_values(classifier, np.column_stack([both(chance(X)), np.zeros(300)]), THREE, [0, 1, 2])


def test_ordered_labels_keep_their_order():
    y = pd.Categorical(NAMES[THREE], ["fig", "pear", "apple"], ordered=True)
    classifier = calibrated(Model(chances, classes=NAMES), y)
    assert classifier.classes_.tolist() == ["fig", "pear", "apple"]
    assert classifier.predict(9 * np.eye(3)).tolist() == NAMES.tolist()


@pytest.mark.parametrize(
    ("measure", "y", "message"),
    [
        (Model(chances), NAMES[THREE], "does not say which is for which"),
        (Model(chances), THREE + 1, "does not say which is for which"),
        (Model(chances), TWO + 1, "does not say which is for which"),
        (Model(chances), TWO, "does not say which is for which"),
        (Model(chance), 2 * TWO - 1, "does not say which is for which"),
        (Model(chance), THREE, "does not say which is for which"),
        (Model(lambda X: pd.DataFrame(chances(X))), TWO + 1, "does not say which is for which"),
        (Model(lambda X: pd.DataFrame(chances(X)).add_prefix("p")), THREE, "y has the label 0, but"),
        (Model(chances, classes=[0, 1, 2]), THREE + 1, "y has the label 3, but"),
        (Model(chances, classes=[0, 1]), TWO, "a number for each of its 2 classes"),
        (Model(lambda X: pd.DataFrame(chances(X), columns=list("102")), classes=[0, 1, 2]), THREE, "contradicts"),
        (Model(having(predict=chances, classes_=NAMES), classes=sorted(NAMES)), NAMES[THREE], "contradicts"),
        (Model(lambda X: pd.Series(chance(X), name="pear"), classes=NAMES[:2]), NAMES[TWO], "contradicts"),
        (Model(lambda X: pd.DataFrame(chances(X), columns=NAMES[[0, 0, 1]])), NAMES[TWO], "different labels"),
        (Model(lambda X: pd.DataFrame(chances(X), columns=np.roll(NAMES, len(X)))), NAMES[THREE], "before, but now"),
        (Model(having(predict=chances, classes_=NAMES)), THREE, "knows the classes"),
        (Model(line), TWO, "probability of the second of two"),
        (Model(lambda X: X.argmax(axis=1) * 1.0, classes=[0, 1, 2]), THREE, "labels as integers"),
        (Model(lambda X: X.argmax(axis=1)), NAMES[THREE], "predicts the label"),
        (Model(lambda X: chances(X).astype(str)), THREE, "probabilities or labels"),
        (Model(lambda X: chances(X).T), THREE, "an answer for each row"),
        (Model(lambda X: np.where(X[:, 0] > 1, np.nan, chance(X))), TWO, "NaN"),
        (Model(LogisticRegression(), classes=[0, 1]), TWO, "leave out classes"),
        *((Model(chance, classes), TWO, "classes must be") for classes in (2, "01", {0, 1}, [1], [1, 1], [0, "1"])),
        (Model(having(transform=chances)), THREE, "any other fitted object"),
        (ModelResidual(having(predict_proba=chance)), Y, "any other fitted object"),
        (ModelResidual(Pinned), Y, "any other fitted object"),
        (ModelResidual(chances), Y, "but gave 3 column"),
        (ModelResidual(lambda X: line(X)[1:]), Y, r"for 150 row.* \(149,\)"),
        (ModelResidual(lambda X: None), Y, "NoneType"),
        (ModelResidual(lambda X: line(X).astype("M8[D]")), Y, "of the type datetime64"),
        (ModelResidual(lambda X: np.ma.masked_greater(line(X), 3)), Y, "NaN or infinity"),
        (ModelResidual(line, spread=lambda X: sizes(X) * np.inf), Y, "spread must .* for 150 of 150"),
        (ModelQuantiles(line, lambda X: line(X) * np.nan), Y, "upper must .* NaN"),
    ],
)
def test_what_is_unclear_or_wrong_is_refused_in_fit(measure, y, message):
    with pytest.raises(ValueError, match=message):
        calibrated(measure, y)


@pytest.mark.parametrize("estimator", [InductiveConformalClassifier, full])
@pytest.mark.parametrize(("measure", "y"), [(Model(chance), 1 - TWO), (Model(chances, sorted(NAMES)), NAMES[THREE])])
def test_columns_in_the_wrong_order_are_warned_of(estimator, measure, y):
    with pytest.warns(UserWarning, match="may be in another order"):
        estimator(measure).fit(X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [chance, lambda X: np.full(len(X), 0.5)])
def test_a_model_that_knows_nothing_is_not_taken_for_one_in_the_wrong_order(model):
    assert calibrated(Model(model), GROUPS).n_calibration_ == 150


def test_a_model_in_place_of_a_measure_is_told_where_to_go():
    with pytest.raises(ValueError, match=r"in exactcp\.measures\.ModelResidual"):
        InductiveConformalRegressor(Pinned(line)).fit(X, Y)


def test_what_would_change_the_models_rows_is_refused():
    with pytest.raises(ValueError, match="leave out encode=True"):
        calibrated(ModelResidual(line), Y, encode=True)
    with pytest.raises(ValueError, match="cannot use a fitted model"):
        ConformalForecaster(time="day", measure=ModelResidual(line)).fit(FRAME.assign(day=range(300)), Y)


@pytest.mark.parametrize("estimator", [InductiveConformalClassifier, full])
def test_groups_weights_and_mondrian(estimator):
    classifier = estimator(Model(Pinned(chances)), mondrian=True, n_jobs=2)
    classifier.fit(X[CALIBRATION], THREE[CALIBRATION], GROUPS[CALIBRATION], weights=WEIGHTS[CALIBRATION])
    found = classifier.predict_p(X[NEW], groups=GROUPS[NEW], weights=WEIGHTS[NEW])
    for p, own, group, weight in zip(found, chances(X)[NEW], GROUPS[NEW], WEIGHTS[NEW], strict=True):
        for label in range(3):
            peers = np.flatnonzero(((label == THREE) & (group == GROUPS))[CALIBRATION])
            stranger = peers[chances(X)[peers, label] <= own[label]]
            assert p[label] == pytest.approx((weight + WEIGHTS[stranger].sum()) / (weight + WEIGHTS[peers].sum()))


@pytest.mark.parametrize("about", [{}, {"clusters": np.arange(40) // 2}])
def test_full_cp_needs_no_refits_and_equals_its_definition(about):
    for measure in ModelResidual(line, 2, sizes), ModelQuantiles(line, lambda X: line(X) + sizes(X), 2):
        fast, slow = (
            full(measure, algorithm=algorithm, random_state=0).fit(X[:40], Y[:40], **about)
            for algorithm in ("optimized", "standard")
        )
        np.testing.assert_allclose(fast.predict_interval(X[-3:], 0.8), slow.predict_interval(X[-3:], 0.8))
        np.testing.assert_allclose(fast.predict_quantiles(X[-3:], 0.3), slow.predict_quantiles(X[-3:], 0.3))
    asked = []
    measure = Model(lambda X: asked.append(len(X)) or chances(X))
    slow = full(measure, algorithm="standard", random_state=0).fit(X[:40], THREE[:40], **about)
    fast = full(measure, random_state=0).fit(X[:40], THREE[:40], **about)
    asked.clear()
    p = fast.predict_p(X[-3:])
    assert asked == [3]
    assert np.array_equal(p, slow.predict_p(X[-3:]))
    np.testing.assert_allclose(fast.predict_proba(X[-3:]), slow.predict_proba(X[-3:]))


def test_other_answers_are_those_of_a_frozen_estimator():
    ridge, logistic = Ridge().fit(X[TRAIN], Y[TRAIN]), LogisticRegression().fit(X[TRAIN], THREE[TRAIN])
    ours, frozen = (calibrated(ModelResidual(each), Y) for each in (ridge.predict, FrozenEstimator(ridge)))
    assert ours.predict_frame(X[NEW], quantiles=[0.1, 0.5]).equals(frozen.predict_frame(X[NEW], quantiles=[0.1, 0.5]))
    ours, frozen = (calibrated(Model(each), THREE) for each in (logistic.predict_proba, FrozenEstimator(logistic)))
    assert ours.predict_frame(X[NEW], probabilities=True).equals(frozen.predict_frame(X[NEW], probabilities=True))


def test_selection_is_that_of_split_cp():
    nulls = line(X)[CALIBRATION][TWO[CALIBRATION] == 0]
    expected = false_discovery_control((1 + np.sum(nulls >= line(X)[NEW, None], axis=1)) / 151) <= 0.1
    assert expected.any()
    assert np.array_equal(calibrated(ModelResidual(line), Y).select(X[NEW], above=0), expected)
    assert np.array_equal(calibrated(Model(chance), TWO).select(X[NEW], label=1), expected)


def test_a_stream_learns_rows_and_leaves_the_model_alone():
    stream = AdaptiveConformal(full(ModelResidual(Pinned(line))).fit(X[:140], Y[:140]), decay=1)
    for row in range(140, 150):
        stream.predict_interval(X[[row]])
        stream.update(X[[row]], Y[[row]])
    np.testing.assert_allclose(stream.model_.predict_interval(X[NEW]), plain_intervals(line(X), line(X)))


@pytest.mark.parametrize(
    ("measure", "y"), [(ModelResidual(Pinned(line)), Y), (Model(Pinned(chances), NAMES), NAMES[THREE])]
)
def test_evaluate_finds_full_and_split_cp_alike(measure, y):
    found = evaluate(full(measure), X, y)[["coverage", "mean_size"]]
    np.testing.assert_allclose(found.iloc[0], found.iloc[1])
    assert abs(found["coverage"].iloc[0] - 0.9) < 0.02


def test_saving_takes_a_pickle_and_says_where_none_can_be_made(tmp_path):
    path = tmp_path / "model"
    rows = FRAME.assign(chance=chance(X))
    with pytest.warns(UserWarning, match="holds a pickle of itemgetter"):
        save(calibrated(Model(itemgetter("chance"), classes=["b", "a"]), np.array(["b", "a"])[TWO], rows), path)
    for model in Pinned(line), lambda X: line(X):
        with pytest.raises(ValueError, match=r"cannot be stored.* pass such a function"):
            save(calibrated(ModelResidual(model), Y), path)
    with pytest.raises(ValueError, match="allow_pickle=True"):
        load(path)
    assert_p_values(load(path, allow_pickle=True), both(chance(X)), TWO, ["b", "a"], rows)


@pytest.mark.slow
def test_results_of_statsmodels():
    formulas = pytest.importorskip("statsmodels.formula.api")
    table = FRAME.assign(y=Y, two=TWO, three=THREE + 1)[TRAIN]
    ols = formulas.ols("y ~ a + b", table).fit()
    expected = plain_intervals(ols.predict(FRAME).to_numpy(), ols.predict(FRAME).to_numpy())
    np.testing.assert_allclose(calibrated(ModelResidual(ols), Y, FRAME).predict_interval(FRAME[NEW]), expected)
    logit = formulas.logit("two ~ a", table).fit(disp=0)
    assert_p_values(calibrated(Model(logit), TWO, FRAME), both(logit.predict(FRAME)), TWO, [0, 1], FRAME)
    # It numbers its columns from 0, whatever the labels are.
    several = formulas.mnlogit("three ~ a + b + c", table).fit(disp=0)
    classifier = calibrated(Model(several, classes=[1, 2, 3]), THREE + 1, FRAME)
    assert_p_values(classifier, several.predict(FRAME).to_numpy(), THREE, [1, 2, 3], FRAME)


@pytest.mark.filterwarnings("ignore:.*holds a pickle")
@pytest.mark.slow
def test_boosters_give_the_answers_of_crepes(tmp_path):
    lightgbm, crepes = pytest.importorskip("lightgbm"), pytest.importorskip("crepes")
    rows = FRAME.assign(a=pd.cut(FRAME["a"], 6, labels=list("uzvywx"), ordered=False), b=FRAME["b"].mask(X[:, 2] > 1))

    def trained(y, **settings):
        settings |= {"verbose": -1, "min_data_in_leaf": 5, "min_data_per_group": 5, "num_threads": 1}
        booster = lightgbm.train(settings, lightgbm.Dataset(rows[TRAIN], y[TRAIN]), 20)
        # As after early stopping. A copy of a booster forgets this.
        booster.best_iteration = 10
        return booster, booster.predict(rows)

    booster, predicted = trained(Y)
    peer = crepes.ConformalRegressor().fit((Y - predicted)[CALIBRATION])
    save(calibrated(ModelResidual(booster), Y, rows), tmp_path / "model")
    found = load(tmp_path / "model", allow_pickle=True).predict_interval(rows[NEW])
    np.testing.assert_allclose(found, peer.predict_int(predicted[NEW], confidence=0.9))

    for y, settings in (TWO, {"objective": "binary"}), (THREE, {"objective": "multiclass", "num_class": 3}):
        booster, predicted = trained(y, **settings)
        scores = 1 - (both(predicted) if y is TWO else predicted)
        peer = crepes.ConformalClassifier().fit(scores[np.arange(300), y][CALIBRATION])
        found = calibrated(Model(booster), y, rows).predict_p(rows[NEW])
        np.testing.assert_allclose(found, peer.predict_p(scores[NEW], smoothing=False))


def test_a_column_of_probabilities_stays_one_where_a_batch_has_only_whole_numbers():
    past = pd.DataFrame({"p": chances(X)[:, 0]})
    model = InductiveConformalClassifier(Model(itemgetter("p"), classes=[1, 0])).fit(past, 1 - TWO)
    assert model.predict(pd.DataFrame({"p": [0, 1]})).tolist() == [1, 0]


def test_columns_that_are_named_by_text_stand_for_labels_that_are_numbers():
    past = pd.DataFrame(chances(X), columns=["0", "1", "2"])[["2", "0", "1"]]
    model = InductiveConformalClassifier(Model(lambda rows: rows)).fit(past, THREE)
    assert model.predict(pd.DataFrame(np.eye(3), columns=past.columns)).tolist() == [2, 0, 1]


def test_a_booster_is_not_given_its_columns_in_another_order():
    lightgbm = pytest.importorskip("lightgbm")
    rows = FRAME.rename(columns={"a": "a b"})
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, lightgbm.Dataset(rows[TRAIN], Y[TRAIN]), 2)
    calibrated(ModelResidual(booster), Y, rows)
    with pytest.raises(ValueError, match="but X has them in the order"):
        calibrated(ModelResidual(booster), Y, rows[["c", "b", "a b"]])
