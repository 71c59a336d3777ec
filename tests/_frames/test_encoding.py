"""`encode=True` against an encoding written out on the bag with the test row in it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cases import answers, assert_same, each, full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor
from exactcp._estimators import fitting
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual
from identity import outcomes, raw_table

MEASURES = [KNN(3), KDE(), LSSVM(), LSSVM(kernel="rbf"), KNNResidual(3), RidgeResidual(kernel="rbf")]


def plainly_encoded(table):
    parts = []
    for _, column in table.items():
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp("1970-01-01")).dt.days
        if column.dtype.kind not in "biuf":
            parts.append(pd.get_dummies(column.astype(str).fillna("gap")))
            continue
        values = np.sort(column.dropna().to_numpy(float))
        median = values[(len(values) - 1) // 2] if len(values) else 0
        scale = 2 ** np.round(np.log2((len(values) and values.std()) or abs(median) or 1))
        parts.append(column.astype(float).fillna(np.round(4 * median / scale) * scale / 4) / scale)
        parts += [column.isna()] * bool(column.isna().any())
    return pd.concat(parts, axis=1).to_numpy(float)


def table_for(task, n=40, seed=0):
    rng = np.random.default_rng(seed)
    table = raw_table(rng, n)
    new = np.arange(n // 2 - 2, n // 2 + 5)
    return table.drop(index=new), np.delete(outcomes(rng, table["count"], task), new), table.iloc[new]


@pytest.mark.slow
@each("measure", MEASURES)
def test_equals_encoding_each_bag_plainly(measure):
    X, y, X_test = table_for(measure.task)
    extra = np.full(len(X_test), 0.25) if measure.task == "classification" else y[: len(X_test)]
    batch = full(measure, encode=True).fit(X, y).predict_p(X_test, extra)
    for row, p in enumerate(batch):
        bag = plainly_encoded(pd.concat([X, X_test.iloc[[row]]]))
        np.testing.assert_array_equal(p, full(measure).fit(bag[:-1], y).predict_p(bag[-1:], extra[[row]])[0])


@pytest.mark.slow
@each("measure", MEASURES)
def test_updates_equal_a_fresh_fit(measure):
    X, y, X_test = table_for(measure.task)
    model = full(measure, encode=True).fit(X[:25], y[:25])
    for row in range(25, len(X)):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert_same(model.forget([0, 1]), full(measure, encode=True).fit(X[2:], y[2:]), X_test)


def test_a_batch_needs_few_fits(monkeypatch):
    rng, fits, fit = np.random.default_rng(0), [], fitting._fit_points
    X = pd.DataFrame(rng.normal(size=(1300, 8)) * 10.0 ** np.arange(8)).mask(rng.random((1300, 8)) < 0.05)
    X[8] = rng.zipf(2, 1300).astype(str)
    monkeypatch.setattr(fitting, "_fit_points", lambda *args, **kwargs: fits.append(1) or fit(*args, **kwargs))
    full(KNN(), encode=True).fit(X[:1000], np.arange(1000) % 2).predict_p(X[1000:])
    assert len(fits) < 10


def test_very_many_fits_are_explained():
    model = full(KNN(2), encode=True).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    with pytest.warns(UserWarning, match="60 rows need 60 fits"):
        model.predict_p(100 * 2.0 ** np.arange(60)[:, None])


@each("scale", [2.0**-600, 2.0**200])
def test_the_unit_of_a_column_changes_nothing(scale):
    X, y, X_test = table_for("classification")
    expected = answers(full(KNN(3), encode=True).fit(X, y), X_test)
    X, X_test = (table.assign(gappy=table["gappy"] * scale) for table in (X, X_test))
    np.testing.assert_array_equal(answers(full(KNN(3), encode=True).fit(X, y), X_test), expected)


def as_rows(table):
    return table.astype(object).to_numpy().tolist()


@each("convert", [pl.from_pandas, pa.table, pd.DataFrame.convert_dtypes, as_rows])
def test_any_kind_of_table(convert):
    X, y, X_test = (part.astype({"shop": str}) if np.ndim(part) == 2 else part for part in table_for("classification"))
    X, X_test = (table.drop(columns="empty").reset_index(drop=True) for table in (X, X_test))
    expected = answers(full(KNN(3), encode=True).fit(X, y), X_test)
    np.testing.assert_array_equal(answers(full(KNN(3), encode=True).fit(convert(X), y), convert(X_test)), expected)


@pytest.mark.slow
@each("estimator", [InductiveConformalClassifier, InductiveConformalRegressor])
def test_inductive_coverage_on_raw_tables(estimator):
    rng, task = np.random.default_rng(0), estimator._default_measure.task
    # One table's coverage has a standard deviation of 0.028.
    p = []
    for _ in range(4):
        X = raw_table(rng, 1200).sample(frac=1, random_state=0)
        y = outcomes(rng, X["count"], task)
        model = estimator(encode=True, random_state=0).fit(X[:800], y[:800])
        if task == "classification":
            p.extend(model.predict_p(X[800:])[np.arange(400), y[800:]])
        else:
            p.extend(model.predict_p(X[800:], y[800:]))
    assert 0.75 < np.mean(np.array(p) > 0.2) < 0.85


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(size="big", day=3), "'size' held numbers in fit.*'day' held dates"),
        (lambda X: X.assign(size=np.inf), r"infinity.*\['size'\]"),
        (lambda X: X.drop(columns="size"), "now missing:\n- size"),
    ],
)
def test_bad_rows_to_predict(change, message):
    X, y, X_test = table_for("classification")
    with pytest.raises(ValueError, match=message):
        full(KNN(3), encode=True).fit(X, y).predict(change(X_test))


def test_bad_training_tables():
    X, y, _ = table_for("classification")
    with pytest.raises(ValueError, match=r"\['size'\] of X mix numbers with text"):
        full(KNN(3), encode=True).fit(X.assign(size=["about 3", *X["size"][1:]]), y)
    with pytest.raises(ValueError, match=r"\['colour', 'shop', 'day'\] of X do not hold numbers.*encode=True"):
        full(KNN(3)).fit(X, y)
    with pytest.raises(ValueError, match="the limit is 500,000,000 cells"):
        full(KNN(3), encode=True).fit(np.arange(30_000).astype(str)[:, None], np.arange(30_000) % 2)
