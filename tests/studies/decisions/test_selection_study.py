import numpy as np
import pandas as pd
import pytest

from exactcp_studies.claims import verdict
from exactcp_studies.decisions.selection_summary import OURS, by_goal, claims, for_reading


def trials(found, selected):
    counts = {OURS: (found, selected), "weak": (1, 1), "strong": (50, 50)}
    return pd.DataFrame(
        {
            "table": table,
            "n": 100,
            "split": split,
            "goal": "top",
            "method": name,
            "hits": 100,
            "found": a,
            "selected": b,
        }
        for table in "abcde"
        for split in range(4)
        for name, (a, b) in counts.items()
    )


def test_the_claims_can_fail_and_the_peer_is_the_best():
    assert [claim.verdict for claim in claims(trials(60, 65))] == [verdict(True)] * 2
    assert [claim.verdict for claim in claims(trials(40, 50))] == [verdict(False)] * 2
    shown = for_reading(by_goal(trials(40, 50))).set_index("Table")
    assert shown.loc["a", "Best peer"] == "strong"
    assert shown.loc["mean", ["Found", "Peer found", "False"]].tolist() == ["40.0%", "50.0%", "20.0%"]


def test_split_selection_counts_only_the_nulls_against_a_row():
    pytest.importorskip("lightgbm")
    from exactcp_studies.decisions.selection import split_selection

    # Of 19 calibration rows one is a null, so the p-values are 1/20, 2/20 and 2/20.
    promise, are_hits = np.array([5, *[9] * 18, 6, 5, 0.0]), np.arange(19) > 0
    assert split_selection(promise, are_hits).all()
    assert not split_selection(promise, np.arange(19) > 1).any()
