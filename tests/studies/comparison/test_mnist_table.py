from pathlib import Path

from exactcp_studies.comparison.tables import efficiency_table, mnist_table
from exactcp_studies.storage import read_json

REFERENCE = Path(__file__).parents[3] / "results" / "reference" / "comparison"


def test_the_table_has_the_official_split_alone_and_no_rows_without_it():
    summaries = [read_json(REFERENCE / name / "summary.json") for name in ("digits", "mnist", "mnist_shuffled")]
    shown = mnist_table(summaries).shown.set_index("Measure")
    assert shown.index.is_unique
    assert shown.loc["NN", ["Fuzziness of full CP", "Published fuzziness"]].tolist() == ["0.0004712079"] * 2
    assert shown.loc["NN", "Published time"] == "34.1 min + 7.15 h"
    assert mnist_table(summaries[::2]).shown.empty


def test_a_measure_without_test_rows_gets_a_sentence_in_place_of_a_row():
    summaries = [read_json(REFERENCE / "mnist" / "summary.json")]
    for table in mnist_table(summaries), efficiency_table(summaries, 0.9):
        assert "Random forest" not in set(table.shown["Measure"])
        assert "random_forest" in set(table.values["measure"])
        assert sum(note.startswith("Random forest") for note in table.notes) == 1
    assert mnist_table(summaries).notes[0].endswith("(est.), and the paper reports 48.0 s + over 48 h.")
