import numpy as np
import pandas as pd
import pytest

from exactcp_studies.claims import Verdict
from exactcp_studies.efficiency import large
from exactcp_studies.efficiency.claims import claims
from exactcp_studies.efficiency.figure import efficiency_figure
from exactcp_studies.efficiency.summary import by_table, join_trials, mean_ratio, overall
from exactcp_studies.efficiency.tables import by_table_for_reading, overall_for_reading
from exactcp_studies.efficiency.trial import QUARTERS


def side(sizes, coverage=0.9):
    """From {(table, method): a size for each split}. Each split misses a different quarter."""
    return pd.DataFrame(
        {"table": table, "task": "regression", "n": 100, "split": split, "method": method, "size": size}
        | {"coverage": coverage + 0.01 * (-1) ** split, "cpu_seconds": 1.0}
        | {column: float(quarter != split % 4) for quarter, column in enumerate(QUARTERS)}
        for (table, method), values in sizes.items()
        for split, size in enumerate(values)
    )


def against_one_peer(ratios, coverage=0.9):
    ours = side({(f"t{table}", "Auto"): [ratio] * 4 for table, ratio in enumerate(ratios)}, coverage)
    return join_trials(ours, side({(f"t{table}", "peer"): [1.0] * 4 for table in range(len(ratios))}))


@pytest.fixture
def trials():
    ours = side({("a", "Auto"): [1, 1], ("b", "Auto"): [30, 50]})
    peers = side({("a", "p"): [1, 7], ("a", "q"): [5, 5], ("b", "p"): [99, 99], ("b", "q"): [20, 20]})
    return join_trials(ours, peers)


def test_the_baseline_is_each_tables_best_peer_over_all_its_splits(trials):
    auto = by_table(trials).query("ours")
    assert auto.best_peer.tolist() == ["p", "q"]
    assert auto.ratio.tolist() == [0.25, 2]
    assert auto.worst_quarter.tolist() == [0.5, 0.5]


def test_overall(trials):
    auto = overall(trials, seed=0).set_index("method").loc["Auto"]
    assert auto.ratio == pytest.approx(np.sqrt(0.25 * 2))
    assert (auto.wins, auto.worst_table, auto.worst_ratio, auto.time_ratio) == (1, "b", 2, 0.5)


def test_a_table_that_a_peer_wins_is_shown(trials):
    tables = by_table(trials)
    assert by_table_for_reading(tables).set_index("Table").Auto.to_dict() == {"a": "0.25", "b": "2.00"}
    assert overall_for_reading(overall(trials, 0))["Worst table"].iloc[0] == "2.00 (b)"
    points = efficiency_figure(tables).axes[0].lines
    assert [line.get_xydata().tolist() for line in points if line.get_marker() == "o"] == [[[0.5, 0]], [[2, 1]]]


def test_the_interval_feels_tables_and_splits():
    assert mean_ratio(against_one_peer([0.8] * 6), "Auto", 0) == pytest.approx((0.8, 0.8, 0.8))
    _, low, high = mean_ratio(against_one_peer([0.5, 2] * 3), "Auto", 0)
    assert low < 0.7 < 1.4 < high
    one_table = join_trials(side({("a", "Auto"): [1, 3] * 3}), side({("a", "peer"): [2] * 6}))
    _, low, high = mean_ratio(one_table, "Auto", 0)
    assert low < 0.7 < 1.3 < high


def test_the_sides_must_share_their_splits():
    with pytest.raises(ValueError, match="split 1 of a"):
        join_trials(side({("a", "Auto"): [1]}), side({("a", "peer"): [1, 1]}))


@pytest.mark.parametrize(
    ("ratios", "coverage", "smaller", "covers"),
    [
        ([0.8, 0.9] * 3, 0.9, Verdict.CONFIRMED, Verdict.CONFIRMED),
        ([0.6, 1.3] * 3, 0.88, Verdict.NOT_CONFIRMED, Verdict.NOT_CONFIRMED),
        ([0.5, 0.5], 0.9, Verdict.NOT_TESTED, Verdict.NOT_TESTED),
    ],
)
def test_verdicts(ratios, coverage, smaller, covers):
    found = [claim.verdict for claim in claims(against_one_peer(ratios, coverage), seed=0)]
    assert found == [Verdict.NOT_TESTED, smaller, covers]


def test_the_verdicts_on_large_tables():
    def verdicts(sizes, seconds):
        rows = [
            {"table": f"table {i}", "method": method, "ours": method == "Auto", "size": size, "cpu_seconds": time}
            for i, ours in enumerate(sizes)
            for method, size, time in [("Auto", ours, seconds), (large.TIMED[0], 2.0, 1.0), ("other", 1.0, 0.1)]
        ]
        trials = pd.DataFrame(rows).assign(task="regression", n=3000, coverage=0.9, **dict.fromkeys(QUARTERS, 0.9))
        return [claim.verdict.value for claim in large.large_claims(large.of_auto(by_table(trials)))]

    assert verdicts([0.9] * 5, 2.9) == ["confirmed", "not tested", "confirmed"]
    assert verdicts([0.7] * 4 + [1.1], 3.1) == ["not confirmed", "not tested", "not confirmed"]
    assert verdicts([0.96] * 5, 1)[0] == "not confirmed"
