"""The simulated counts as a table, and the paper's claim about them."""

import pandas as pd

from exactcp_studies.claims import Claim, verdict

# What we take ≪ to mean.
MUCH_LESS = 0.1


def summarise(counts: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each B and n. `share` is B′ over the B·n samples of the standard algorithm."""
    summary = counts.groupby(["ensemble_size", "n"], as_index=False).agg(
        repetitions=("samples", "size"),
        mean_samples=("samples", "mean"),
        standard_error=("samples", "sem"),
        expected_samples=("expected_samples", "first"),
    )
    return summary.assign(share=summary["mean_samples"] / (summary["ensemble_size"] * summary["n"]))


def for_reading(summary: pd.DataFrame) -> pd.DataFrame:
    """Lay the summary out with a row for each B and a column for each n."""
    cells = [f"{row.mean_samples:.1f} ({row.expected_samples:.1f})" for row in summary.itertuples()]
    grid = summary.assign(cell=cells).pivot(index="ensemble_size", columns="n", values="cell")
    return grid.rename(columns="n = {:,}".format).reset_index(names="B")


def far_fewer_samples(summary: pd.DataFrame) -> Claim:
    """Judge B′ ≪ B·n by the worst cell of the grid."""
    cells = list(summary.sort_values("share").itertuples())
    best, worst = cells[0], cells[-1]
    ends = (
        f"{cell.share:.2g} (B = {cell.ensemble_size}, n = {cell.n:,}, B′ = {cell.mean_samples:.1f})"
        for cell in (worst, best)
    )
    return Claim(
        name="few_bootstrap_samples",
        claim="The optimized bootstrap needs far fewer samples than the standard one: B′ ≪ B·n.",
        criterion=f"The mean simulated B′ is at most {MUCH_LESS:g}·B·n for every B and n.",
        ours=f"B′/(B·n) runs from {' down to '.join(ends)}.",
        verdict=verdict(bool(worst.share <= MUCH_LESS)),
    )
