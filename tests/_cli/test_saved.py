"""`exactcp fit` and `update`, and the other commands on the file that they write."""

import io
import subprocess
import sys
import threading
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from command import write
from exactcp import AdaptiveConformal, FullConformalRegressor, load, save
from exactcp._files import locked, written_whole
from exactcp._frames.ids import hashed_ids

RIDGE = "--measure ridge_residual"


def sales(n, seed=0):
    rng = np.random.default_rng(seed)
    size, town = rng.normal(50, 10, n).round(1), rng.choice(["Ely", "Ayr"], n)
    price = (2 * size + 20 * (town == "Ely") + rng.normal(0, 3, n)).round(1)
    return pd.DataFrame({"town": town, "size": size, "price": price, "kind": np.where(price > 110, "dear", "cheap")})


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(train=sales(120), more=sales(30, 1), new=sales(40, 2), both=pd.concat([sales(120), sales(30, 1)]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learning", "asking"),
    [
        ("--target price --ignore kind", "--quantiles 0.2 --above 110"),
        ("--target kind --keep price --level 0.8 --mondrian", "--probabilities --select DEAR"),
        (f"--target price {RIDGE} --param rho=3 --group town --log1p-target --target-range -1,300", "--level 0.7"),
        ("--target kind --measure knn --raw --ignore town", "--non-empty"),
    ],
)
def test_a_saved_model_answers_as_its_tables_do(run, learning, asking):
    run(f"fit train.csv {learning} -o model")
    assert run(f"predict model new.csv {asking}").out == run(f"predict train.csv new.csv {learning} {asking}").out
    written = pd.read_csv(io.StringIO(run("predict model more.csv").out))
    more = sales(30, 1)
    if "set" in written:
        n_covered = sum(label in text for label, text in zip(more.kind, written.set, strict=True))
    else:
        n_covered = more.price.between(written.lower, written.upper).sum()
    said = run("update model more.csv").err
    assert f"covered {n_covered} of 30 added" in said and "now has 150" in said
    run(f"predict model new.csv {learning} {asking} -o updated.csv")
    run(f"predict both.csv new.csv {learning} {asking} -o direct.csv")
    pd.testing.assert_frame_equal(pd.read_csv("updated.csv"), pd.read_csv("direct.csv"))


@pytest.mark.slow
def test_a_later_file_is_read_as_the_first_was(run):
    rows = [f"{day}/01/2020;0{day % 3};{day},5;{2 * day + day % 3} €" for day in range(1, 29)]
    for name, lines in {"train": rows, "new": ["02/01/2020;1;-999;"], "more": ["03/01/2020;2;1,000;9 $"]}.items():
        Path(f"{name}.csv").write_text("\n".join(["día;code;size;price", *lines]), "cp1252")
    reading = f"--target price --encoding cp1252 --gap -999 --category code {RIDGE}"
    run(f"fit train.csv {reading} -o model")
    assert run("predict model new.csv").out == run(f"predict train.csv new.csv {reading}").out
    assert "'9 $' is not a number" in run("update model more.csv", 1).err


def test_an_update_brings_new_labels_and_categories(run):
    run("fit train.csv --target kind --measure knn -o model")
    write(more=sales(30).assign(town="Rye", kind="odd"), new=sales(2).assign(town="RYE"))
    assert ["already" in run("update model more.csv").err for _ in range(2)] == [False, True]
    out, err = run("predict model new.csv")
    assert "p_odd" in out and "read 'RYE' (as 'Rye')" in err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "later"),
    [(["0", "1"], ["False", "True"]), (["False", "True"], ["FALSE", "TRUE"]), (["no", "yes"], ["0.0", "1.0"])],
)
def test_an_update_may_write_yes_and_no_in_another_way(run, first, later):
    def labelled(table, labels):
        return table.assign(kind=np.where(table.kind == "dear", labels[1], labels[0]))

    write(train=labelled(sales(120), first), more=labelled(sales(30, 1), later))
    write(both=labelled(pd.concat([sales(120), sales(30, 1)]), first), odd=sales(3).assign(kind="maybe"))
    run("fit train.csv --target kind --measure knn -o model")
    assert "new label" not in run("update model more.csv").err
    assert run("predict model new.csv").out == run("predict both.csv new.csv --target kind --measure knn").out
    assert "brings the new label(s) 'maybe'" in run("update model odd.csv").err


def test_strays_are_gaps_in_a_saved_models_later_tables_too(run):
    write(train=sales(120).astype({"size": object}).replace({"size": {sales(120)["size"][0]: "40 - 60"}}))
    write(new=sales(2).assign(size=["1 - 2", "50"]), gaps=sales(2).assign(size=[None, 50]))
    assert "--number option" in run(f"fit train.csv --target price {RIDGE} -o model", 1).err
    run(f"fit train.csv --target price {RIDGE} --number size -o model")
    assert run("predict model new.csv").out == run("predict model gaps.csv").out


def test_python_opens_the_file_and_keeps_how_it_was_read(run):
    run(f"fit train.csv --target price --ignore kind {RIDGE} -o model")
    run("predict model new.csv -o out.csv")
    model = load("model")
    assert isinstance(model, FullConformalRegressor)
    np.testing.assert_allclose(model.predict_interval(sales(40, 2)), pd.read_csv("out.csv")[["lower", "upper"]])
    save(model.partial_fit(more := sales(30, 1), more.price), "model")
    assert "has learnt 150 rows" in run("predict model new.csv").err
    save(model.forget(0), "model")
    assert "has learnt 149 rows" in run("predict model new.csv").err
    save(model.fit(more[["size"]], more.price), "model")
    assert "only Python can use it" in run("predict model new.csv", 1).err


@pytest.mark.slow
def test_forgetting_in_python_leaves_nothing_of_a_row_and_the_command_goes_on(run):
    table = sales(90).drop(columns="kind").assign(client=[f"k{row // 3}" for row in range(90)], site=["a", "b"] * 45)
    table.loc[:2, ["town", "site", "client"]] = "Atlantis", "Lemuria", "Nemo"
    write(train=table, rest=table[3:], new=table.drop(columns="price")[10::8].assign(size=50.5))
    for options in "--group site", "--ignore client":
        run(f"fit train.csv --target price {RIDGE} {options} -o model")
        run(f"fit rest.csv --target price {RIDGE} {options} -o rest")
        assert b"Atlantis" in Path("model").read_bytes()
        save(load("model").forget([0, 1, 2]), "model")
        content = Path("model").read_bytes().lower()
        assert not any(word in content for word in (b"atlantis", b"lemuria", b"nemo"))
        assert hashed_ids(pd.Series(["Nemo"])).tobytes() not in Path("model").read_bytes()
        for name in "model", "rest":
            run(f"predict {name} new.csv -o of_{name}.csv")
        pd.testing.assert_frame_equal(pd.read_csv("of_model.csv"), pd.read_csv("of_rest.csv"))
        ours, theirs = (load(name)._state.source.schema for name in ("model", "rest"))
        assert [each.spellings for each in ours.columns] == [each.spellings for each in theirs.columns]
        assert ours.group == theirs.group


def test_the_record_of_the_table_is_a_member_of_the_file_and_the_rows_stand_once(run):
    table = sales(120).drop(columns="kind").assign(client=np.arange(120) // 3)
    write(train=table)
    run(f"fit train.csv --target price {RIDGE} -o model")
    with ZipFile("model") as archive:
        (record,) = (name for name in archive.namelist() if name.endswith(".json") and name != "model.json")
        assert b"client" in archive.read(record)
    assert Path("model").read_bytes().count(table.price.to_numpy(float).tobytes()) == 1


@pytest.mark.slow
def test_known_and_new_ids_keep_their_models(run):
    def visits(n, first, seed):
        return sales(n, seed).assign(client=first + np.arange(n) // 3).drop(columns="kind")

    write(train=visits(120, 0, 0), more=visits(30, 35, 1), new=visits(120, 30, 2)[::3])
    run(f"fit train.csv --target price {RIDGE} -o model")
    direct = run(f"predict train.csv new.csv --target price {RIDGE} --above 100").out
    assert run("predict model new.csv --above 100").out == direct
    run("update model more.csv")
    assert "share 45 values of 'client'. 15 new row(s) have a known one" in run("predict model new.csv").err
    assert len(set(load("model")._state.source.ids)) == 45
    assert "25 row(s) are passed over" in run("drift model new.csv").err
    write(new=visits(9, 99, 3), more=sales(5))
    assert "Keep one row for each" in run("predict model new.csv --above 100", 1).err
    assert "no column 'client'" in run("update model more.csv", 1).err


@pytest.mark.slow
def test_a_model_of_classes_in_time_goes_on_with_its_stream(run):
    table = sales(140).assign(day=pd.date_range("2020-01-13", periods=140).strftime("%d/%m/%Y"))
    table.loc[110:, "kind"] = table.kind.map({"dear": "cheap", "cheap": "dear"})
    write(train=table[:110], more=table[110:120][::-1], new=table[120:])
    learning = "--target kind --ignore price --ignore day --time day --measure knn"
    run(f"fit train.csv {learning} -o model")
    run("predict model new.csv -o saved.csv")
    run(f"predict train.csv new.csv {learning} -o direct.csv")
    pd.testing.assert_frame_equal(pd.read_csv("saved.csv"), pd.read_csv("direct.csv"), rtol=1e-12)
    stream = load("model")
    run("update model more.csv")
    assert isinstance(stream, AdaptiveConformal) and stream.level_ < load("model").level_
    stream.predict_set(table[110:120])
    assert load("model").level_ == stream.update(table[110:120], table.kind[110:120]).level_
    assert "row 3 is from before the model's latest row" in run("update model more.csv", 1).err
    assert "--level was settled" in run("predict model new.csv --level 0.5", 1).err
    assert "takes no --time" in run("predict model new.csv --select dear", 1).err


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--group town"])
def test_drift_and_shift_from_a_saved_model(run, options):
    run(f"fit train.csv --target price --ignore kind {RIDGE} {options} -o model")
    before, new = Path("model").read_bytes(), sales(60, 3)
    for table, status in [(new, 0), (new.assign(price=new.price + 30), 3), (new.assign(size=new["size"] + 60), 3)]:
        write(new=table, features=table.drop(columns="price"))
        run("drift model --cores 1 new.csv", status)
        assert "features alone" in run("drift model features.csv", 3 * (table["size"].mean() > 60)).err
    write(features=new.assign(price=None))
    assert "features alone" in run("drift model features.csv").err
    assert "clearly differ from the training rows in 'size'" in run("predict model new.csv").err
    assert Path("model").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("update model high.csv", 1, "high.csv, row 2: the target is 999, but --target-range is from 0 to 500"),
        ("update model features.csv", 1, "no column 'price'"),
        ("update missing.exactcp more.csv", 1, "No such file"),
        ("update more.csv model", 1, "no name for a model's file"),
        ("fit high.csv --target price --target-range 0,500 -o model", 1, "the target is 999"),
        ("fit train.csv --target price -o train.csv", 1, "no name for a model's file"),
        ("fit train.csv --target price --target-range 5,1 -o other", 2, "a lower and a higher number"),
        ("predict model new.csv -o model", 1, "is an input"),
        ("predict model new.csv --measure auto", 1, "--measure was settled"),
        ("predict model new.csv --ignore town", 1, "--ignore was settled"),
        ("predict model new.csv --shift", 1, "needs the training table"),
        ("predict model new.csv --select dear", 1, "--select is for classification"),
        ("predict model new.csv --false-discovery-rate 0.2", 1, "needs --above"),
        ("predict cut.exactcp new.csv", 1, "is damaged"),
        ("predict cut new.csv", 1, "is damaged"),
        ("predict empty new.csv", 1, "is damaged"),
        ("predict modle new.csv", 1, "No such file or directory: 'modle'"),
        ("drift cut new.csv", 1, "is damaged"),
        ("drift modle new.csv", 1, "No such file"),
        ("predict model new.csv --copies drop", 1, "--copies was settled"),
        ("predict train.csv new.csv", 2, "--target"),
        ("predict train.csv new.csv --target kind --select rich", 1, "the labels are 'cheap', 'dear'"),
        ("drift model", 2, "and then a table"),
        ("drift train.csv new.csv", 2, "give one table"),
    ],
)
def test_a_refusal_says_why_and_changes_no_file(run, command, status, message):
    run(f"fit train.csv --target price --target-range 0,500 {RIDGE} -o model")
    write(high=sales(5).assign(price=999), features=sales(5).drop(columns="price"))
    for name, length in {"cut.exactcp": 999, "cut": 999, "empty": 0}.items():
        Path(name).write_bytes(Path("model").read_bytes()[:length])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, status).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.slow
def test_the_command_selects_what_python_does(run):
    run("fit train.csv --target price --ignore kind -o model")
    run("predict model new.csv --below 1.1e2 --false-discovery-rate 0.2 -o out.csv")
    chosen = load("model").select(sales(40, 2), below=110, false_discovery_rate=0.2)
    assert 0 < chosen.sum() < 40 and np.array_equal(pd.read_csv("out.csv").selected, chosen)


@pytest.mark.slow
def test_a_killed_update_leaves_the_file_and_two_at_once_lose_no_rows(run):
    run(f"fit train.csv --target price {RIDGE} -o model")
    before = Path("model").read_bytes()
    dying = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); "
    command = "from exactcp._cli import main; raise SystemExit(main(['update', 'model', 'more.csv']))"
    assert subprocess.run([sys.executable, "-c", dying + command], check=False).returncode == -9
    assert Path("model").read_bytes() == before
    updates = [subprocess.Popen([sys.executable, "-c", command]) for _ in range(2)]
    assert [update.wait() for update in updates] == [0, 0] and load("model").n_examples_ == 180


def test_the_lock_follows_a_file_that_is_replaced():
    def count():
        for _ in range(20):
            with locked(path), written_whole(path) as file:
                file.write(path.read_bytes() + b".")

    (path := Path("count")).touch()
    threads = [threading.Thread(target=count) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert len(path.read_bytes()) == 80


@pytest.mark.slow
def test_evaluate_keeps_to_the_range_and_suggests_it(run):
    said = run(f"evaluate train.csv --target price {RIDGE} --target-range -5, --log1p-target --report page.html").out
    assert "--target-range=-5.0, --log1p-target" in " ".join(said.split())
    assert "logarithm of one plus the target" in Path("page.html").read_text("utf-8")
