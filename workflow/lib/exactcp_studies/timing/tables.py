"""The tables `headline_times`, `parallel` and `estimate_check`."""

import math
from typing import NamedTuple

import pandas as pd

from exactcp_studies.formats import BLANK, format_number, format_seconds
from exactcp_studies.labels import VARIANT_LABELS, measure_label
from exactcp_studies.timing import published
from exactcp_studies.timing.claims import ESTIMATE_TOLERANCE
from exactcp_studies.timing.summary import CELL, estimate_errors, joint_status, series, summarise

OTHER_HARDWARE = (
    "Published: Cherubin, Chatzikokolakis and Jaggi (2021), with their code on their hardware. "
    "The hardware differs, so compare ratios within a source rather than times across them."
)
ESTIMATES = "≈ … (est.): scaled up from a timed random sample of the refits, not measured whole."


class Table(NamedTuple):
    """The arguments of `write_table` that follow its paths."""

    values: pd.DataFrame
    shown: pd.DataFrame
    notes: list[str]


def headline_table(cells: pd.DataFrame) -> Table:
    """Give each measure at the largest size, and at each size for which the paper quotes a time."""
    summary = summarise(cells)
    largest = summary["n"].max()
    places = zip(summary["measure"], summary["n"], strict=True)
    values = summary[[n == largest or (measure, n) in published.PER_POINT for measure, n in places]]
    values = values.drop(columns=values.filter(regex="_(min|max)$|^quickest_|^trained$").columns)
    keys = list(values[CELL].itertuples(index=False, name=None))
    standard = [series(summary, measure, "standard").loc[n] for measure, _, n in keys]
    standard_seconds = [cell["seconds_per_point"] for cell in standard]
    values = values.assign(
        speedup=standard_seconds / values["seconds_per_point"],
        speedup_status=[
            joint_status([cell["status"], own]) for cell, own in zip(standard, values["status"], strict=True)
        ],
        published_seconds_per_point=[
            published.PER_POINT.get((measure, n), {}).get(variant, math.nan) for measure, variant, n in keys
        ],
        published_training_seconds=[published.TRAINING.get(key, math.nan) for key in keys],
    )
    shown = pd.DataFrame(
        {
            "Measure": measure_label(row.measure),
            "n": f"{row.n:,}",
            "Variant": VARIANT_LABELS[row.variant],
            "A point": _time(row.seconds_per_point, row.status),
            "Published": format_seconds(row.published_seconds_per_point),
            "Faster than standard": BLANK if row.variant == "standard" else _ratio(row.speedup, row.speedup_status),
            "A point in a batch": format_seconds(row.batch_seconds_per_point),
            "Training": "timed out" if math.isnan(row.training_seconds) else format_seconds(row.training_seconds),
            "Published training": format_seconds(row.published_training_seconds),
            "Calibration": format_seconds(row.calibration_seconds),
        }
        for row in values.itertuples()
    )
    method = f"One thread; means over the repetitions ({cells['repetition'].nunique()} in this run)."
    read_off = "The published times of k-NN regression are read off a figure."
    return Table(values, shown, [method, ESTIMATES, f"{OTHER_HARDWARE} {read_off}"])


def parallel_table(runs: pd.DataFrame) -> Table:
    """Set the time on one thread beside the time on all."""
    keys = runs[["measure", "variant", "examples"]].itertuples(index=False, name=None)
    theirs = [published.PARALLEL.get(key, (math.nan, math.nan)) for key in keys]
    values = runs.assign(
        speedup=runs["sequential_seconds"] / runs["parallel_seconds"],
        published_sequential_seconds=[sequential for sequential, _ in theirs],
        published_parallel_seconds=[parallel for _, parallel in theirs],
    )
    shown = pd.DataFrame(
        {
            "Measure": measure_label(row.measure),
            "Variant": VARIANT_LABELS[row.variant],
            "Examples": f"{row.examples:,}",
            "Sequential": _time(row.sequential_seconds, row.sequential_status),
            "Parallel": _time(row.parallel_seconds, row.parallel_status),
            "Threads": str(row.threads),
            "Speed-up": _ratio(row.speedup, joint_status([row.sequential_status, row.parallel_status])),
            "Published sequential": format_seconds(row.published_sequential_seconds),
            "Published parallel": format_seconds(row.published_parallel_seconds),
        }
        for row in values.itertuples()
    )
    method = "Training on 70% of the examples and predicting the other 30% in one call; one run of each."
    return Table(values, shown, [method, ESTIMATES, OTHER_HARDWARE])


def estimate_table(cells: pd.DataFrame) -> Table:
    """Store every cell that has both an estimate and a measurement, and show a line for each series."""
    values = estimate_errors(cells)
    lines = []
    for (measure, variant), errors in values.groupby(["measure", "variant"], sort=False):
        size = errors["relative_error"].abs()
        worst = errors.loc[size.idxmax()]
        lines.append(
            (
                measure_label(measure),
                VARIANT_LABELS[variant],
                f"{errors['n'].min():,} to {errors['n'].max():,}",
                f"{(size <= ESTIMATE_TOLERANCE).sum()} of {len(errors)}",
                f"{size.median():.1%}",
                f"{worst['relative_error']:+.1%} at n = {worst['n']:,}",
            )
        )
    header = [
        "Measure",
        "Variant",
        "n",
        f"Cells within {ESTIMATE_TOLERANCE:.0%}",
        "Median error",
        "Largest error",
    ]
    note = "Error: the estimated time for a point over the measured one, less 1. The CSV file has every cell."
    return Table(values, pd.DataFrame(lines, columns=header), [note])


def _time(seconds: float, status: str) -> str:
    return "timed out" if status == "timed_out" else format_seconds(seconds, estimated=status == "estimated")


def _ratio(ratio: float, status: str) -> str:
    if math.isnan(ratio):
        return BLANK
    # More than three digits of a ratio of times would be noise.
    text = f"{format_number(float(f'{ratio:.3g}'))}×"
    return f"≈ {text} (est.)" if status == "estimated" else text
