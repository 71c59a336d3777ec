"""Workbooks and Parquet files."""

import openpyxl
import pandas as pd
import pytest

from exactcp._tabular import TableError, limits, read_examples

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
    with pytest.raises(TableError, match="sheet 'data', row 7, column 'mass': '#DIV/0!' is not a number"):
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
