"""`exactcp predict` takes the released options, and writes the released columns and rows."""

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
def test_a_released_command_works_and_its_upgrade_step_keeps_its_answers(command, released, tables, monkeypatch):
    monkeypatch.chdir(tables)
    (tables / "out.csv").unlink(missing_ok=True)
    upgrade = cases.COMMANDS[command]
    # The settings of the old default measure need its name.
    if "--measure" in command or "--param" not in command:
        output = cells(cases.command_output(command))
        assert (output[0], len(output)) == (cells(released)[0], len(cells(released)))
    if upgrade:
        assert_same(cells(cases.command_output(f"{command} {upgrade}")), cells(released))
