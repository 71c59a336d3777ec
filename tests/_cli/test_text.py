"""Columns of text in the commands."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import write
from exactcp import FullConformalRegressor

pytestmark = pytest.mark.slow
WORDS = ["amber", "brisk", "cedar", "dusty", "eager", "fancy", "grand", "hazel", "ivory", "jolly", "kindly", "lunar"]


def goods(n, seed=0):
    """A product costs 50 more if its name has the word gold."""
    rng = np.random.default_rng(seed)
    is_gold, size = rng.random(n) < 0.5, rng.normal(50, 5, n).round(1)
    names = [" ".join([*rng.choice(WORDS, 3), "gold" if gold else "tin"]) for gold in is_gold]
    return pd.DataFrame({"product": names, "size": size, "price": (size + 50 * is_gold + rng.normal(size=n)).round(1)})


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(train=goods(100), more=goods(20, 1), new=goods(30, 2), both=pd.concat([goods(100), goods(20, 1)]))


def test_the_command_uses_the_words_as_python_does(run):
    out, said = run("predict train.csv new.csv --target price --explain")
    answers, train = pd.read_csv(io.StringIO(out)), goods(100)
    expected = FullConformalRegressor(random_state=0).fit(train[["product", "size"]], train.price)
    expected = expected.predict_frame(goods(30, 2))
    np.testing.assert_allclose(answers[list(expected)], expected)
    assert (answers.upper - answers.lower).mean() < 20
    assert answers.drivers.str.startswith("product").all()
    assert "text: 'product'" in said and "warning" not in said and "differ" not in said


def test_a_saved_model_remembers_its_text_and_holds_none_of_it(run):
    write(train=goods(25), both=pd.concat([goods(25), goods(20, 1)]))
    assert "text:" not in run("fit train.csv --target price -o model").err
    assert "text: 'product'" in run("fit train.csv --target price --text product -o model").err
    run("update model more.csv")
    assert run("predict model new.csv").out == run("predict both.csv new.csv --target price --text product").out
    assert b"gold" not in Path("model").read_bytes()
    assert "--text was settled" in run("predict model new.csv --text size", status=1).err


def test_what_takes_no_words_leaves_the_text_out(run):
    for command in ("predict train.csv new.csv --measure forest", "drift train.csv"):
        out, said = run(f"{command} --target price --text product")
        assert "left out: 'product' (free text)" in said
        assert out == run(f"{command} --target price --ignore product").out
    assert "under the weights" in run("predict train.csv new.csv --target price --shift").err
    write(words=goods(100).drop(columns="size"))
    assert "--shift does not use words" in run("predict words.csv new.csv --target price --shift", status=1).err


def test_new_texts_are_no_drift(run):
    write(unlabelled=goods(60, 3).drop(columns="price"))
    run("fit train.csv --target price -o model")
    assert "No drift" in run("drift model unlabelled.csv").out
    assert "No drift" in run("drift model more.csv").out


def test_in_a_comparison_each_measure_gets_what_it_would_get_alone(run):
    def figures(out, measure):
        return [line.split() for line in out.splitlines() if line.startswith(measure)]

    command = "evaluate train.csv --target price --text product --max-rows 20 --measure knn_residual"
    out = run(f"{command} --measure auto").out
    assert figures(out, "knn_residual") == figures(run(command).out, "knn_residual") != []
    assert "leans most on 'product'" in out and "--measure auto_residual --text product" in out


def test_forecasts_use_no_words_but_a_text_can_name_their_series(run):
    days = pd.date_range("2024-01-01", periods=52).repeat(2)
    table = goods(104).assign(day=days, shop=["old mill", "high street"] * 52)
    write(train=table[:100], new=table[100:])
    learning = "--target price --time day --text shop"
    out, said = run(f"predict train.csv new.csv {learning}")
    assert "2 series by 'shop'" in said
    assert out == run(f"predict train.csv new.csv {learning} --ignore product").out
    run(f"fit train.csv {learning} -o model")
    assert out == run("predict model new.csv").out
    assert b"gold" not in Path("model").read_bytes()
