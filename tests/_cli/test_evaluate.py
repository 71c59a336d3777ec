import io
import re
import shlex
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from exactcp import FullConformalClassifier, FullConformalRegressor, evaluate
from exactcp._cli import main
from exactcp.measures import KNN, RidgeResidual

MARKUP = "<script>alert(1)</script> $\\frac{$ {{ 7*7 }} it's 東京"


class Page(HTMLParser):
    """The tags, the addresses, and the text: whole, and as the cells of each table's rows."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text, self.rows, self._in_cell = set(), [], "", [], False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        if tag == "td":
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag != "td"

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def call(command, *more, status=0):
        assert main([*shlex.split(command), *more]) == status
        return capsys.readouterr()

    return call


def houses(n=200):
    """The price follows the area, closely but for the tenth of the rows that lie in the hills."""
    rng = np.random.default_rng(0)
    area, hills = rng.uniform(50, 150, n).round(1), rng.random(n) < 0.1
    price = 1000 + 10 * area + rng.normal(size=n) * np.where(hills, 100, 5)
    return pd.DataFrame({"area": area, "place": np.where(hills, "hills", "town"), "price": price.round(2)})


@pytest.mark.parametrize(("distance", "is_easy"), [(10, True), (1, False)])
def test_empty_sets_are_explained_where_the_classes_are_easy_to_tell(run, distance, is_easy):
    kind = np.arange(100) % 2
    size = distance * kind + np.random.default_rng(0).normal(size=100)
    pd.DataFrame({"size": size, "kind": kind}).to_csv("t.csv", index=False)
    assert ("--non-empty" in run("evaluate t.csv --target kind --measure knn").out) == is_easy


def test_the_terminal_has_the_figures_of_the_python_function(run):
    table = houses()
    table.to_csv("t.csv", index=False)
    out = run("evaluate t.csv --target price --measure ridge_residual --level 0.8 --folds 4 --seed 3").out
    model = FullConformalRegressor(RidgeResidual(), encode=True)
    found = evaluate(model, table[["area", "place"]], table.price, 0.8, folds=4, random_state=3)
    for (_, method), row in found.iterrows():
        cells = [method, f"{row.coverage:.1%}", f"{row.coverage_low:.1%} to {row.coverage_high:.1%}"]
        assert re.search(" +".join([*cells, f"{row.mean_size:.3g}"]), out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "model", "measure", "title"),
    [
        ("price", FullConformalRegressor(RidgeResidual(), encode=True), "ridge_residual", "Coverage by width"),
        ("place", FullConformalClassifier(KNN(), encode=True), "knn", "Coverage by set size"),
    ],
)
def test_the_terminal_and_the_page_have_pythons_coverage_by_size(run, tmp_path, target, model, measure, title):
    table = houses()
    table.to_csv("t.csv", index=False)
    out = run(f"evaluate t.csv --target {target} --measure {measure} --report p.html").out
    page = Page(tmp_path / "p.html")
    (paragraph,) = (part for part in out.split("\n\n") if part.startswith(title))
    printed = [re.split("  +", line)[:3] for line in paragraph.splitlines()[2:]]
    found = evaluate(model, table.drop(columns=target), table[target]).filter(like="coverage_size_").iloc[0]
    assert [share for name, _, share in printed if name != "empty"] == [f"{share:.1%}" for share in found.dropna()]
    assert sum(int(rows) for _, rows, _ in printed) == len(table)
    assert title in page.text
    assert [row[:3] for row in page.rows if len(row) == 4] == printed


@pytest.mark.slow
def test_the_page_picks_out_a_weak_group_and_a_wrong_entry(run, tmp_path):
    table = houses()
    table.loc[40, "price"] = 4321
    table.to_csv("t.csv", index=False)
    out = run("evaluate t.csv --target price --measure ridge_residual --report p.html").out
    page = Page(tmp_path / "p.html")
    assert re.search(r"falls short.*place.*hills", out) and "--group place" in out.splitlines()[-1]
    assert [row[0] for row in page.rows if row and "falls short" in row[0]] == ["hills (falls short)"]
    assert next(row for row in page.rows if len(row) == 5 and row[0].isdigit())[:2] == ["42", "4,321"]


@pytest.mark.slow
@pytest.mark.parametrize("measure", ["knn", "ridge_residual"])
def test_names_and_values_stay_text_and_the_command_predicts(run, tmp_path, measure):
    table = houses().replace({"place": {"town": MARKUP}}).rename(columns={"place": f"-{MARKUP}"})
    if measure == "knn":
        table["price"] = np.where(table.price > 2000, f"high {MARKUP}", "low")
    target = f"-price {MARKUP}"
    table = table.rename(columns={"price": target}).assign(**{"a note": "x"})
    for name in ("-my table.csv", "new.csv"):
        table.to_csv(name, index=False, sep=";", decimal=",", encoding="utf-16")
    options = f"--measure {measure} --ignore 'a note' --encoding utf-16 --level 0.8 --report p.html"
    out = run(f"evaluate './-my table.csv' {options}", f"--target={target}").out
    page, command = Page(tmp_path / "p.html"), out.splitlines()[-1].strip()
    assert "script" not in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert any(row[0] == MARKUP for row in page.rows if row)
    assert command in page.text
    assert "--ignore 'a note'" in command
    predicted = run(command.removeprefix("exactcp "))
    assert len(pd.read_csv(io.StringIO(predicted.out))) == len(table)
    assert "level 0.8" in predicted.err and f"by the measure {measure}" in predicted.err


def test_the_narrowest_measure_is_recommended_with_its_own_settings(run):
    houses().drop(columns="place").assign(id=range(1, 201)).to_csv("t.csv", index=False)
    measures = "--measure knn_residual --measure ridge_residual --param k=1 --param rho=0.001"
    out = " ".join(run(f"evaluate t.csv --target price {measures}").out.split())
    assert out.endswith("--target price --measure ridge_residual --param rho=0.001")
    assert "outside the exact guarantee" in out


@pytest.mark.slow
def test_group_mends_a_weak_group_and_is_in_the_command(run, tmp_path):
    houses(400).to_csv("t.csv", index=False)
    out = run("evaluate t.csv --target price --measure ridge_residual --group place --report p.html").out
    page = Page(tmp_path / "p.html")
    assert "falls short" not in out
    assert out.endswith("--group place\n")
    assert "within each value of place" in page.text
    assert any(row[:1] == ["hills"] for row in page.rows)


@pytest.mark.slow
def test_auto_is_the_default(run):
    houses(60).to_csv("t.csv", index=False)
    out = run("evaluate t.csv --target price --folds 2").out
    assert re.search(r"auto_residual +full CP.*\nauto_residual +split CP", out)
    assert "outside the exact guarantee" not in out


@pytest.mark.slow
def test_too_few_rows_are_called_so(run, tmp_path):
    houses(10).to_csv("t.csv", index=False)
    assert "infinite" in run("evaluate t.csv --target price --measure ridge_residual --report p.html").out
    assert "100.0% of the intervals are infinite" in Page(tmp_path / "p.html").text


@pytest.mark.slow
def test_a_class_seen_once_is_a_miss_on_the_page(run, tmp_path):
    table = houses().drop(columns="price")
    table.loc[0, "place"] = "island"
    table.to_csv("t.csv", index=False)
    assert "counts as a miss" in run("evaluate t.csv --target place --measure knn --report p.html").err
    page = Page(tmp_path / "p.html")
    assert "counts as a miss" in page.text
    assert [row[:2] for row in page.rows if row[-1:] == ["label not seen"]] == [["2", "island"]]


def test_the_cap_is_stated(run):
    houses().to_csv("t.csv", index=False)
    assert "30 of the 200 rows" in run("evaluate t.csv --target price --measure ridge_residual --max-rows 30").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report t.csv", "End its name in .html"),
        ("--report nowhere/p.html", "Cannot write nowhere"),
        ("--report p.html --folds 1", "folds"),
        ("--report p.html --param depth=3", "no setting 'depth'"),
        ("--report p.html --measure knn", "knn is for classification"),
    ],
)
def test_an_error_leaves_the_files_as_they_were(run, tmp_path, options, message):
    houses().to_csv("t.csv", index=False)
    (tmp_path / "p.html").write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run(f"evaluate t.csv --target price --measure ridge_residual {options}", status=1).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_command_mends_a_class_that_falls_short(run):
    rng = np.random.default_rng(0)
    is_rare = rng.random(500) < 0.15
    pd.DataFrame({"x": rng.normal(is_rare), "y": np.where(is_rare, "rare", "usual")}).to_csv("t.csv", index=False)
    out = run("evaluate t.csv --target y --measure lssvm --param fit_intercept=true").out
    assert "falls short" in out and out.split()[-1] == "--mondrian"
    assert (
        "falls short" not in run("evaluate t.csv --target y --measure lssvm --param fit_intercept=true --mondrian").out
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--measure ridge_residual --measure auto", "--time day --horizon 20"])
def test_the_page_and_the_terminal_show_the_columns_that_matter(run, tmp_path, options):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 17)).round(2)).add_prefix("x").rename(columns={"x9": MARKUP})
    table.assign(day=np.arange(120), y=5 * table[MARKUP] + 2 * table.x3).to_csv("table.csv", index=False)
    said = run(f"evaluate table.csv --target y --ignore day --max-rows 20 --report page.html {options}").out
    page = Page(tmp_path / "page.html")
    first = next(place for place, row in enumerate(page.rows) if row[:1] == [MARKUP[:39] + "…"])
    shares = [float(row[1].removesuffix("%")) for row in page.rows[first : first + 16]]
    assert page.rows[first + 1][0] == "x3" and page.rows[first + 15][0] == "2 more"
    assert shares[0] > 50 and sum(shares) == pytest.approx(100, abs=1)
    assert "script" not in page.tags and "describes the model, and not what causes" in page.text
    assert "The model of auto_residual leans most on" in said


def test_a_measure_without_importances_shows_none(run, tmp_path):
    houses().to_csv("houses.csv", index=False)
    said = run("evaluate houses.csv --target price --measure ridge_residual --report page.html").out
    assert "leans" not in said and "Importance" not in Page(tmp_path / "page.html").text
