"""`exactcp predict --explain`, and what the command says of unusual rows without it."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import write
from exactcp import ConformalForecaster, FullConformalRegressor, load, save
from exactcp._cli import main
from exactcp._cli.model import TableModel

pytestmark = pytest.mark.slow
EXPLANATIONS = ["unusual", "similar", "drivers", "wide_because"]


def houses(n, seed=0):
    """The price follows the size alone, so a house's most similar example is the one of its own size."""
    rng = np.random.default_rng(seed)
    size = rng.permutation(n) * 100 / n + 50.125 + seed / 100
    return pd.DataFrame({"size": size, "price": (2 * size + rng.normal(0, 3, n)).round(1)})


def firsts(answers):
    return [names.split(", ")[0] for names in answers["similar"]]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main(shlex.split(command)) == status
        out, err = capsys.readouterr()
        return out and pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False), err

    return run


def test_the_explanations_are_pythons_with_row_numbers_for_positions(run):
    train, new = (houses(n, seed).assign(age=np.arange(n) % 7 * 1.5) for n, seed in [(150, 0), (20, 1)])
    new.loc[3, "size"] = 900
    write(train=train, new=new)
    answers, _ = run("predict train.csv new.csv --target price --explain")
    model = FullConformalRegressor(random_state=0).fit(train[["age", "size"]], train.price)
    expected = model.predict_frame(new, explain=True)
    assert list(answers) == ["prediction", "lower", "upper", *EXPLANATIONS]
    assert answers.unusual.eq("true").tolist() == expected.unusual.tolist() and expected.unusual[3]
    assert answers.drivers.tolist() == expected.drivers.tolist()
    assert answers.wide_because.tolist() == expected.wide_because.tolist()
    assert firsts(answers) == [str(int(position) + 2) for position in firsts(expected)]


@pytest.mark.parametrize("options", ["--shift", "--group side --above 200", "--quantiles 0.5 --copies drop"])
def test_similar_counts_rows_as_a_spreadsheet_does_and_changes_no_answer(run, options):
    train = houses(60).assign(side=["left", "right"] * 30)
    train.loc[10, "price"] = np.nan
    train.iloc[21] = train.iloc[20]
    lines = train.to_csv(index=False).splitlines()
    lines = ["Sales of the year", "", *lines[:30], "", ",,", *lines[30:]]
    Path("train.csv").write_text("\n".join(lines))
    new = train.iloc[[0, 15, 25, 40, 59] * 2]
    write(new=new)
    command = f"predict train.csv new.csv --target price --drop-unlabelled --ignore side {options}"
    answers, said = run(f"{command} --explain")
    assert firsts(answers) == ["4", "19", "29", "46", "65"] * 2
    assert "by their row numbers in train.csv" in said
    assert answers.iloc[:, :-4].equals(run(command)[0])


def test_similar_shows_the_first_kept_column_that_the_training_table_has(run):
    train = houses(60).assign(code=[f"{row:03}" for row in range(60)], other="x")
    train.loc[[8, 9], "code"] = "", "Smith, J"
    train.loc[2, "price"] = np.nan
    write(train=train, new=train.iloc[7:10].assign(note="n"))
    learning = "--target price --drop-unlabelled --keep note --keep CODE --keep other"
    answers, said = run(f"predict train.csv new.csv {learning} --explain")
    starts = ["007, ", "row 10, ", '"Smith, J", ']
    assert all(map(str.startswith, answers.similar, starts))
    assert "by their 'code' in train.csv" in said

    run(f"fit train.csv {learning} -o model")
    answers, said = run("predict model new.csv --explain")
    assert firsts(answers) == ["9", "10", "11"] and "holds no kept values" in said
    assert b"Smith" not in Path("model").read_bytes()


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "x\t=", "x;="])
def test_names_and_kept_values_stay_text_in_a_spreadsheet(capsys, start):
    train = houses(60).rename(columns={"size": f"{start}A1"}).assign(code=[f"{start}B{row}" for row in range(60)])
    write(train=train, new=train.nlargest(3, "price"))
    assert main(shlex.split("predict train.csv new.csv --target price --keep code --explain")) == 0
    out = capsys.readouterr().out
    guarded = start.replace("=", "'=") if start.startswith("x") else f"'{start}"
    for row in csv.DictReader(io.StringIO(out)):
        assert row["similar"].startswith(f"{guarded}B") and row["drivers"] == f"{guarded}A1 (+)"


def test_a_row_number_says_which_update_added_it(run):
    tables = {"train": houses(60), "one": houses(10, 1), "two": houses(10, 2), "python": houses(5, 3)}
    write(**tables, new=pd.concat(table.iloc[[4]] for table in tables.values()))
    run("fit train.csv --target price -o model")
    assert "its update 1" in run("update model one.csv")[1]
    model = load("model").forget([0, 61])
    save(model.partial_fit(tables["python"], tables["python"].price), "model")
    assert "its update 2" in run("update model two.csv")[1]
    answers, said = run("predict model new.csv --explain")
    assert firsts(answers) == ["6", "6 of update 1", "6 of update 2", "example 73"]
    assert "second update" in said and "came from Python" in said


def test_a_stream_names_the_rows_that_it_has_put_in_order(run):
    def log(n, seed, first_day):
        table, days = houses(n, seed), first_day + np.random.default_rng(5).permutation(n)
        return table.assign(price=np.where(table.price > 200, "dear", "cheap"), day=days, code=table.index + 700)

    train, more = log(40, 0, 0), log(8, 1, 100)
    write(train=train, more=more, new=train.iloc[[3, 17]], both=pd.concat([train.iloc[[3]], more.iloc[[5]]]))
    learning = "--target price --time day --ignore day --keep code"
    answers, _ = run(f"predict train.csv new.csv {learning} --explain")
    assert firsts(answers) == ["703", "717"] and list(answers)[-3:] == EXPLANATIONS[:3]
    run(f"fit train.csv {learning} -o model")
    run("update model more.csv")
    assert firsts(run("predict model both.csv --explain")[0]) == ["5", "7 of update 1"]


@pytest.mark.parametrize("ids", [[3, 77], [77, 78]])
def test_rows_of_known_and_of_new_ids_are_explained(run, ids):
    train = houses(120).assign(patient_id=np.arange(120) // 4)
    write(train=train, new=train.iloc[[13, 50]].assign(patient_id=ids))
    answers, said = run("predict train.csv new.csv --target price --ignore patient_id --explain")
    assert firsts(answers) == ["15", "52"]
    assert "the values of 'patient_id' are too few" in said


def test_the_command_counts_unusual_rows_unasked(run):
    train, new = (houses(n, seed).assign(age=np.arange(n) % 7 * 1.5) for n, seed in [(150, 0), (30, 1)])
    write(train=train, usual=train.head(30), few=train.head(50))
    new.loc[[1, 2, 20], "size"], new.loc[5, "age"] = 900, -50
    write(new=new)
    _, said = run("predict train.csv new.csv --target price")
    assert said.count("unusual") == 1
    assert "4 of 30 row(s) are unusual, in 'size' (3), 'age' (1). Up to 1%" in said and "--explain" in said
    for tables in ("train.csv usual.csv", "few.csv new.csv", "train.csv new.csv --measure ridge_residual"):
        assert "unusual" not in run(f"predict {tables} --target price")[1]
    answers, said = run("predict few.csv new.csv --target price --explain")
    assert "too few to tell which rows are unusual" in said and answers.unusual.eq("false").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--measure forest", "--explain needs the default measure, auto, and this one is forest."),
        ("--keep drivers", "--keep drivers: the output has a column of that name."),
    ],
)
def test_what_cannot_be_explained_is_refused_before_any_fit(run, monkeypatch, options, message):
    monkeypatch.delattr(TableModel, "fit_for_known_ids")
    write(train=houses(60), new=houses(5).assign(drivers=1))
    out, said = run(f"predict train.csv new.csv --target price --explain {options}", status=1)
    assert message in said and not out


def test_forecasts_are_explained_beside_the_other_rows(run):
    table = houses(150).assign(day=pd.date_range("2024-01-01", periods=150)).sample(frac=1, random_state=0)
    later = table.head(2).assign(day=pd.Timestamp("2024-06-01"), size=[table["size"].iloc[0], 900])
    write(train=table, new=pd.concat([later, table.iloc[[7]]]))
    answers, said = run("predict train.csv new.csv --target price --explain")
    assert answers.unusual.tolist() == ["false", "true", "false"]
    forecaster = ConformalForecaster(random_state=0).fit(table[["day", "size"]], table.price)
    positions = firsts(forecaster.predict_frame(later, explain=True))
    assert firsts(answers) == [*(str(int(position) + 2) for position in positions), "9"]
    assert "1 of 3 row(s) are unusual, in 'size' (1)" in said
    run("fit train.csv --target price -o model")
    assert run("predict model new.csv --explain")[0].equals(answers)

    answers, said = run("forecast train.csv --target price --horizon 2 --explain --report page.html")
    assert list(answers) == ["day", "prediction", "lower", "upper", *EXPLANATIONS]
    assert "by their row numbers in train.csv" in said
