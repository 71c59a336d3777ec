import numpy as np
import pandas as pd
import pytest

from exactcp_studies.decisions import brier
from exactcp_studies.efficiency.data import Split


@pytest.mark.slow
def test_a_label_that_training_lacks_counts_against_every_method():
    X, y = np.repeat([[0.0], [10.0]], 20, axis=0), np.repeat(["a", "b"], 20)
    splits = [Split(name, 0, 0, pd.DataFrame(X), y, pd.DataFrame(X[:1]), np.array([name])) for name in "az"]
    scores = brier.mean_scores(splits).set_index("table").drop(columns="n")
    assert (scores.loc["a"] < 0.1).all() and (scores.loc["z"] > 1.7).all()
    np.testing.assert_allclose(scores.loc["geometric mean"], np.sqrt(scores.loc["a"] * scores.loc["z"]))


def test_a_delay_counts_changed_rows_and_too_short_a_stream_gives_no_alarm():
    pytest.importorskip("crepes")
    from exactcp_studies.decisions import delay

    medians = delay.median_delays(1, [200], 40, seed=0)
    ours = medians[medians.method == "DriftMonitor"].set_index("change").delay
    assert 1 <= ours["noise × 3"] <= 40 and ours["noise × 1.5"] == np.inf
    assert delay.for_reading(medians).set_index("Change").DriftMonitor["noise × 1.5"] == "no alarm"
