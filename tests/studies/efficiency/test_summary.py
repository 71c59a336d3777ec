import numpy as np
import pandas as pd
import pytest

from exactcp_studies.claims import Verdict
from exactcp_studies.efficiency import large
from exactcp_studies.efficiency.claims import claims
from exactcp_studies.efficiency.fifths import FIFTHS
from exactcp_studies.efficiency.figure import efficiency_figure
from exactcp_studies.efficiency.summary import by_table, join_trials, mean_ratio, overall
from exactcp_studies.efficiency.tables import by_table_for_reading, overall_for_reading


def side(sizes, coverage=0.9):
    """From {(table, method): a size for each split}. Each split misses a different fifth by prediction."""
    return pd.DataFrame(
        {"table": table, "task": "regression", "n": 100, "split": split, "method": method, "size": size}
        | {"coverage": coverage + 0.01 * (-1) ** split, "cpu_seconds": 1.0}
        | {column: float(fifth != split % 5) for fifth, column in enumerate(FIFTHS["prediction"])}
        | dict.fromkeys(FIFTHS["size"], 0.8)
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
    assert auto.worst_fifth_by_prediction.tolist() == [0.5, 0.5]
    assert auto.worst_fifth_by_size.tolist() == [0.8, 0.8]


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


def on_large_tables(task, sizes=0.9, seconds=1, by_prediction=0.86, by_size=0.86):
    """Return Auto's rows for five tables. The best peer covers evenly, and the best of the others has 0.85."""
    kind = "quantiles" if task == "regression" else "classifier"
    methods = {
        "Auto": (sizes, seconds, by_prediction, by_size),
        f"{kind}, 500 trees at 0.1": (3, 1, 0.5, 0.5),
        f"{kind}, 100 trees at 0.1": (2, 0.2, 0.85, 0.85),
        "spread": (1, 0.1, 0.9, 0.9),
    }
    sides = [
        pd.DataFrame({"table": list("abcde"), "method": method, "size": size, "cpu_seconds": time})
        .assign(ours=method == "Auto", task=task, n=3000, coverage=0.9)
        .assign(**dict.fromkeys(FIFTHS["prediction"], first), **dict.fromkeys(FIFTHS["size"], second))
        for method, (size, time, first, second) in methods.items()
    ]
    return large.of_auto(by_table(pd.concat(sides)))


@pytest.mark.parametrize(
    ("task", "results", "refuted"),
    [
        ("regression", {"seconds": [0.7] * 4 + [2.9], "by_size": [0.8, 0.9, 0.9, 0.9, 0.9]}, set()),
        ("regression", {"sizes": [0.7] * 4 + [1.1]}, {"regression"}),
        ("regression", {"sizes": 0.955}, {"regression"}),
        ("regression", {"seconds": 1.1}, {"time_regression"}),
        ("regression", {"seconds": [0.7] * 4 + [3.1]}, {"time"}),
        ("regression", {"by_prediction": 0.84}, {"worst_fifth"}),
        ("regression", {"by_size": 0.84}, {"worst_fifth"}),
        ("classification", {"sizes": 0.955, "by_size": 0.1}, set()),
        ("classification", {"sizes": 0.965, "seconds": 1.1}, {"classification", "time_classification"}),
    ],
)
def test_the_verdicts_on_large_tables(task, results, refuted):
    found = large.large_claims(on_large_tables(task, **results))
    verdicts = {claim.name.removeprefix("auto_large_"): claim.verdict for claim in found}
    tested = {task, f"time_{task}", "time"} | ({"worst_fifth"} if task == "regression" else set())
    assert {name for name, verdict in verdicts.items() if verdict == Verdict.NOT_CONFIRMED} == refuted
    assert {name for name, verdict in verdicts.items() if verdict == Verdict.CONFIRMED} == tested - refuted


def test_the_large_table_sets_the_worst_fifths_against_the_narrowest_quantile_regression():
    row = large.for_reading(on_large_tables("regression", by_size=0.7)).iloc[0]
    assert row["Best peer"] == "spread"
    assert (row["Worst fifth by prediction"], row["Worst fifth by size"]) == ("0.860 / 0.850", "0.700 / 0.850")
