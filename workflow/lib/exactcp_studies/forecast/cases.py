"""Tables whose last rows are asked about, as a user would. All but `texas` are made up."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.stats import norm

from exactcp_studies.forecast.catalogue import LEVEL
from exactcp_studies.forecast.singles import from_r

_WIDTH_OF_UNIT_NOISE = 2 * norm.ppf((1 + LEVEL) / 2)


class Case(NamedTuple):
    table: pd.DataFrame  # in the order of time, with the target `y`
    asked: int  # rows at a time
    rounds: int = 1  # the outcomes of one round are known in the next
    ideal_width: float = np.nan  # that of someone who knows the signal, where all else is even noise

    def parts(self) -> Iterator[pd.DataFrame]:
        """Yield the first history, and then the rows of each round."""
        known = len(self.table) - self.rounds * self.asked
        yield self.table.iloc[:known]
        for start in range(known, len(self.table), self.asked):
            yield self.table.iloc[start : start + self.asked]


def _seasons(rng: Generator) -> Case:
    days, noise = pd.date_range("2018-01-01", periods=5 * 365), 5
    wave = 100 + 40 * np.sin(2 * np.pi * days.day_of_year / 365)
    table = pd.DataFrame({"day": days, "y": rng.normal(wave, noise)})
    return Case(table, asked=365, ideal_width=noise * _WIDTH_OF_UNIT_NOISE)


def _hours(rng: Generator) -> Case:
    hours = pd.date_range("2024-01-01", periods=120 * 24, freq="h")
    rush = np.exp(-((hours.hour - 17) ** 2) / 8)
    share = np.where(hours.day_of_week < 5, 1, 0.3)
    table = pd.DataFrame({"at": hours, "y": rng.poisson(share * (20 + 200 * rush))})
    return Case(table, asked=14 * 24)


def _line(rng: Generator) -> Case:
    days, noise = pd.date_range("2019-01-01", periods=750), 3
    trend = 50 + 0.5 * np.arange(len(days))
    table = pd.DataFrame({"day": days, "y": rng.normal(trend, noise)})
    return Case(table, asked=60, ideal_width=noise * _WIDTH_OF_UNIT_NOISE)


def _stores(rng: Generator) -> Case:
    weeks, codes = pd.date_range("2021-01-03", periods=156, freq="W"), np.arange(1, 21)
    shape = len(weeks), len(codes)
    sizes = rng.uniform(3, 12, len(codes))
    wander = rng.normal(0, 0.01, shape).cumsum(axis=0)
    december = np.where(weeks.month == 12, 0.4, 0)
    sales = np.exp(rng.normal(sizes + wander + december[:, None], 0.05))
    table = pd.DataFrame({"store": np.tile(codes, len(weeks)), "week": weeks.repeat(len(codes)), "y": sales.ravel()})
    return Case(table, asked=13 * len(codes))


def _texas(rng: Generator) -> Case:
    houses = from_r("ggplot2", "txhousing").dropna(subset="sales")
    months = pd.to_datetime(houses[["year", "month"]].assign(day=1))
    table = pd.DataFrame({"city": houses.city, "month": months, "y": houses.sales}).sort_values(["month", "city"])
    return Case(table, asked=int((months >= "2014-08-01").sum()))


def _house_sales(rng: Generator) -> Case:
    days = np.sort(rng.integers(1000, size=4000))
    areas = rng.uniform(40, 200, len(days)).round()
    prices = areas * np.exp(rng.normal(1 + days / 1500, 0.08))
    table = pd.DataFrame({"sold": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"), "area": areas, "y": prices})
    return Case(table, asked=int((days >= 910).sum()))


def _fortnights(rng: Generator) -> Case:
    days = pd.date_range("2021-01-01", periods=800 + 40 * 14)
    offers = rng.integers(2, size=len(days))
    walk = 200 + rng.normal(size=len(days)).cumsum()
    table = pd.DataFrame({"day": days, "offer": offers, "y": rng.normal(walk + 5 * offers, 1)})
    return Case(table, asked=14, rounds=40)


MAKERS: dict[str, Callable[[Generator], Case]] = {
    "seasons": _seasons,
    "hours": _hours,
    "line": _line,
    "stores": _stores,
    "texas": _texas,
    "house_sales": _house_sales,
    "fortnights": _fortnights,
}
