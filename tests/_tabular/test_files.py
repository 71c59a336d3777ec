"""Workbooks, Parquet and compressed files."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from exactcp._tabular import TableError, limits, read_examples, read_matching
from exactcp._tabular.writer import replacing

pytestmark = pytest.mark.filterwarnings("ignore:.*is taken as a class")

ROWS = [["width", "mass", "kind"], [1.234, 2, "007"], [0.1, 3, "NA"], [1e-30, 4, "007"], [5, 5, "NA"]]
X = [row[:2] for row in ROWS[1:]]
Y = [row[2] for row in ROWS[1:]]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def read(path, **options):
    examples = read_examples(path, "kind", **options)
    return examples.X.tolist(), examples.y.tolist()


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_stored_numbers_keep_their_value_under_any_decimal_mark(tmp_path, decimal):
    workbook(data=ROWS).save(tmp_path / "a.XLSX")
    FRAME.set_axis([5, 3, 9, 1]).astype({"kind": "category"}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.XLSX", decimal=decimal) == (X, Y)
    assert read(tmp_path / "a.parquet", decimal=decimal) == (X, Y)


def test_the_table_is_found_behind_notes_and_under_a_title(tmp_path):
    offset = [["Leaves"], [], *([None, *row] for row in ROWS)]
    workbook(notes=[["Read me"]], data=offset).save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == (X, Y)


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    workbook(old=[ROWS[0], ROWS[1], ROWS[1]], new=ROWS).save(tmp_path / "a.xlsx")
    with pytest.raises(TableError, match="'old', 'new' all fit"):
        read(tmp_path / "a.xlsx")
    with pytest.raises(TableError, match="no sheet 'newer'"):
        read(tmp_path / "a.xlsx", sheet="newer")
    assert read(tmp_path / "a.xlsx", sheet="new") == (X, Y)


def test_a_zero_padded_label_reads_as_the_sheet_shows_it(tmp_path):
    book = workbook(data=ROWS)
    book["data"]["C2"] = 7
    book["data"]["C2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == (X, Y)


def test_a_stray_cell_is_placed(tmp_path):
    workbook(data=[[], *ROWS, [1, "#DIV/0!", "NA"]]).save(tmp_path / "a.xlsx")
    with pytest.raises(TableError, match="sheet 'data', row 7, column 'mass': '#DIV/0!' is a spreadsheet error"):
        read(tmp_path / "a.xlsx")
    FRAME.assign(mass=[1, float("inf"), 3, 4]).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(TableError, match="row 2, column 'mass': 'inf' is too large"):
        read(tmp_path / "a.parquet")


def test_a_column_of_lists_matters_only_if_used(tmp_path):
    FRAME.assign(tags=[[1], [2], [], [3]]).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", ignore=["tags"]) == (X, Y)
    with pytest.raises(TableError, match=r"column 'tags'.* not a number"):
        read(tmp_path / "a.parquet")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_cut_short_is_called_damaged(tmp_path, name):
    path = tmp_path / name
    (FRAME.to_excel if name == "a.xlsx" else FRAME.to_parquet)(path, index=False)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(TableError, match="is damaged"):
        read(path)


def test_the_unpacked_size_counts_against_the_limits(tmp_path, monkeypatch):
    workbook(data=ROWS).save(tmp_path / "a.xlsx")
    FRAME.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", (tmp_path / "a.xlsx").stat().st_size)
    monkeypatch.setattr(limits, "MAX_CELLS", 11)
    with pytest.raises(TableError, match=r"limit of .* bytes"):
        read(tmp_path / "a.xlsx")
    with pytest.raises(TableError, match="limit of 11 cells"):
        read(tmp_path / "a.parquet")


def test_a_stored_number_is_never_read_as_thousands(tmp_path):
    workbook(data=[ROWS[0], [1.234, "1.200,5", "a"], [1, 2, "a"]]).save(tmp_path / "a.xlsx")
    with pytest.raises(TableError, match="may be a decimal"):
        read(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", decimal=",")[0] == [[1.234, 1200.5], [1, 2]]


def with_formulas(path, results, pending):
    """Save a workbook whose masses are formulas with these stored results, as other programs than openpyxl do."""
    workbook(data=[ROWS[0], *([width, "=1+1", kind] for width, _, kind in ROWS[1:])]).save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = "xl/worksheets/sheet2.xml"
    parts[sheet] = parts[sheet].replace("<v></v>", "<v />").replace("<v/>", "<v />").replace("<v />", "<v>{}</v>")
    parts[sheet] = parts[sheet].format(*results)
    if not pending:
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace('fullCalcOnLoad="1"', "")
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize(("results", "pending"), [([0] * 4, True), ([""] * 4, True), (["", 1, 2, 3], False)])
def test_formulas_that_were_never_computed_are_refused_if_used(tmp_path, results, pending):
    path = with_formulas(tmp_path / "a.xlsx", results, pending)
    with pytest.raises(TableError, match=r"row 2, column 'mass': the formula was never computed\. Open .* save"):
        read(path)
    assert read(path, ignore=["mass"])[1] == Y


@pytest.mark.parametrize(("results", "pending"), [([0] * 4, False), ([0, 1, 2, 3], True)])
def test_computed_formulas_count_as_their_results(tmp_path, results, pending):
    assert [mass for _, mass in read(with_formulas(tmp_path / "a.xlsx", results, pending))[0]] == results


def test_a_merged_cell_belongs_to_all_its_rows(tmp_path):
    book = workbook(data=ROWS)
    book["data"].merge_cells("B2:B4")
    book.save(tmp_path / "a.xlsx")
    assert [mass for _, mass in read(tmp_path / "a.xlsx")[0]] == [2, 2, 2, 5]


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.tsv.bz2", "a.csv.xz", "a.zip"])
def test_every_format_gives_the_frame_that_was_saved(tmp_path, name):
    frame = pd.DataFrame(
        {
            "n": [1.5, np.nan, 2, 1e-9],
            "b": pd.array([True, None, False, False]),
            "d": np.array(["2024-01-02T10:30", "NaT", "1999-12-31", "2024-02-01"], "datetime64[us]"),
            "c": pd.Categorical(["a b", "é", None, "é"]),
        }
    )
    table, path = frame.assign(kind=Y), tmp_path / name
    {".xlsx": table.to_excel, ".parquet": table.to_parquet}.get(path.suffix, table.to_csv)(path, index=False)
    pd.testing.assert_frame_equal(read_examples(path, "kind").frame, frame)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst", ".zip"])
def test_compression_follows_the_extension_both_ways(tmp_path, suffix):
    path = tmp_path / f"a.csv{suffix}"
    with replacing(path) as file:
        file.write(FRAME.to_csv(index=False))
    assert not path.read_bytes().startswith(b"width") and read(path) == (X, Y)
    for damaged in path.read_bytes()[:-20], b"width,kind\n1,a\n":
        path.write_bytes(damaged)
        with pytest.raises(TableError, match=path.name):
            read(path)


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,kind\n" + b"1,a\n" * 10_000))
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(TableError, match="limit of 1,000 bytes"):
        read(tmp_path / "a.csv.gz")


@pytest.mark.parametrize("gap", [float("nan"), None])
def test_a_stored_gap_is_an_empty_label(tmp_path, gap):
    pq.write_table(pa.table({"x": [1, 2, 3, 4], "kind": [0.0, 1.0, gap, 1.0]}), tmp_path / "a.parquet")
    with pytest.raises(TableError, match="row 3, column 'kind': the label is empty"):
        read(tmp_path / "a.parquet", task="classification")


def test_a_named_index_is_no_feature_but_can_be_kept(tmp_path):
    path = tmp_path / "a.parquet"
    FRAME.set_axis(pd.Index([5, 3, 9, 1], name="site")).to_parquet(path)
    train = read_examples(path, "kind")
    assert train.X.tolist() == X and "'site' (the index)" in train.summary()[-1]
    assert read_matching(path, train, keep=["site"]).kept["site"].to_pylist() == ["5", "3", "9", "1"]
    assert "site" in read_examples(path, "kind", use=["site"]).features


def test_a_float32_is_the_decimal_that_it_shows(tmp_path):
    FRAME.astype({"width": "float32"}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == (X, Y)


@pytest.mark.parametrize("stored", [{}, {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}}])
def test_repeated_text_counts_as_decoded_and_only_if_used(tmp_path, monkeypatch, stored):
    n, path = 2000, tmp_path / "a.parquet"
    pq.write_table(pa.table({"x": np.ones(n), "note": ["x" * 5000] * n, "kind": ["a"] * n}), path, **stored)
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    assert len(read(path, ignore=["note"])[1]) == n
    with pytest.raises(TableError, match="limit of 1,000,000 bytes"):
        read(path)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_other_workbooks_are_read_and_a_damaged_one_is_named(tmp_path, suffix):
    path = Path(__file__).with_name(f"leaves.{suffix}")
    assert read(path) == (X, Y)
    (tmp_path / path.name).write_bytes(path.read_bytes()[:600])
    with pytest.raises(TableError, match="is damaged"):
        read(tmp_path / path.name)


def test_arff_is_refused_by_name(saved):
    with pytest.raises(TableError, match=r"\.arff files are not read"):
        read(saved("@relation leaves\n", "a.arff"))


def test_a_parquet_dictionary_holds_categories_and_a_duration_has_one_unit(tmp_path):
    for unit in "ns", "us":
        wait = pd.to_timedelta([6, 12, 36, 48], "h").as_unit(unit)
        FRAME.assign(zip=pd.Categorical(["01234", "99501"] * 2), wait=wait).to_parquet(tmp_path / "a.parquet")
        frame = read_examples(tmp_path / "a.parquet", "kind").frame
        assert (frame["zip"].tolist(), frame["wait"].tolist()) == (["01234", "99501"] * 2, [0.25, 0.5, 1.5, 2])


def ods_with(tmp_path, rows):
    """Return leaves.ods with more rows, as LibreOffice writes them."""
    space = 'xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
    more = "".join(f"<table:table-row {space} {row}</table:table-row>" for row in rows) + "</table:table>"
    with (
        zipfile.ZipFile(Path(__file__).with_name("leaves.ods")) as old,
        zipfile.ZipFile(tmp_path / "a.ods", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</table:table>", more.encode()))
    return tmp_path / "a.ods"


def test_an_ods_keeps_its_merges_its_errors_and_the_limit(tmp_path):
    two = '<table:table-cell office:value-type="float" office:value="2" table:number-columns-repeated="{}"/>'.format
    text = '<table:table-cell office:value-type="string" office:string-value="{}" {}>'
    text += "<text:p>{}</text:p></table:table-cell>"
    merged = [f">{two(2)}" + text.format("007", 'table:number-rows-spanned="2"', "007"), f">{two(2)}"]
    padding = 'table:number-rows-repeated="1000000"><table:table-cell table:number-columns-repeated="16000"/>'
    assert read(ods_with(tmp_path, [*merged, padding]))[1] == [*Y, "007", "007"]
    error = text.format("", 'calcext:value-type="error"', "#DIV/0!")
    with pytest.raises(TableError, match="row 6, column 'mass': '#DIV/0!' is a spreadsheet error"):
        read(ods_with(tmp_path, [f">{two(1)}{error}" + text.format("NA", "", "NA")]))
    with pytest.raises(TableError, match="limit of 50,000,000 cells"):
        read(ods_with(tmp_path, [f'table:number-rows-repeated="1000000">{two(90)}']))
