"""The commands on tables with repeats, time and shift."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from command import people, run


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predicted(capsys, train, new, options):
    train.to_csv("train.csv", index=False)
    new.drop(columns="y").to_csv("new.csv", index=False)
    _, said = run(capsys, f"predict train.csv new.csv --target y -o out.csv {options}")
    out = pd.read_csv("out.csv")
    return (out.lower <= new.y.to_numpy()) & (new.y.to_numpy() <= out.upper), out.upper - out.lower, said


NEAREST = "--measure knn_residual --param k=2"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"), [("PatientID", ""), ("id", "--keep id"), ("id", "--ignore id"), ("cow", "--cluster cow")]
)
def test_known_and_new_ids_each_get_the_level(capsys, name, options):
    table = people(name)
    is_learnt = (table[name] < 200) & (table.index % 6 > 0)
    new = table[~is_learnt].sample(frac=1, random_state=0).astype({name: float})
    covered, widths, said = predicted(capsys, table[is_learnt], new, f"{NEAREST} {options}")
    is_known = new[name].to_numpy() < 200
    assert "200 new row(s) have a known one, and 1,200 are answered as rows of new clusters" in said
    assert min(covered[is_known].mean(), covered[~is_known].mean()) > 0.82
    assert widths[~is_known].median() > 4 * widths[is_known].median()


def test_a_new_table_without_the_id_is_of_new_clusters(capsys):
    table = people("id")
    covered, _, said = predicted(capsys, table[:1200], table[1200:].drop(columns="id"), NEAREST)
    assert "lacks that column" in said and covered.mean() > 0.82


def months(growth, n=400):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=n), rng.normal(size=n) * np.geomspace(1, growth, n)
    return pd.DataFrame({"month": pd.date_range("1980-01-01", periods=n, freq="MS"), "x": x, "y": x + noise})


@pytest.mark.slow
def test_predict_over_time_follows_the_latest_rows(capsys):
    table = months(30, 640)
    train, options = table[:600].sample(frac=1, random_state=0), "--measure ridge_residual"
    plain, _, _ = predicted(capsys, train, table[600:], f"{options} --ignore month")
    covered, _, said = predicted(capsys, train, table[600:], options)
    assert "They are forecast" in said and plain.mean() < 0.75 < covered.mean()


@pytest.mark.slow
def test_later_rows_of_classes_are_pointed_to_the_stream(capsys):
    table = months(1, 240).assign(y=lambda table: table.y > 0)
    table[:200].to_csv("train.csv", index=False)
    table[200:].to_csv("new.csv", index=False)
    assert "add --time 'month'" in run(capsys, "predict train.csv new.csv --target y --measure lssvm")[1]


@pytest.mark.slow
def test_classes_over_time_with_a_crowded_last_year(capsys):
    table = months(3, 700).assign(year=np.arange(700).clip(max=300) // 100, y=lambda table: table.y > 0)
    table.drop(columns="month").to_csv("table.csv", index=False)
    run(capsys, "predict table.csv table.csv --target y --measure lssvm --time year --non-empty -o out.csv")
    assert pd.read_csv("out.csv").set_size.between(1, 2).all()


@pytest.mark.slow
def test_a_shift_is_named_and_mended(capsys):
    x = (rng := np.random.default_rng(0)).normal(np.repeat([0, 0.8], [3000, 600]))
    table = pd.DataFrame({"x": x, "z": rng.normal(size=3600), "y": np.exp(x / 2) * rng.normal(size=3600)})
    plain, _, said = predicted(capsys, table[:3000], table[3000:], "--measure ridge_residual")
    assert "differ from the training rows in 'x'," in said and "'z'" not in said.partition("clearly")[2]
    covered, _, said = predicted(capsys, table[:3000], table[3000:], "--measure ridge_residual --shift")
    assert "holds approximately" in said and plain.mean() < 0.83 and covered.mean() > 0.86
    assert "differ" not in predicted(capsys, table[:2000], table[2000:3000], "--measure ridge_residual")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time gappy", "row 5, column 'gappy': the empty cell is a gap"),
        ("--time word", "must hold dates or numbers"),
        ("--time y", "target cannot be"),
        ("--cluster word", "single cluster"),
        ("--cluster nothing", "has no column 'nothing'"),
        ("--time month --shift --task classification", "not both"),
    ],
)
def test_bad_options(capsys, options, message):
    table = months(1, 40).assign(gappy=lambda table: table.x.where(table.index != 3), word="a")
    table.to_csv("table.csv", index=False)
    assert message in run(capsys, f"predict table.csv table.csv --target y -o out.csv {options}", status=1)[1]
    assert not Path("out.csv").exists()


@pytest.mark.slow
@pytest.mark.parametrize("later", [2016, "new"])
def test_shift_is_not_advised_where_the_tables_do_not_overlap_and_a_warning_comes_once(capsys, later):
    table = months(1, 440).drop(columns="month").assign(Lot=np.arange(440) // 40 + 2005)
    if later == "new":
        table["Lot"] = "y" + table.Lot.astype(str)
    new = table[:200].assign(Lot=later)
    said = predicted(capsys, table, new, "--measure ridge_residual")[2]
    assert "In 'Lot', many lie outside" in said and "--shift" not in said
    assert predicted(capsys, table, new, "--measure ridge_residual --shift")[2].count("outweigh") == 1


def test_groups_that_are_too_small_are_named_once(capsys):
    table = months(1, 200).assign(shop=np.arange(200).clip(max=30))
    assert predicted(capsys, table, table, "--measure ridge_residual --group shop")[2].count("needs at least") == 1


@pytest.mark.slow
def test_the_command_says_which_option_settles_what_copies_are(capsys):
    table = months(1, 100)[["x", "y"]].round({"x": 1})
    joined = table.loc[table.index.repeat(3)]
    assert "add --copies keep" in predicted(capsys, joined, table, "")[2]
    assert "add --copies drop" in predicted(capsys, joined, table, NEAREST)[2]
    assert "copies of others" not in predicted(capsys, joined, table, "--copies keep")[2]
