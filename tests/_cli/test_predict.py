import csv
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp._cli import main
from exactcp.measures import KNN, MEASURES, RidgeResidual

LABELS = ["007", "=1+1", "<b>", "NB", "a|é"]
FEATURES = ["width", "mass"]
CLASSIFY = ["predict", "train.csv", "new.csv", "--target", "kind", "--ignore", "price"]
REGRESS = ["predict", "train.csv", "new.csv", "--target", "price", "--ignore", "kind"]
COMMAND = [sys.executable, "-c", "import sys; from exactcp._cli import main; sys.exit(main())"]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """Write train.csv and new.csv into the working directory; each label has a cluster of its own."""
    rng = np.random.default_rng(0)
    cluster = np.arange(70) % len(LABELS)
    frame = pd.DataFrame(rng.normal(10 * cluster[:, None], 1, (70, 2)), columns=FEATURES)
    frame = frame.assign(kind=np.array(LABELS)[cluster], price=frame["width"] + rng.normal(size=70))
    monkeypatch.chdir(tmp_path)
    train, new = frame[:60], frame[60:]
    train.to_csv("train.csv", index=False)
    new[FEATURES[::-1]].assign(id=[f"@{row}" for row in range(10)]).to_csv("new.csv", index=False)
    return train, new


def columns_of(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def numbers(columns, names):
    return np.array([columns[name] for name in names], dtype=float).T


def test_classification_gives_the_estimators_results_and_labels_stay_text(tables, capsys):
    train, new = tables
    assert (
        main(
            [*CLASSIFY, "--measure", "knn", "--raw", "--param", "k=3", "--level", "0.95", "--non-empty", "--keep", "id"]
        )
        == 0
    )
    out, err = capsys.readouterr()
    columns = columns_of(out)
    classifier = FullConformalClassifier(KNN(k=3)).fit(train[FEATURES], train["kind"])
    p = classifier.predict_p(new[FEATURES])
    np.testing.assert_array_equal(numbers(columns, [f"p_{label}" for label in classifier.classes_]), p)
    np.testing.assert_array_equal(numbers(columns, ["credibility"])[:, 0], p.max(axis=1))
    assert columns["prediction"] == ["007", "'=1+1", "<b>", "NB", "a|é"] * 2
    assert columns["set"] == ["{007}", "{=1+1}", "{<b>}", "{NB}", '{"a|é"}'] * 2
    assert columns["id"][0] == "'@0"
    assert "numbers: 'mass', 'width'" in err and "measure knn" in err


def test_regression_gives_the_estimators_intervals(tables):
    train, new = tables
    assert main([*REGRESS, "--measure", "ridge_residual", "--level", "0.8", "-o", "out.csv"]) == 0
    columns = columns_of(Path("out.csv").read_text("utf-8"))
    regressor = FullConformalRegressor(RidgeResidual(), encode=True).fit(train[FEATURES], train["price"])
    expected = np.column_stack([regressor.predict(new[FEATURES]), regressor.predict_interval(new[FEATURES], 0.8)])
    np.testing.assert_allclose(numbers(columns, ["prediction", "lower", "upper"]), expected, rtol=1e-10)


def test_too_few_rows_for_the_level_give_the_whole_line_and_one_warning(capsys):
    assert main([*REGRESS, "--level", "0.999"]) == 0
    out, err = capsys.readouterr()
    assert numbers(columns_of(out), ["lower", "upper"]).tolist() == [[-np.inf, np.inf]] * 10
    assert err.count("exactcp: warning:") == 1 and "999" in err.partition("warning:")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (CLASSIFY[:-2], "new.csv has no column 'price'"),
        ([*CLASSIFY, "--log-target"], "row 3, column 'kind': '=1+1' is not a number"),
        ([*REGRESS, "--log-target"], "--log-target needs positive ones"),
        ([*CLASSIFY, "--measure", "svm"], "Choose from knn"),
        ([*CLASSIFY, "--measure", "kde", "--task", "regression"], "kde is for classification"),
        ([*CLASSIFY, "--param", "bandwidth=1"], "no setting 'bandwidth'"),
        ([*CLASSIFY, "--measure", "knn", "--param", "k=0"], "k must"),
        ([*CLASSIFY, "--measure", "knn", "--param", "k=many"], "k must"),
        ([*CLASSIFY, "--probabilities", "--measure", "knn"], "needs a measure that predicts a class"),
        ([*CLASSIFY, "--probabilities", "--quantiles", "0.5"], "is for classification"),
        ([*CLASSIFY, "--group", "kind"], "--mondrian option"),
        (["predict", "-", "-", "--target", "kind"], "Only one"),
        ([*REGRESS, "--mondrian"], "for classification"),
        ([*CLASSIFY, "-o", "new.csv"], "is an input"),
        *[([*CLASSIFY, "-o", f"out.{suffix}"], "The output is CSV") for suffix in ("xlsx", "xlsm", "pq", "ods")],
        ([*CLASSIFY, "--raw"], "--raw"),
        ([*CLASSIFY, "-o", "absent/out.csv"], "Cannot write absent/out.csv"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(arguments, message, capsys):
    Path("out.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main([arguments[0], "-o", "out.csv", *arguments[1:]]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1) and message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("wrong", [["--level", "90"], ["--level", "nan"], ["--param", "5"], ["--levle", "0.9"]])
def test_a_wrong_option_is_a_usage_error(wrong, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*CLASSIFY, *wrong])
    assert wrong[0] in capsys.readouterr().err


@pytest.mark.slow
def test_a_closed_pipe_ends_the_command_quietly():
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = subprocess.run([*COMMAND, *CLASSIFY], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert result.returncode == 141 and b"rror" not in result.stderr


def test_help_names_every_measure_without_loading_the_numerical_libraries():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [name for name in MEASURES if name not in result.stdout] == []
    assert "numpy" not in result.stderr


@pytest.mark.slow
def test_a_terminated_command_leaves_no_file():
    before = set(Path().iterdir())
    stop = "import os; from exactcp import FullConformalClassifier as kind; "
    stop += "kind.predict_frame = lambda *_, **__: os.kill(os.getpid(), 15); "
    arguments = [*CLASSIFY, "--measure", "knn", "-o", "out.csv"]
    assert subprocess.run([*COMMAND[:2], stop + COMMAND[2], *arguments]).returncode == 128 + signal.SIGTERM
    assert set(Path().iterdir()) == before


@pytest.mark.slow
def test_it_says_why_a_mean_lies_outside_its_interval_and_warns_of_a_new_gap(capsys):
    rng = np.random.default_rng(0)
    costs = np.where(rng.random(400) < 0.03, rng.lognormal(6, size=400), 0)
    pd.DataFrame({"age": rng.uniform(20, 80, 400), "cost": costs}).to_csv("costs.csv", index=False)
    Path("ages.csv").write_text("name,age\na,30\nb,50\nc,70\nd,\n")
    assert main(["predict", "costs.csv", "ages.csv", "--target", "cost", "--task", "regression"]) == 0
    said = capsys.readouterr().err
    assert "A prediction is a mean" in said and "--quantiles 0.5" in said
    assert said.count("'age' has gaps") == 1
