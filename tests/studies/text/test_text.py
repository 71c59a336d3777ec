"""The forms of a table, and the ratios and verdicts on made-up trials."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from exactcp_studies.efficiency.data import Split
from exactcp_studies.text.claims import claims
from exactcp_studies.text.methods import RECIPES, WITH_TEXT, WITHOUT_TEXT, with_features
from exactcp_studies.text.summary import by_table, paired_ratio


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_takes_the_place_of_the_text_and_learns_from_the_training_rows_alone(recipe):
    items = [None, *(f"word{i} word{i // 2}" for i in range(69))]
    frame = pd.DataFrame({"restaurant": "a", "item": items}, index=range(70, 0, -1))
    split = Split("fastfood", 0, 0, frame[:60], None, frame[:3], None)
    made = with_features(RECIPES[recipe], split)
    assert "item" not in made.X_train
    pd.testing.assert_frame_equal(made.X_test, made.X_train[:3], atol=1e-9)
    assert made.X_train.drop(columns="restaurant").any(axis=1).tolist() == [False] + [True] * 59
    assert with_features(RECIPES[recipe], replace(split, X_test=frame[60:])).X_train.equals(made.X_train)


def test_the_error_of_a_ratio_is_that_of_the_pairs():
    others = pd.Series([1.0, 5, 9])
    assert paired_ratio(2 * others, others) == (2, 0)
    assert paired_ratio(pd.Series([1.0, 3]), pd.Series([4.0, 4])) == pytest.approx((0.5, 0.25))


def trials(size_on_last_table, coverage=0.92, splits=8):
    """The best recipe has the size 1. The ratio over it has a standard error of 0.019."""
    rows = [
        {"table": table, "split": split, "method": method, "size": size}
        for table, ours in {"a": 1, "b": 1, "c": size_on_last_table}.items()
        for split, noise in enumerate(np.resize([0.05, -0.05], splits))
        for method, size in {WITH_TEXT: ours + noise, WITHOUT_TEXT: 1.1, "worse": 1.2, "best": 1}.items()
    ]
    return pd.DataFrame(rows).assign(task="regression", n=100, coverage=coverage, cpu_seconds=1.0)


def test_the_baseline_is_the_best_recipe_even_if_the_text_is_better():
    row = by_table(trials(0.55)).iloc[-1]
    assert row.best_recipe == "best"
    assert (row.over_by_hand, row.over_without_text) == pytest.approx((0.55, 0.5))


@pytest.mark.parametrize(
    ("made_up", "verdicts"),
    [
        (trials(1.02), ["confirmed", "confirmed", "confirmed"]),
        (trials(1.05, coverage=0.8), ["inconclusive", "confirmed", "not confirmed"]),
        (trials(1.11), ["not confirmed", "inconclusive", "confirmed"]),
        (trials(1.2), ["not confirmed", "not confirmed", "confirmed"]),
        (trials(1, splits=4), ["not tested"] * 3),
    ],
)
def test_one_table_decides_a_verdict(made_up, verdicts):
    assert [claim.verdict for claim in claims(made_up)] == verdicts
