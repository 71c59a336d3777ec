import csv
import io

import numpy as np
import pytest

from exactcp._tabular.writer import as_cell, replacing, write_rows


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\tx"])
def test_a_formula_is_marked_as_text(text):
    assert as_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["-1", "+1", "-1.5e3", "-", "007", "NA", "<b>", "a=b", "", "a;b", "1;-2"])
def test_other_text_is_left_as_typed(text):
    assert as_cell(text) == text


@pytest.mark.parametrize("text", ["a\r=1+1", "a\n=1+1", "x;=1+1;", "x\t@SUM(A1)", 'x;"=1+1"', "x; -1+1"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_part_of_a_cell_becomes_a_formula_under_any_separator(text, separator):
    file = io.StringIO(newline="")
    write_rows(file, [np.array([text]), np.array([text]), np.ones((1, 1))])
    (row,) = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert row[0] == text and row[1].replace("'", "") == text
    parted = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=separator)
    assert not [cell for row in parted for cell in row if cell.lstrip(' "').startswith(tuple("=+-@"))]


def test_floats_are_written_as_python_writes_them():
    rng = np.random.default_rng(0)
    values = rng.normal(size=6000) * 10.0 ** rng.integers(-8, 20, 6000)
    values = np.r_[values, values.round(2), 0.0, -0.0, np.inf, -np.inf, np.nan, 1e-4].reshape(-1, 3)
    file = io.StringIO()
    write_rows(file, [values])
    assert file.getvalue().splitlines() == [",".join(map(repr, row)) for row in values.tolist()]


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_a_link_and_its_targets_permissions_are_kept(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)
