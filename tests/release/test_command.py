"""`exactcp predict` takes the released options, and writes the same table."""

import csv
import io

import pytest

from release import cases
from release.recorded import assert_same, recorded


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    cases.write_tables(folder)
    return folder


def cells(text):
    def read(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [[read(cell) for cell in row] for row in csv.reader(io.StringIO(text))]


@pytest.mark.parametrize(("command", "released"), recorded("commands").items(), ids=recorded("commands"))
def test_the_output_is_the_released_one(command, released, tables, monkeypatch):
    monkeypatch.chdir(tables)
    (tables / "out.csv").unlink(missing_ok=True)
    output = cases.command_output(command)
    assert output.partition("\n")[0] == released.partition("\n")[0]
    assert_same(cells(output), cells(released))
