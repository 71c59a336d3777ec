import csv
import math

import pandas as pd
import pytest

from exactcp_studies.formats import BLANK, format_number, format_seconds
from exactcp_studies.tables import read_markdown, write_table

AWKWARD = ["=1+1", "<b>", "a|b", "back\\", "*x*", "[a](b)", "007", "_a_b", ""]


def test_text_stays_text(tmp_path):
    frame = pd.DataFrame({"a|label": AWKWARD, "value": -0.1 - 0.2})
    write_table(tmp_path / "t.csv", tmp_path / "t.md", frame, frame, ["<i>one\n\nnote"])
    header, rows, notes = read_markdown(tmp_path / "t.md")
    assert (header, [row[0] for row in rows], notes) == (["a|label", "value"], AWKWARD, ["<i>one note"])
    assert "<b>" not in (tmp_path / "t.md").read_text()
    with (tmp_path / "t.csv").open() as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "-0.30000000000000004"]


def test_a_table_may_have_no_rows(tmp_path):
    frame = pd.DataFrame(columns=["a", "b"])
    write_table(tmp_path / "t.csv", tmp_path / "t.md", frame, frame)
    assert read_markdown(tmp_path / "t.md") == (["a", "b"], [], [])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.1, "0.100"),
        (99.96, "100"),
        (12742.4, "12,742"),
        (4.6e-23, "4.60e-23"),
        (math.inf, "∞"),
        (math.nan, BLANK),
    ],
)
def test_numbers(value, text):
    assert format_number(value) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(3e-5, "30.0 µs"), (0.633, "633 ms"), (90, "1.50 min"), (81.5 * 3600, "81.5 h"), (1.42e8, "4.50 years")],
)
def test_durations(seconds, text):
    assert format_seconds(seconds) == text
    assert format_seconds(seconds, estimated=True) == f"≈ {text} (est.)"
