"""`predict_frame` gives the command's columns, for rows in whatever form they are at hand."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cases import each, full
from exactcp import AdaptiveConformal, InductiveConformalClassifier, InductiveConformalRegressor, unwrap
from exactcp._cli import main
from exactcp.measures import KNN, Auto, AutoResidual, Model, RidgeResidual

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"area": RNG.normal(size=66).round(3), "town": RNG.choice(["east", "west"], 66)})
PRICE = (TABLE.area + (TABLE.town == "east") + 0.3 * RNG.normal(size=66)).round(3)
KIND = pd.Series(np.array(["flat", 'a|"b"', "villa"])[np.digitize(PRICE, [0, 1])])
X, NEW = TABLE[:60], TABLE[60:].set_axis(pd.Index(list("fedcbb"), name="house"))
REGRESSOR = full(AutoResidual(), random_state=0)
CLASSIFIER = full(Auto(), random_state=0)


@pytest.fixture(scope="module", params=["regression", "classes"])
def model(request):
    return clone(REGRESSOR).fit(X, PRICE[:60]) if request.param == "regression" else clone(CLASSIFIER).fit(X, KIND[:60])


@each("model", [REGRESSOR, InductiveConformalRegressor(random_state=0)])
def test_a_regressor_gives_what_its_other_methods_do(model):
    about = {"groups": np.arange(6) % 2, "weights": np.ones(6)}
    model.fit(X, PRICE[:60], np.arange(60) % 2, weights=1 + RNG.random(60))
    frame = model.predict_frame(NEW, 0.8, quantiles=[0.25, 0.5, 0.25], **about)
    assert frame.columns.tolist() == ["prediction", "lower", "upper", "q_0.25", "q_0.5"]
    parts = (
        model.predict(NEW),
        model.predict_interval(NEW, 0.8, **about),
        model.predict_quantiles(NEW, [0.25, 0.5], **about),
    )
    np.testing.assert_array_equal(frame, np.column_stack(parts))
    pd.testing.assert_index_equal(frame.index, NEW.index)


@each("floor", [None, 0])
def test_a_pilot_gives_its_predictions_on_the_way_to_its_intervals(floor, monkeypatch, ranks_alone):
    monkeypatch.setattr(AutoResidual, "_pilot_from", 90)
    rows = RNG.normal(size=(600, 2))
    y = (rows[:, 0] + RNG.exponential(size=600)).clip(floor)
    model = full(AutoResidual(), random_state=0, n_jobs=2).fit(rows[:200], y[:200])
    expected = np.column_stack([model.predict(rows[200:]), model.predict_interval(rows[200:])])
    read, kind = [], type(model._state.taught)
    monkeypatch.setattr(kind, "read", lambda blend, X, plain=kind.read: read.append(len(X)) or plain(blend, X))
    np.testing.assert_array_equal(model.predict_frame(rows[200:]), expected)
    assert sum(read) == 400


@each("model", [CLASSIFIER, InductiveConformalClassifier(random_state=0)])
def test_a_classifier_gives_what_its_other_methods_do(model):
    frame = model.fit(X, KIND[:60]).predict_frame(NEW, 0.3, probabilities=True, non_empty=True)
    label, sets, p, confidence, credibility = model.predict_all(NEW, 0.3, non_empty=True)
    assert frame.prediction.tolist() == label.tolist() and frame.set_size.tolist() == sets.sum(axis=1).tolist()
    words = np.array(['"a|\\"b\\""', "flat", "villa"])
    assert frame.set.tolist() == ["{" + "|".join(words[row]) + "}" for row in sets]
    np.testing.assert_array_equal(
        frame.iloc[:, 3:], np.column_stack([confidence, credibility, p, model.predict_proba(NEW)])
    )
    assert "{}" in model.predict_frame(NEW, 0.3).set.tolist()


@pytest.mark.parametrize(
    ("y", "model", "flags", "options"),
    [
        (PRICE, REGRESSOR, "--quantiles 0.1,0.9", {"quantiles": [0.1, 0.9]}),
        (KIND, CLASSIFIER, "--probabilities --non-empty", {"probabilities": True, "non_empty": True}),
    ],
    ids=["regression", "classes"],
)
def test_the_command_writes_that_frame(y, model, flags, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=y).to_csv("train.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    assert main(f"predict train.csv new.csv --target y --seed 0 --level 0.8 {flags} -o out.csv".split()) == 0
    frame = model.fit(X, y[:60]).predict_frame(NEW, 0.8, **options)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), frame.reset_index(drop=True))


FORMS = {
    "other columns, in another order": lambda rows: rows.assign(note=None)[["note", "town", "area"]],
    "dicts": lambda rows: rows.assign(note=[[1]] * 6)[["town", "note", "area"]].to_dict("records"),
    "polars": lambda rows: pl.from_pandas(rows.assign(note=1)[["note", "town", "area"]]),
    "arrow": lambda rows: pa.Table.from_pandas(rows[["town", "area"]]),
}


@each("form", FORMS)
def test_columns_are_picked_by_name(model, form):
    frame = model.predict_frame(FORMS[form](NEW))
    expected = model.predict_frame(NEW)
    pd.testing.assert_frame_equal(frame, expected if form.startswith("other") else expected.reset_index(drop=True))


def test_a_key_that_some_dicts_lack_is_a_gap(model):
    rows = [{"area": 1.0}, {"town": "east", "area": None}]
    expected = pd.DataFrame({"area": [1.0, np.nan], "town": [None, "east"]})
    pd.testing.assert_frame_equal(model.predict_frame(rows), model.predict_frame(expected))
    pd.testing.assert_frame_equal(model.predict_frame(rows[1:]), model.predict_frame(expected[1:].reset_index()))


@pytest.mark.parametrize("y", [PRICE, KIND, KIND.to_numpy(str), PRICE > 0, (PRICE > 0) * 1])
def test_no_rows_give_the_same_columns_and_types(y):
    is_regression = y is PRICE
    model = (REGRESSOR if is_regression else CLASSIFIER).fit(X, y[:60])
    options = {"quantiles": 0.5} if is_regression else {"probabilities": True}
    expected = model.predict_frame(NEW[:1], **options)[:0]
    pd.testing.assert_frame_equal(model.predict_frame(NEW[:0], **options), expected)
    for nothing in [], np.empty((0, 2)), pl.from_pandas(NEW[:0]):
        pd.testing.assert_frame_equal(model.predict_frame(nothing, **options), expected.reset_index(drop=True))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (NEW.drop(columns="town"), {}, r"lacks the column\(s\) \['town'\]"),
        ([{"Area": 1, "town": "east"}], {}, r"lacks the column\(s\) \['area'\].*'Area'"),
        (NEW[["area", "area", "town"]], {}, r"\['area'\] more than once"),
        ({"area": 1, "town": "east"}, {}, "single dict"),
        ([{"area": 1, "town": "east"}, [1, "east"]], {}, "mixes dicts"),
        (NEW, {"confidence_level": [0.8, 0.9]}, "must be a number"),
        ([], {"confidence_level": 90}, "must be a number"),
        ([], {"quantiles": [50]}, "quantiles"),
        (NEW, {"probabilities": "yes"}, "True or False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(model, rows, options, message):
    with pytest.raises(ValueError, match=message):
        model.predict_frame(rows, **options)


def test_what_a_model_cannot_give_is_refused():
    rows = X[["area"]].to_numpy()
    classifier, regressor = full(KNN()).fit(rows, KIND[:60]), full(RidgeResidual()).fit(rows, PRICE[:60])
    for model, X_new, options, message in [
        (classifier, rows, {"quantiles": 0.5}, "for regression"),
        (classifier, rows, {"probabilities": True}, "predicts a class"),
        (regressor, rows, {"probabilities": True}, "for classes"),
        (regressor, [{"area": 1}], {}, "had no names"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict_frame(X_new, **options)


def test_a_model_that_reads_dicts_itself_gets_them():
    measure = Model(make_pipeline(DictVectorizer(), LogisticRegression()))
    model = InductiveConformalClassifier(measure, random_state=0).fit(X.to_dict("records"), KIND[:60])
    rows = NEW.to_dict("records")
    np.testing.assert_array_equal(model.predict_frame(rows).filter(like="p_"), model.predict_p(rows))


def test_a_pipeline_keeps_the_names_and_the_index():
    model = unwrap(make_pipeline(StandardScaler(), full(RidgeResidual())).fit(X[["area"]], PRICE[:60]))
    frame = model.predict_frame(NEW)
    pd.testing.assert_index_equal(frame.index, NEW.index)
    np.testing.assert_array_equal(frame[["lower", "upper"]], model.predict_interval(NEW[["area"]]))
    np.testing.assert_array_equal(model.predict_frame(NEW.to_dict("records")), frame)
    pd.testing.assert_frame_equal(model.predict_frame(NEW[:0]), frame[:0])


def test_a_stream_gives_its_own_answers_and_is_judged_by_them(model):
    is_regression = not hasattr(model, "classes_")
    y = PRICE if is_regression else KIND
    stream = AdaptiveConformal(model, 0.7, gamma=0.2).update(TABLE[:3].assign(area=[4, 5, 6]), y[3:6])
    frame = stream.predict_frame(NEW[["town", "area"]])
    pd.testing.assert_index_equal(frame.index, NEW.index)
    assert frame.prediction.tolist() == stream.predict(NEW).tolist()
    sizes = frame.upper - frame.lower if is_regression else frame.set_size
    np.testing.assert_array_equal(stream.update(NEW, y[60:]).sizes_[3:], sizes)
    assert len(set(stream.levels_[3:])) == 1 and stream.levels_[3] != 0.7
    pd.testing.assert_frame_equal(stream.predict_frame(NEW[:0]), frame[:0])
