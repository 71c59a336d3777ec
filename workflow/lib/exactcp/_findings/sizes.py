"""Coverage by the size of the answer, with a name for each band of sizes."""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats
from exactcp._evaluation.by_size import BANDS, rounded_widths, size_bands
from exactcp._evaluation.chance import coverage_interval
from exactcp._evaluation.folds import Outcome
from exactcp._findings.numbers import quantity

_FEWEST_DIGITS, _MOST_DIGITS = 3, 7


class Band(NamedTuple):
    name: str
    rows: int
    coverage: float
    low: float  # the 95% interval of the coverage
    high: float
    mean_size: float

    @classmethod
    def of(cls, name: str, outcome: Outcome, rows: Bools) -> Self:
        covered = outcome.covered[rows]
        low, high = coverage_interval(covered.sum(), len(covered), outcome.worth_within(rows))
        return cls(name, len(covered), covered.mean(), low, high, outcome.size[rows].mean())


def bands_of(outcome: Outcome, classifies: bool) -> list[Band]:
    """Return the bands that have rows, from the smallest answers up."""
    band_of_row = size_bands(outcome)
    numbers = np.unique(band_of_row)
    members = [band_of_row == number for number in numbers]
    names = map(_set_name, numbers) if classifies else _width_names([outcome.size[rows] for rows in members])
    bands = []
    for number, name, rows in zip(numbers, names, members, strict=True):
        band = Band.of(name, outcome, rows)
        # That an empty set misses is no matter of chance.
        bands.append(band if number else band._replace(high=0.0))
    return bands


def _set_name(labels: int) -> str:
    return {0: "empty", 1: "1 label", BANDS: f"{BANDS} labels or more"}.get(labels, f"{labels} labels")


def _width_names(bands: list[Floats]) -> list[str]:
    """Give each band's range, with as many digits as it takes to tell the bands apart."""
    ends = [rounded_widths(np.array([widths.min(), widths.max()])) for widths in bands]
    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        written = [(quantity(least, digits), quantity(most, digits)) for least, most in ends]
        if len({least for least, _ in written}) == len(bands):
            break
    return [least if least == most else f"{least} to {most}" for least, most in written]
