"""The commands take the released options and files, and write the released columns and rows."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

from exactcp import load
from exactcp._frames.ids import hashed_ids
from release import cases, saved
from release.recorded import assert_same, recorded


@pytest.fixture(autouse=True)
def _among_the_tables(tmp_path, monkeypatch):
    cases.write_tables(tmp_path)
    monkeypatch.chdir(tmp_path)


def cells(text):
    def read(cell):
        try:
            return float(cell)
        except ValueError:
            return cell

    return [[read(cell) for cell in row] for row in csv.reader(io.StringIO(text))]


@pytest.mark.slow
@pytest.mark.parametrize("command", cases.DEFINED_COMMANDS)
def test_a_released_command_writes_its_answers(command):
    assert_same(cells(cases.command_output(command)), cells(recorded("commands")[command]))


@pytest.mark.slow
@pytest.mark.parametrize("command", cases.OTHER_COMMANDS)
def test_a_released_command_writes_its_columns_and_rows(command):
    output, released = cells(cases.command_output(command)), cells(recorded("commands")[command])
    assert (output[0], len(output)) == (released[0], len(released))


@pytest.mark.slow
@pytest.mark.parametrize("name", saved.COMMAND_MODELS)
def test_a_released_model_predicts_and_learns(name, capsys):
    shutil.copyfile(cases.LATEST / "models" / f"{name}.exactcp", "model.exactcp")
    output = cells(cases.command_output("predict model.exactcp later.csv"))
    released = cells(recorded("command_answers")[name])
    said = capsys.readouterr().err
    assert ("run `exactcp fit` again" in said) == name.endswith("time")
    if name in ("command-ids", "command-ids-and-time"):
        # The changelog says how rows with ids are now ranked. The predictions for known ids stay.
        known = 1 + np.flatnonzero(cases.VISITS.patient[120:140].isin(cases.VISITS.patient[:120]))
        assert_same([output[row][0] for row in known], [released[row][0] for row in known])
        assert "ranks a row by whether another has its id" in said
    else:
        assert_same(output, released)

    n_examples = _n_examples("model.exactcp")
    cases.command_output("update model.exactcp later.csv")
    assert _n_examples("model.exactcp") == n_examples + 20
    assert len(cells(cases.command_output("predict model.exactcp later.csv"))) == len(released)


@pytest.mark.slow
def test_a_released_model_with_ids_is_updated_as_a_fresh_one_is():
    name = "command-ids"
    shutil.copyfile(cases.LATEST / "models" / f"{name}.exactcp", "released.exactcp")
    cases.command_output(f"fit {saved.COMMAND_MODELS[name]} -o fresh.exactcp")
    cases.VISITS[140:200].to_csv("new.csv", index=False)
    answers = []
    for model in "released.exactcp", "fresh.exactcp":
        cases.command_output(f"update {model} later.csv")
        answers.append(cells(cases.command_output(f"predict {model} new.csv")))
    assert_same(*answers)


@pytest.mark.slow
def test_a_released_stream_reports_the_intervals_that_it_wrote_and_has_each_rows_id(capsys):
    shutil.copyfile(cases.LATEST / "models" / "command-ids-and-time.exactcp", "model.exactcp")
    _, lower, upper = np.transpose(cells(cases.command_output("predict model.exactcp later.csv"))[1:])
    cases.command_output("update model.exactcp later.csv")
    assert f"covered {cases.VISITS.cost[120:140].between(lower, upper).sum()} of 20 added" in capsys.readouterr().err
    ids = load("model.exactcp").model_._state.source.ids
    np.testing.assert_array_equal(ids, hashed_ids(cases.VISITS.patient[:140]))


def _n_examples(path):
    model = load(Path(path))
    return getattr(model, "model_", model).n_examples_
