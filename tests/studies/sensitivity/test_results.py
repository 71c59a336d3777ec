"""The table, claims and figures, from made-up scores whose right reading is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from exactcp_studies.sensitivity.claims import sensitivity_claims
from exactcp_studies.sensitivity.plan import draw_plans
from exactcp_studies.sensitivity.plots.boxes import plot_binned, plot_sensitivity
from exactcp_studies.sensitivity.plots.curves import plot_by_dataset, plot_smoothed, smooth
from exactcp_studies.sensitivity.plots.layouts import plot_layouts
from exactcp_studies.sensitivity.runs import Run
from exactcp_studies.sensitivity.summary import CURVE, band_mean, sensitivities
from exactcp_studies.sensitivity.table import ALL, sensitivity_table, shown

DELTAS = [2, 10]
PLANS = draw_plans(0, 2, largest_k=100, segments=10, deltas=DELTAS)


def results(score, datasets=("iris", "wine"), modes=("published", "corrected")):
    rows = [
        (dataset, mode, graph, repeat, k, score(mode, graph, k))
        for dataset, mode, graph, repeat in product(datasets, modes, ["kmst", "knn"], PLANS)
        for k in sorted({2, 5, *PLANS[repeat].ks})
    ]
    scores = pd.DataFrame(rows, columns=[*CURVE, "repeat", "k", "sortedness"])
    return scores, sensitivities(scores, CURVE, "sortedness", PLANS)


def falls_when_published(mode, graph, k):
    if (mode, graph) == ("published", "kmst"):
        return 0.9 if k <= 50 else 0.9 - k / 250
    return 0.8


def verdicts(*arguments, **options):
    return {claim.name: claim.verdict for claim in sensitivity_claims(*results(*arguments, **options))}


def test_each_mode_gets_its_own_verdicts():
    assert verdicts(falls_when_published, datasets="abcdefgh") == {
        "kmst_better_at_low_k_published": "confirmed",
        "kmst_worse_at_high_k_published": "confirmed",
        "equally_sensitive_published": "not confirmed",
        "kmst_better_at_low_k_corrected": "not confirmed",
        "kmst_worse_at_high_k_corrected": "not confirmed",
        "equally_sensitive_corrected": "confirmed",
        "kmst_fall_survives_correction": "not confirmed",
    }


def test_an_interval_too_wide_to_decide_leaves_the_claim_untested():
    assert verdicts(falls_when_published, datasets="ab")["equally_sensitive_published"] == "inconclusive"


def test_a_fall_in_both_modes_survives():
    found = verdicts(lambda mode, graph, k: falls_when_published("published", graph, k))
    assert found["kmst_fall_survives_correction"] == "confirmed"


def test_claims_without_evidence_are_not_tested():
    one_mode = verdicts(falls_when_published, datasets="abcdefgh", modes=["published"])
    assert {name for name, found in one_mode.items() if found != "not tested"} == {
        name for name in one_mode if name.endswith("published")
    }
    assert set(verdicts(lambda *_: np.nan).values()) == {"not tested"}
    assert set(verdicts(falls_when_published, datasets=[]).values()) == {"not tested"}


def test_a_band_counts_each_k_and_each_data_set_once():
    scores = pd.DataFrame(
        [("a", 3, 0.1), ("a", 3, 0.3), ("a", 9, 0.6), ("a", 10, 9.0), ("b", 4, 0.8), ("b", 5, np.nan)],
        columns=["dataset", "k", "sortedness"],
    )
    assert band_mean(scores, "3–9") == pytest.approx(0.6)
    assert np.isnan(band_mean(scores, "51–110"))


@pytest.mark.slow
def test_the_table_puts_published_values_beside_ours_and_counts_failures():
    table = sensitivity_table(*results(lambda mode, graph, k: np.nan if k == 2 else 0.5), DELTAS)
    rows = table.set_index(CURVE)
    iris = rows.loc["iris", "published", "kmst"]
    assert (iris["sortedness_k51_110"], iris["published_k51_110"], iris["s_2"]) == (0.5, 0.6485, 0)
    assert iris["failed"] == len(PLANS)
    assert rows.loc[(ALL, "published", "knn"), "published_k2_2"] == pytest.approx((0.4497 + 0.3695) / 2)
    assert shown(table, DELTAS)["k = 2"].tolist()[:3] == ["– (0.824)", "– (0.450)", "–"]


def test_a_users_data_has_no_published_values():
    table = sensitivity_table(*results(falls_when_published, datasets=["iris", "mine"]), DELTAS)
    assert set(table.dropna(subset="published_k2_2")["dataset"]) == {"iris"}


@pytest.mark.parametrize("ks", [[2, 9], [2, 5, 40, 90], range(2, 100)])
def test_smoothing_follows_a_line_and_its_band_covers_it(ks):
    k = np.repeat(ks, 8)
    score = k / 100 + np.tile([-0.01, 0.01], len(k) // 2)
    at, curve, (low, high) = smooth(k, score, seed=0)
    np.testing.assert_allclose(curve, at / 100, atol=0.005)
    assert ((low < curve) & (curve < high)).all()


@pytest.mark.slow
@pytest.mark.parametrize("datasets", [[], ["iris"]])
@pytest.mark.parametrize("modes", [["corrected"], ["published", "corrected"]])
def test_figures_have_a_panel_for_each_mode_that_was_run(datasets, modes):
    scores, changes = results(falls_when_published, datasets, modes)
    scores.loc[scores["k"] == 5, "sortedness"] = np.nan
    figures = [
        plot_by_dataset(scores),
        plot_smoothed(scores, True, 0),
        plot_binned(scores),
        plot_sensitivity(changes),
    ]
    assert [len(figure.axes) for figure in figures] == [len(datasets) * len(modes)] * 4
    assert shown(sensitivity_table(scores, changes, DELTAS), DELTAS).shape[0] == 2 * len(datasets) * len(modes)


def test_the_best_layout_is_drawn_and_a_failed_one_is_not():
    positions, edges = np.random.default_rng(0).normal(size=(5, 2)), np.array([[0, 1], [1, 4]])
    runs = [Run("kmst", 3, score, positions, edges) for score in (np.nan, 0.7, 0.5)]
    runs.append(Run("knn", 3, np.nan, positions * np.nan, edges))
    figure = plot_layouts("mine", {"corrected": runs}, [3])
    assert [ax.get_xlabel() for ax in figure.axes] == ["λ = 0.700", "failed"]
