from pathlib import Path

from exactcp_studies.comparison.tables import mnist_table
from exactcp_studies.storage import read_json

REFERENCE = Path(__file__).parents[3] / "results" / "reference" / "comparison"


def test_the_table_has_the_official_split_alone_and_no_rows_without_it():
    summaries = [read_json(REFERENCE / name / "summary.json") for name in ("digits", "mnist", "mnist_shuffled")]
    shown = mnist_table(summaries).shown.set_index("Measure")
    assert shown.index.is_unique
    assert shown.loc["NN", ["Fuzziness of full CP", "Published fuzziness"]].tolist() == ["0.0004712079"] * 2
    assert shown.loc["NN", "Published time"] == "34.1 min + 7.15 h"
    assert mnist_table(summaries[::2]).shown.empty
