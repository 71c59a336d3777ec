import numpy as np
import pytest

from exactcp.measures import KNN
from exactcp_studies.datasets import Dataset
from exactcp_studies.drift.stream import monitor_stream
from exactcp_studies.drift.summary import drift_claims, drift_figure, join_streams


def stream(name, random_split, test_labels_swapped):
    y = np.random.default_rng(0).integers(2, size=300)
    X = np.random.default_rng(1).normal(size=(300, 2)) + 4 * y[:, None]
    data = Dataset(X[:200], y[:200], X[200:], y[200:] ^ test_labels_swapped, "classification")
    found = monitor_stream(data, KNN(3), learnt_rows=100, training_rows=20, test_rows=40, seed=0)
    return found.assign(dataset=name, random_split=random_split)


@pytest.mark.parametrize(
    ("drifts", "verdicts"), [(True, ["confirmed", "not confirmed"]), (False, ["not tested", "confirmed"])]
)
def test_the_claims_follow_the_alarms(drifts, verdicts):
    streams = join_streams([stream("mnist", False, drifts), stream("digits", True, drifts)])
    official, control = drift_claims(streams)
    assert [official.verdict, control.verdict] == verdicts
    assert ("of the 40 test rows" if drifts else "no alarm in 60 rows") in official.ours
    assert drift_figure(streams).axes[0].lines[0].get_xdata().tolist() == list(range(-20, 40))


def test_the_sample_keeps_the_order_of_each_part():
    parts = stream("mnist", False, False).groupby("part")["row"]
    assert parts.is_monotonic_increasing.all()
    assert parts.nunique().to_dict() == {"training": 20, "test": 40}


def test_without_data_nothing_is_claimed():
    assert [claim.verdict for claim in drift_claims(join_streams([]))] == ["not run", "not tested"]
    assert drift_figure(join_streams([])).axes[0].texts[0].get_text() == "Not run"
