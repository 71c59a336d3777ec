"""A column means the same in every call, however pandas has stored it, or an error names it."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cases import each
from exactcp import DriftMonitor, FullConformalClassifier, FullConformalRegressor, load, save
from exactcp.measures import ForestResidual, Model, RidgeResidual

pytestmark = pytest.mark.filterwarnings("error")
DAYS = ["2024-01-05", "2024-02-05", "2024-03-05"]
NOISE = np.random.default_rng(0).normal(size=60)
Y = 10.0 * (np.arange(60) % 3) + NOISE


def frame(cells):
    return pd.DataFrame({"code": cells})


def ridge():
    return FullConformalRegressor(RidgeResidual(), encode=True)


@each("measure", [RidgeResidual(), ForestResidual()])
@each(
    ("known", "later"),
    [
        (["01", "02", "2A"], [1, 2]),
        (["01", "02", "2A"], [1.0, 2.0]),
        (["02134", "10001", "94110"], [2134, 10001]),
        ([*DAYS[:2], "never"], pd.to_datetime(DAYS[:2])),
        (DAYS, pd.to_datetime(DAYS[:2])),
        (pd.Categorical([1, 2, 3]), pd.array([1, 2], "Float32")),
        (["high", "low", "mid"], ["High", " LOW"]),
        (["a", "b", "c"], pd.arrays.ArrowExtensionArray(pa.array(["a", "b"]).dictionary_encode())),
    ],
)
def test_a_category_matches_wherever_that_is_certain(known, later, measure):
    train = frame(known).iloc[np.arange(60) % 3]
    model = FullConformalRegressor(measure, encode=True, random_state=0).fit(train, Y)
    np.testing.assert_array_equal(model.predict_interval(frame(later)), model.predict_interval(train[:2]))


@each(
    ("known", "later"),
    [(["01", "1", "2"], [1]), (["a", "b", "c"], [1, 2]), (["16777217", "2", "3"], np.float32([16777217]))],
)
def test_a_doubtful_match_is_an_error_that_names_the_column(known, later):
    with pytest.raises(ValueError, match="'code' held categories in fit"):
        ridge().fit(frame(known * 20), Y).predict(frame(later))


def test_a_new_category_draws_a_warning():
    with pytest.warns(UserWarning, match="'code' has categories that no example has: 'd'"):
        ridge().fit(frame(list("abc") * 20), Y).predict(frame(["a", "d"]))


def test_a_stray_spelling_is_merged_and_a_common_one_is_not():
    clean, new = list("abc") * 20, frame(list("abc"))
    stray = ridge().fit(frame(["A", "B", *clean[2:]]), Y)
    np.testing.assert_array_equal(stray.predict_interval(new), ridge().fit(frame(clean), Y).predict_interval(new))
    common = ridge().fit(frame(list("aAc") * 20), Y)
    assert common.predict(frame(["a", "A"])) == pytest.approx([0, 10], abs=1.5)


@pytest.mark.slow
@each("cells", [NOISE + Y, list("abc") * 20, pd.date_range("2024-01-01", periods=60)])
def test_a_column_with_no_values_has_no_kind_yet(cells):
    table = frame(cells).assign(other=NOISE)
    table.loc[0, "code"] = None
    first = pd.DataFrame({"code": [None], "other": NOISE[:1]})
    parts = ridge().partial_fit(first, Y[:1]).partial_fit(table[1:], Y[1:])
    np.testing.assert_allclose(parts.predict_interval(table), ridge().fit(table, Y).predict_interval(table))
    whole, cut = (DriftMonitor(ridge(), random_state=0) for _ in range(2))
    assert cut.update(first, Y[:1]).update(table[1:], Y[1:]).p_values_ == pytest.approx(
        whole.update(table, Y).p_values_
    )


@each("encode", [False, True])
def test_times_have_one_unit_whatever_is_stored(encode):
    dates = frame(pd.date_range("2024-01-01", periods=60))
    waits = pd.Series(pd.to_timedelta(np.round(3600 * (np.arange(60) + 5 + NOISE)), "s"))
    model = FullConformalRegressor(RidgeResidual(), encode=encode).fit(dates.astype("M8[s]"), waits.astype("m8[s]"))
    p = model.predict_p(dates.astype("M8[us]"), waits.astype("m8[ns]"))
    np.testing.assert_array_equal(p, model.predict_p(dates.astype("M8[s]"), waits.astype("m8[s]")))
    assert np.mean(p > 0.1) > 0.85
    assert model.predict(dates[30:31]) == pytest.approx(35 / 24, rel=0.05)


def test_periods_and_iso_text_are_dates():
    months = pd.period_range("2020-01", periods=60, freq="M")
    tables = frame(months.to_timestamp()), frame(months), frame(months.strftime("%Y-%m-01"))
    with pytest.warns(UserWarning, match="are later in"):
        expected, *others = (ridge().fit(table[:50], Y[:50]).predict_interval(table[50:]) for table in tables)
    for intervals in others:
        np.testing.assert_array_equal(intervals, expected)


@each("dtype", ["Float32", "float32", "Int8", "float64"])
def test_groups_are_the_same_in_any_type_of_number(dtype):
    groups, X = pd.Series(np.arange(60) % 3), NOISE[:, None]
    model = FullConformalRegressor(RidgeResidual()).fit(X, Y, groups)
    np.testing.assert_array_equal(model.predict_p(X, Y, groups.astype(dtype)), model.predict_p(X, Y, groups))


def test_a_saved_model_matches_spellings_and_keeps_no_forgotten_category(tmp_path):
    save(ridge().fit(frame(["secret", *(["01", "02", "2A"] * 20)[1:]]), Y).forget([0]), tmp_path / "model")
    assert b"secret" not in zipfile.ZipFile(tmp_path / "model").read("model.json")
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(frame([1, 2])), model.predict(frame(["01", "02"])))


def test_smoothing_depends_on_the_rows_values_and_not_on_how_they_are_stored():
    table = pd.DataFrame({"a": np.arange(60), "b": NOISE})
    model = FullConformalClassifier(Model(), smoothed=True, random_state=0).fit(table[:20], Y[:20] > 5)
    other = table[20:22].astype({"a": float}).set_axis(["x", "y"])
    np.testing.assert_array_equal(model.predict_p(other), model.predict_p(table[20:22]))
