"""The study's three claims, judged in each mode, and whether the k-MST's fall survives correction."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import sem, t

from exactcp_studies.claims import Claim, Verdict, verdict, weighed
from exactcp_studies.sensitivity.summary import band_mean
from exactcp_studies.sensitivity.variants import GRAPHS, MODES

# s_Δ is half a relative change, so this is a change in sortedness of 1%.
EQUAL_WITHIN = 0.005
# A fall or gain in sortedness smaller than this is none.
SMALLEST_FALL = 0.02


def sensitivity_claims(scores: pd.DataFrame, changes: pd.DataFrame) -> Iterator[Claim]:
    """Judge the claims from the sortedness of each layout and the s_Δ of each repeat."""
    interval = "The 95% interval of the mean difference, k-MST − k-NN,"
    for mode in MODES:
        runs = scores[scores["mode"] == mode]
        yield _judged(
            f"kmst_better_at_low_k_{mode}",
            f"The k-MST gives better layouts than the k-NN graph below k = 10 ({mode} mode)",
            f"{interval} in sortedness at k < 10 lies above 0",
            _differences(runs[runs["k"] < 10], "k", "sortedness"),
            lambda low, high: weighed(low > 0, high < SMALLEST_FALL),
        )
        yield _judged(
            f"kmst_worse_at_high_k_{mode}",
            f"The k-MST is behind the k-NN graph above k = 50 ({mode} mode)",
            f"{interval} in sortedness at k > 50 lies below 0",
            _differences(runs[runs["k"] > 50], "k", "sortedness"),
            lambda low, high: weighed(high < 0, low > -SMALLEST_FALL),
        )
        yield _judged(
            f"equally_sensitive_{mode}",
            f"The k-MST and the k-NN graph are equally sensitive to k ({mode} mode)",
            f"{interval} in s_Δ lies within ±{EQUAL_WITHIN}, a change in sortedness of 1%",
            _differences(changes[changes["mode"] == mode], "delta", "sensitivity"),
            lambda low, high: weighed(max(-low, high) < EQUAL_WITHIN, max(low, -high) > EQUAL_WITHIN),
        )
    yield _fall_survives(scores[scores["graph"] == "kmst"])


def _differences(frame: pd.DataFrame, key: str, value: str) -> pd.Series:
    """k-MST − k-NN for each data set, repeat and `key`, where neither failed."""
    wide = frame.pivot(index=["dataset", "repeat", key], columns="graph", values=value)
    wide = wide.reindex(columns=list(GRAPHS))
    return (wide["kmst"] - wide["knn"]).dropna()


def _judged(
    name: str, claim: str, criterion: str, differences: pd.Series, judge: Callable[[float, float], Verdict]
) -> Claim:
    n = len(differences)
    if n < 2:
        return Claim(name, claim, criterion, "This run has fewer than two pairs to compare.", Verdict.NOT_TESTED)
    mean = differences.mean()
    margin = t.ppf(0.975, n - 1) * sem(differences)
    low, high = mean - margin, mean + margin
    sets = differences.index.unique("dataset")
    where = ", ".join(sets) if len(sets) <= 3 else f"{len(sets)} data sets"
    ours = f"Difference {mean:+.4f} ({low:+.4f} to {high:+.4f}), from {n} pairs on {where}"
    return Claim(name, claim, criterion, ours, judge(low, high))


def _fall_survives(kmst: pd.DataFrame) -> Claim:
    claim = Claim(
        "kmst_fall_survives_correction",
        "The k-MST's fall at high k survives the correction of the original study's faults",
        f"In both modes, its mean sortedness at k = 51–110 is more than {SMALLEST_FALL} below that at 10–50",
        "This needs both modes, and values of k in both bands.",
        Verdict.NOT_TESTED,
    )
    by_mode = {mode: kmst[kmst["mode"] == mode] for mode in MODES}
    means = {mode: (band_mean(runs, "10–50"), band_mean(runs, "51–110")) for mode, runs in by_mode.items()}
    if np.isnan(list(means.values())).any():
        return claim
    ours = "; ".join(f"{mode} mode goes from {middle:.3f} to {high:.3f}" for mode, (middle, high) in means.items())
    falls = all(middle - high > SMALLEST_FALL for middle, high in means.values())
    return replace(claim, ours=ours.capitalize(), verdict=verdict(falls))
