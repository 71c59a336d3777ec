"""The paper's claims on exactness and time, and ours on estimates, judged from the stored cells."""

from dataclasses import replace

import pandas as pd

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.formats import format_seconds
from exactcp_studies.labels import measure_label
from exactcp_studies.timing.summary import estimate_errors, fitted_slope, series, summarise

# The measures that the paper makes these claims for. Its optimized forest is neither exact nor linear.
CLAIMED = ("nn", "simplified_knn", "knn", "kde", "lssvm", "knn_regression")
# Ours are held to exactness too.
OURS = ("forest", "forest_residual", "forest_10", "forest_residual_10")
# Below this size the fixed cost of a call hides how the time grows.
LEAST_SIZE_FOR_SLOPES = 10_000
# Half-way between linear and quadratic.
DIVIDING_SLOPE = 1.5
ORDER_OF_MAGNITUDE = 10
ESTIMATE_TOLERANCE = 0.25
# One cell in so many may miss that tolerance, since a busy moment can slow the sample or the point alone.
CELLS_TO_A_MISS = 10
QUICKEST = "quickest_seconds_per_point"
ONE_REPETITION = "It needs two repetitions or more, to tell a slow cell from a busy moment."


def timing_claims(cells: pd.DataFrame) -> list[Claim]:
    """Judge all four claims."""
    claimed = cells[cells["measure"].isin(CLAIMED)]
    summary = summarise(claimed)
    on_the_clock = [linear_cost(summary), close_to_icp(summary), estimates_hold(cells)]
    if cells["repetition"].nunique() < 2:
        on_the_clock = [replace(each, ours=ONE_REPETITION, verdict=verdict(None)) for each in on_the_clock]
    return [exactness(cells[cells["measure"].isin([*CLAIMED, *OURS])]), *on_the_clock]


def exactness(cells: pd.DataFrame) -> Claim:
    """Compare the two algorithms wherever the standard one finished a point."""
    compared = cells[cells["values_compared"] > 0]
    ours, holds, finding = "The standard algorithm finished no point.", None, ""
    if len(compared):
        differing = compared["values_differing"].sum()
        measures = ", ".join(map(measure_label, compared["measure"].unique()))
        ours = (
            f"{differing:,} of {compared['values_compared'].sum():,} values differ, "
            f"at n up to {compared['n'].max():,} ({measures})."
        )
        holds = bool(differing == 0)
        finding = (
            f"The fast algorithms {'agree with' if holds else 'differ from'} the standard one in "
            f"{'all' if holds else f'{differing:,} of the'} {compared['values_compared'].sum():,} results compared."
        )
    return Claim(
        name="optimized_is_exact",
        claim="Optimized full CP gives the results of standard full CP, the paper's forest aside.",
        criterion="Equal p-values (regression: interval ends, to 1e-9) on each point that both finished.",
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )


def linear_cost(summary: pd.DataFrame) -> Claim:
    """Fit slopes over the last tenfold of sizes."""
    largest = summary["n"].max()
    ours, holds = f"It needs a size of {LEAST_SIZE_FOR_SLOPES:,} or more, and another within tenfold.", None
    slopes = {}
    if largest >= LEAST_SIZE_FOR_SLOPES:
        large = summary[summary["n"] >= largest / 10]
        for measure in large["measure"].unique():
            slopes[measure_label(measure)] = {
                variant: fitted_slope(series(large, measure, variant)[QUICKEST])
                for variant in ("optimized", "standard")
            }
    table = pd.DataFrame(slopes).T
    fitted = table.dropna()
    if len(fitted):
        pairs = (f"{name} {row.optimized:.2f} against {row.standard:.2f}" for name, row in fitted.iterrows())
        ours = f"Slope, optimized against standard: {'; '.join(pairs)}."
        if (large["status"] == "estimated").any():
            ours += " The standard slopes rest on estimated times."
        if unfitted := list(table.index.difference(fitted.index)):
            ours += f" Timed out, so not judged: {', '.join(unfitted)}."
        holds = bool(((fitted["optimized"] < DIVIDING_SLOPE) & (fitted["standard"] > DIVIDING_SLOPE)).all())
    return Claim(
        name="point_costs_linear_time",
        claim="A point costs O(n) with optimized CP, and O(n²) or worse with standard CP, the forests aside.",
        criterion=(
            "For each measure, the slope of log time on log n over the last tenfold of sizes is below "
            f"{DIVIDING_SLOPE} for optimized CP and above it for standard CP, by the quickest repetition of each."
        ),
        ours=ours,
        verdict=verdict(holds),
        finding=_largest_knn_times(summary),
    )


def _largest_knn_times(summary: pd.DataFrame) -> str:
    standard, optimized = (series(summary, "knn", variant) for variant in ("standard", "optimized"))
    both = standard["seconds_per_point"].dropna().index.intersection(optimized["seconds_per_point"].dropna().index)
    if both.empty:
        return ""
    slow, fast = (
        format_seconds(cell["seconds_per_point"], estimated=cell["status"] == "estimated")
        for cell in (standard.loc[both.max()], optimized.loc[both.max()])
    )
    return f"With {both.max():,} examples, k-NN predicts a point in {fast}, where the standard algorithm takes {slow}."


def close_to_icp(summary: pd.DataFrame) -> Claim:
    """Take each measure's worst ratio over all sizes."""
    worst = {}
    for measure in summary["measure"].unique():
        optimized, icp = (series(summary, measure, name) for name in ("optimized", "icp"))
        # A prediction that timed out where ICP's finished counts against the claim. Without training, none was tried.
        ratios = (optimized[QUICKEST][optimized["trained"]].fillna(float("inf")) / icp[QUICKEST]).dropna()
        if len(ratios):
            worst[measure_label(measure)] = (ratios.max(), ratios.idxmax())
    ours, holds = "No measure but the forests was timed with ICP.", None
    if worst:
        ratios_shown = (f"{name} {ratio:.1f}× (n = {n:,})" for name, (ratio, n) in worst.items())
        ours = f"Largest ratio: {'; '.join(ratios_shown)}.".replace("inf×", "timed out")
        holds = all(ratio <= ORDER_OF_MAGNITUDE for ratio, _ in worst.values())
    return Claim(
        name="optimized_is_close_to_icp",
        claim="Optimized full CP predicts within an order of magnitude of ICP's time, the forests aside.",
        criterion=f"One point at a time, it takes at most {ORDER_OF_MAGNITUDE}× ICP's time at every size, "
        "by the quickest repetition of each.",
        ours=ours,
        verdict=verdict(holds),
    )


def estimates_hold(cells: pd.DataFrame) -> Claim:
    """Check our own method of estimation."""
    errors = estimate_errors(cells)["relative_error"].abs()
    ours, holds = f"Fewer than {CELLS_TO_A_MISS} cells have both an estimate and a measurement.", None
    if len(errors) >= CELLS_TO_A_MISS:
        within = errors <= ESTIMATE_TOLERANCE
        ours = (
            f"{within.sum()} of {len(errors)} cells are within {ESTIMATE_TOLERANCE:.0%}; "
            f"median error {errors.median():.1%}, largest {errors.max():.1%}."
        )
        holds = bool((~within).sum() * CELLS_TO_A_MISS <= len(errors))
    return Claim(
        name="estimates_match_measurements",
        claim="Our own: a time scaled up from a sample of refits is close to the measured time.",
        criterion=f"Within {ESTIMATE_TOLERANCE:.0%} in all but one in {CELLS_TO_A_MISS} of the cells that have both.",
        ours=ours,
        verdict=verdict(holds),
    )
