"""From the cells of all repetitions to one row for each measure, variant and size."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

CELL = ["measure", "variant", "n"]


def joint_status(statuses: Iterable[str]) -> str:
    """Return the weakest status. A mean without its timed-out repetitions would flatter, so it has none."""
    return max(statuses, key=["measured", "estimated", "timed_out"].index)


def summarise(cells: pd.DataFrame) -> pd.DataFrame:
    """Average each time over the repetitions, and give the range of the two that are drawn with bands."""
    groups = cells.groupby(CELL, sort=False)
    means = ["seconds_per_point", "batch_seconds_per_point", "training_seconds", "calibration_seconds"]
    summary = groups[means].agg(lambda seconds: seconds.mean(skipna=False))
    summary.insert(0, "status", groups["status"].agg(joint_status))
    for column in ("seconds_per_point", "training_seconds"):
        finished = summary[column].notna()
        summary[f"{column}_min"] = groups[column].min().where(finished)
        summary[f"{column}_max"] = groups[column].max().where(finished)
    # A busy machine only ever slows a cell or times it out, so one noisy repetition leaves this as it is.
    summary["quickest_seconds_per_point"] = groups["seconds_per_point"].min()
    summary["trained"] = groups["training_seconds"].count() > 0
    return summary.reset_index()


def series(summary: pd.DataFrame, measure: str, variant: str) -> pd.DataFrame:
    """Return one measure and variant, indexed by size."""
    chosen = summary[(summary["measure"] == measure) & (summary["variant"] == variant)]
    return chosen.set_index("n").sort_index()


def fitted_slope(seconds: pd.Series) -> float:
    """Return the exponent a of seconds ∝ nᵃ by least squares, or NaN with fewer than two sizes."""
    seconds = seconds.dropna()
    if len(seconds) < 2:
        return np.nan
    return float(np.polyfit(np.log(seconds.index), np.log(seconds), 1)[0])


def estimate_errors(cells: pd.DataFrame) -> pd.DataFrame:
    """Set the estimate beside the measurement in every cell that has both, as means over repetitions."""
    both = cells[(cells["status"] == "measured") & (cells["refits_timed"] > 0)]
    errors = both.groupby(CELL, sort=False).agg(
        repetitions=("status", "size"),
        refits_per_point=("refits_per_point", "mean"),
        refits_timed=("refits_timed", "mean"),
        measured_seconds=("seconds_per_point", "mean"),
        estimated_seconds=("estimated_seconds_per_point", "mean"),
    )
    errors["relative_error"] = errors["estimated_seconds"] / errors["measured_seconds"] - 1
    return errors.reset_index()
