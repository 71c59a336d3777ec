import math

import pytest

from exactcp_studies.timing.claims import timing_claims

EXACT, LINEAR = "optimized_is_exact", "point_costs_linear_time"
CLOSE, ESTIMATES = "optimized_is_close_to_icp", "estimates_match_measurements"
SMALL_AND_LARGE = (*range(10, 101, 10), 10_000, 46_415, 100_000)


def judge(cells):
    return {claim.name: claim for claim in timing_claims(cells)}


def test_times_as_the_paper_describes_them_confirm_everything(make_cells):
    claims = judge(make_cells(SMALL_AND_LARGE))
    assert claims[EXACT].finding == "The fast algorithms agree with the standard one in all 400 results compared."
    assert "100,000 examples, k-NN predicts a point in 2.00 ms" in claims[LINEAR].finding
    assert claims[LINEAR].finding.endswith("≈ 16.7 min (est.).")
    assert [claim.verdict for claim in claims.values()] == ["confirmed"] * 4
    assert "k-NN 1.00 against 2.00" in claims[LINEAR].ours
    assert "estimated" in claims[LINEAR].ours
    assert "k-NN 2.0×" in claims[CLOSE].ours


def test_one_differing_value_refutes_exactness(make_cells):
    cells = make_cells()
    cells.loc[cells["values_compared"].idxmax(), "values_differing"] = 1
    claim = judge(cells)[EXACT]
    assert claim.verdict == "not confirmed"
    assert claim.ours.startswith("1 of 40 ")


@pytest.mark.parametrize(
    ("laws", "verdict"),
    [
        ({"optimized": lambda n: 1e-12 * n**2}, "not confirmed"),
        ({"standard": lambda n: 1e-3 * n}, "not confirmed"),
        ({"optimized": lambda n: 1e-4}, "confirmed"),
        ({"standard": lambda n: 30 + 1e-6 * n**2}, "confirmed"),
        ({"standard": lambda n: math.nan}, "not tested"),
    ],
    ids=["quadratic optimized", "linear standard", "sublinear", "overhead at small n", "timed out"],
)
def test_slopes(make_cells, laws, verdict):
    assert judge(make_cells(**laws))[LINEAR].verdict == verdict


@pytest.mark.parametrize("sizes", [(10, 100, 1000), (100, 100_000)])
def test_slopes_are_not_judged_without_two_large_sizes(make_cells, sizes):
    assert judge(make_cells(sizes))[LINEAR].verdict == "not tested"


@pytest.mark.parametrize("at_one_size", [1.0, math.nan])
def test_one_slow_or_timed_out_size_refutes_closeness_to_icp(make_cells, at_one_size):
    claim = judge(make_cells(optimized=lambda n: at_one_size if n == 10_000 else 1e-8 * n))[CLOSE]
    assert claim.verdict == "not confirmed"
    assert "n = 10,000" in claim.ours


def test_the_forest_is_left_out_of_the_papers_claims(make_cells):
    claims = judge(make_cells(SMALL_AND_LARGE, measures=["random_forest"]))
    assert [claims[name].verdict for name in (EXACT, LINEAR, CLOSE)] == ["not tested"] * 3
    assert claims[ESTIMATES].verdict == "confirmed"


@pytest.mark.parametrize(("factor", "verdict"), [(1.2, "confirmed"), (1.3, "not confirmed"), (0.7, "not confirmed")])
def test_estimates_are_held_to_a_quarter(make_cells, factor, verdict):
    cells = make_cells(SMALL_AND_LARGE)
    cells["estimated_seconds_per_point"] *= factor
    assert judge(cells)[ESTIMATES].verdict == verdict


def test_estimates_are_not_checked_against_themselves(make_cells):
    assert judge(make_cells(sizes=[100_000]))[ESTIMATES].verdict == "not tested"


def test_a_size_too_slow_to_train_says_nothing_of_the_time_to_predict(make_cells):
    cells = make_cells(optimized=lambda n: math.nan if n == 100_000 else 1e-8 * n)
    cells.loc[cells["status"] == "timed_out", "training_seconds"] = math.nan
    assert judge(cells)[CLOSE].verdict == "confirmed"


@pytest.mark.parametrize("slowdown", [100, math.nan], ids=["slowed", "timed out"])
def test_no_verdict_turns_on_one_noisy_cell(make_cells, slowdown):
    cells = make_cells(SMALL_AND_LARGE)
    for row in cells.index[(cells["repetition"] == 0) & cells["n"].isin([10, 10_000, 100_000])]:
        noisy = cells.copy()
        noisy.loc[row, "seconds_per_point"] *= slowdown
        assert {claim.verdict for claim in timing_claims(noisy)} == {"confirmed"}


def test_one_repetition_tests_no_claim_about_time(make_cells):
    claims = judge(make_cells(SMALL_AND_LARGE).query("repetition == 0"))
    assert [claim.verdict for claim in claims.values()] == ["confirmed"] + ["not tested"] * 3
