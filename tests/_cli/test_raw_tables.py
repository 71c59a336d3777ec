"""The commands on a table as people have it: with an id, categories, dates and gaps."""

import gzip
import io
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp._cli import answers, main, terminal
from exactcp.measures import LSSVM, Auto, RidgeResidual

FEATURES = ["age", "region", "smoker", "start"]
CLASSIFY = ["predict", "train.csv", "new.csv", "--target", "risk", "--ignore", "cost"]
REGRESS = ["predict", "train.csv", "new.csv", "--target", "cost", "--ignore", "risk"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    rng, n = np.random.default_rng(0), 66
    frame = pd.DataFrame(
        {
            "policy": [f"P-{row}" for row in range(n)],
            "start": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n), "D"),
            "age": rng.integers(18, 70, n).astype(float),
            "smoker": rng.random(n) < 0.4,
            "region": rng.choice(["north", "south"], n),
        }
    )
    frame["cost"] = np.exp(frame["age"] / 30 + frame["smoker"] + rng.normal(0, 0.1, n))
    frame["risk"] = np.where(frame["cost"] > 6, "high", "low")
    frame.loc[[3, 62], "age"] = np.nan
    monkeypatch.chdir(tmp_path)
    written = frame.assign(smoker=np.where(frame["smoker"], "yes", "no"))
    written[:60].to_csv("train.csv", index=False, na_rep="?")
    written[60:].to_csv("new.csv", index=False, date_format="%d.%m.%Y")
    return frame[:60], frame[60:]


def run(arguments, capsys):
    assert main(arguments) == 0
    out, err = capsys.readouterr()
    return pd.read_csv(io.StringIO(out), float_precision="round_trip"), err


def test_such_a_table_gets_auto_and_a_summary(tables, capsys):
    train, new = tables
    output, err = run(CLASSIFY, capsys)
    classifier = FullConformalClassifier(Auto(), random_state=0).fit(train[FEATURES], train["risk"])
    np.testing.assert_array_equal(output[["p_high", "p_low"]], classifier.predict_p(new[FEATURES]))
    for said in "'age' (1 gap)", "yes/no: 'smoker'", "dates: 'start'", "'policy' (an id). The --use", "measure auto":
        assert said in err
    assert "hint" not in err


def test_groups_and_probabilities_are_the_classifiers(tables, capsys):
    train, new = tables
    output, _ = run([*CLASSIFY, "--measure", "lssvm", "--group", "region", "--probabilities"], capsys)
    classifier = FullConformalClassifier(LSSVM(), encode=True).fit(train[FEATURES], train["risk"], train["region"])
    X, groups = new[FEATURES], new["region"]
    np.testing.assert_array_equal(output[["p_high", "p_low"]], classifier.predict_p(X, groups=groups))
    np.testing.assert_allclose(output[["probability_high", "probability_low"]], classifier.predict_proba(X, groups))


@pytest.mark.slow
@pytest.mark.parametrize("quantiles", [["0.1,0.9"], ["0.1", "0.9"]])
def test_groups_quantiles_and_the_logarithm_are_the_regressors(tables, capsys, quantiles):
    train, new = tables
    new = new.assign(start=train["start"].iloc[7])
    new.to_csv("new.csv", index=False)
    options = ["--measure", "ridge_residual", "--log-target", "--group", "smoker", "--quantiles", *quantiles]
    output, _ = run([*REGRESS, *options], capsys)
    regressor = FullConformalRegressor(RidgeResidual(), encode=True, target_transform="log")
    regressor.fit(train[FEATURES], train["cost"], train["smoker"])
    X, groups = new[FEATURES], new["smoker"]
    np.testing.assert_allclose(output[["lower", "upper"]], regressor.predict_interval(X, 0.9, groups))
    np.testing.assert_allclose(output[["q_0.1", "q_0.9"]], regressor.predict_quantiles(X, [0.1, 0.9], groups))


def test_an_id_is_left_out_and_a_gap_in_one_new_row_changes_no_other(tables, capsys):
    table = tables[0][["cost", "risk"]].assign(id=np.arange(60) * 1000)
    table.to_csv("train.csv", index=False)
    table[:3].to_csv("new.csv", index=False)
    whole, err = run(CLASSIFY[:5], capsys)
    assert "left out: 'id' (an id)" in err and "measure auto" in err
    table[:3].assign(cost=[*table["cost"][:2], None]).to_csv("new.csv", index=False)
    pd.testing.assert_frame_equal(run(CLASSIFY[:5], capsys)[0][:2], whole[:2])


@pytest.mark.slow
def test_the_order_of_the_columns_and_a_stray_spelling_change_no_answer(capsys):
    clean, _ = run(REGRESS, capsys)
    table = pd.read_csv("train.csv", dtype=str)
    table.loc[:3, "region"] = table["region"].str.upper()
    table.iloc[:, ::-1].to_csv("train.csv", index=False)
    pd.testing.assert_frame_equal(run(REGRESS, capsys)[0], clean)


def test_an_empty_row_between_rows_keeps_its_place(capsys):
    arguments = [*REGRESS, "--measure", "ridge_residual", "--keep", "policy"]
    assert main(arguments) == 0
    answered = capsys.readouterr().out.splitlines()
    lines = Path("new.csv").read_text().splitlines()
    Path("new.csv").write_text("\n".join([lines[0], "", *lines[1:3], ",,,,,,", *lines[3:], "", ""]))
    assert main(arguments) == 0
    assert capsys.readouterr().out.splitlines() == [answered[0], ",,,", *answered[1:3], ",,,", *answered[3:]]


def test_standard_streams_and_compression_change_nothing(capsys, monkeypatch):
    options = [*CLASSIFY[3:], "--measure", "lssvm", "--keep", "policy"]
    assert main([*CLASSIFY[:3], *options]) == 0
    expected = capsys.readouterr().out
    Path("train.csv.gz").write_bytes(gzip.compress(Path("train.csv").read_bytes()))
    for output in "-", "out.csv.gz":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("new.csv").read_bytes())))
        assert main(["predict", "train.csv.gz", "-", *options, "-o", output]) == 0
    assert capsys.readouterr().out == gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == expected


def test_rows_are_written_before_later_ones_are_predicted(capsys, monkeypatch):
    written, blocks = [], FullConformalClassifier.predict_frame
    monkeypatch.setattr(answers, "_CELLS_PER_BATCH", 14)
    monkeypatch.setattr(
        FullConformalClassifier,
        "predict_frame",
        lambda *a, **k: written.append(capsys.readouterr().out) or blocks(*a, **k),
    )
    assert main([*CLASSIFY, "--measure", "lssvm"]) == 0
    lines = [text.count("\n") for text in written]
    assert lines[:2] == [0, 2] and max(lines) == 2


def test_progress_shows_only_once_the_work_is_long(capsys, monkeypatch):
    with terminal.progress("Short"):
        terminal.tell("a note")
    assert capsys.readouterr().err == "exactcp: a note\n"
    monkeypatch.setattr(terminal, "_LOG_SECONDS", 0.001)
    shown, deadline = "", time.monotonic() + 30
    with terminal.progress("Long", 10) as count:
        count(3)
        while "3/10" not in shown and time.monotonic() < deadline:
            time.sleep(0.01)
            shown += capsys.readouterr().err
    assert "Long" in shown and "3/10" in shown


@pytest.mark.slow
@pytest.mark.parametrize("target", [[], ["--target", "y"]])
def test_drift_has_an_exit_status_of_its_own(target, capsys):
    rng, n = np.random.default_rng(0), 160
    x = rng.normal(size=n)
    days = pd.date_range("2024-01-01", periods=n)
    table = pd.DataFrame({"id": range(n), "day": days, "x": x, "y": x + rng.normal(0, 0.1, n)})
    table.to_csv("calm.csv", index=False)
    table.loc[100:, "y"] += rng.normal(0, 20, 60)
    table.to_csv("changed.csv", index=False)

    assert main(["drift", "calm.csv", *target]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("No drift") and "'day' (a date or time), 'id' (an id)" in err
    assert main(["drift", "changed.csv", *target]) == 3
    assert 102 <= int(capsys.readouterr().out.partition("at row ")[2].partition(",")[0]) < 140
    assert main(["drift", "absent.csv", *target]) == 1
