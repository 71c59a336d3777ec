"""The forecast study's tables and verdicts, from made-up results."""

import numpy as np
import pandas as pd
import pytest

from exactcp_studies.forecast import summary
from exactcp_studies.forecast.catalogue import CASES, ORIGINS, PUBLISHED, SETS, SINGLES
from exactcp_studies.forecast.claims import claims


@pytest.fixture
def results():
    """A whole run that confirms every claim."""
    published = pd.read_csv(PUBLISHED)
    scores = {
        "set": list(SETS),
        "series": [source.series for source in SETS.values()],
        "loss": 0.98 * published.chronos_bolt_base_wql,
        "mase": 1.0,
        "naive_mase": published.seasonal_naive_mase,
        "cpu_seconds": 71.4,
    }
    steps = [{"set": name, "step": step, "coverage": 0.9} for name in SETS for step in (1, 2, 3)]
    means = {"score": 9.0, "ets_score": 10.0, "coverage": 0.9, "ets_coverage": 0.8}
    origins = [{"series": name, "origin": origin, **means} for name in SINGLES for origin in range(ORIGINS)]
    draws = pd.DataFrame({"case": list(CASES), "coverage": 0.9, "width": 12.0, "relative_error": 0.05})
    return {
        "scores": pd.DataFrame(scores),
        "steps": pd.DataFrame(steps),
        "origins": pd.DataFrame(origins),
        "draws": draws.assign(ideal_width=np.where(draws.case == "line", 10, np.nan)),
        "times": pd.DataFrame({"cpu_seconds": [0.4, 0.6]}),
    }


def judged(results):
    sets = summary.by_set(results["scores"], results["steps"], pd.read_csv(PUBLISHED))
    singles, cases = summary.by_single(results["origins"]), summary.by_case(results["draws"])
    found = claims(sets, singles, cases, results["times"].cpu_seconds)
    return {claim.name.removeprefix("forecast_"): claim for claim in found}


@pytest.mark.parametrize(
    ("table", "rows", "column", "value", "missed"),
    [
        ("scores", "set == 'm3_yearly'", "naive_mase", 3.173, "sets_agree"),
        ("scores", "set == 'm3_yearly'", "loss", 0.145, "matches_chronos"),
        ("scores", "set == 'm3_monthly'", "cpu_seconds", 715, "faster_than_ets"),
        ("steps", "set == 'm3_yearly' and step == 1", "coverage", 0.96, "covers_sets"),
        ("steps", "set == 'm3_yearly' and step == 3", "coverage", 0.84, "covers_sets"),
        ("steps", "set == 'm3_yearly' and step == 2", "coverage", 0.8, "covers_sets"),
        ("origins", "origin == 0", "score", 13, "beats_ets"),
        ("origins", "origin == 0 and series == 'us_births'", "score", np.inf, "beats_ets"),
        ("origins", "origin == 0", "coverage", 0.6, "beats_ets"),
        ("draws", "case == 'hours'", "coverage", 0.84, "needs_no_options"),
        ("draws", "case == 'line'", "width", 15.1, "needs_no_options"),
        ("draws", "case == 'stores'", "relative_error", 0.11, "needs_no_options"),
        ("draws", "case == 'texas'", "relative_error", 0.16, "needs_no_options"),
        ("draws", "case == 'fortnights'", "coverage", 0.86, "covers_with_updates"),
    ],
)
def test_a_miss_fails_its_own_claim_alone(results, table, rows, column, value, missed):
    results[table].loc[results[table].eval(rows), column] = value
    failed = {name: claim.verdict for name, claim in judged(results).items() if claim.verdict != "confirmed"}
    assert failed == {missed: "not confirmed"}


def test_a_part_of_the_study_gets_no_verdict(results):
    results["scores"].loc[0, "series"] = 20
    results["origins"] = results["origins"][1:]
    results["draws"] = results["draws"][:2]
    assert {claim.verdict for claim in judged(results).values()} == {"not tested"}


def test_a_time_from_a_sample_is_marked_as_an_estimate(results):
    assert "≈ 0.1 (est.): 1.19 min against ≈ 11.9 min (est.)" in judged(results)["faster_than_ets"].ours
    results["times"] = pd.DataFrame({"cpu_seconds": [0.5] * 1428})
    assert "is 0.1: 1.19 min against 11.9 min." in judged(results)["faster_than_ets"].ours


def test_both_sides_are_scored_at_the_same_origins():
    ours = pd.DataFrame({"series": "us_births", "origin": [5, 5, 9], "y": [1.0, 3.0, 1.0], "lower": 0.0, "upper": 2.0})
    ets = ours.assign(upper=[4.0, 4.0, 6.0], form="ANN")[::-1]
    origins = summary.by_origin(ours, ets)
    np.testing.assert_allclose(origins[["score", "coverage", "ets_score"]], [[12, 0.5, 4], [2, 1, 6]])
    assert summary.by_single(origins).ratio.item() == pytest.approx(14 / 10)
