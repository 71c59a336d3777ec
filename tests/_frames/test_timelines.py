"""Which column is the time, and which name the series."""

import numpy as np
import pandas as pd
import pytest

from exactcp._frames.timelines import series_of, time_of

DAYS = pd.date_range("2024-01-01", periods=40)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"year": range(1980, 2020), "sold": DAYS}, "sold"),
        ({"FiscalYear": range(1980, 2020)}, "FiscalYear"),
        ({"month": pd.period_range("2014-01", periods=40, freq="M").astype(str)}, "month"),
        ({"units": range(1980, 2020)}, None),
        ({"years": range(40)}, None),
        ({"birth_year": range(1980, 2020), "dob": DAYS}, None),
        ({"sold": DAYS.where(DAYS.day != 5)}, None),
        ({"shipped": np.roll(DAYS + pd.Timedelta("9D"), 5), "sold": DAYS[::-1]}, "sold"),
        ({"Year_Built": np.roll(range(1950, 1990), 5), "Year_Sold": np.roll(range(1980, 2020), 5)}, "Year_Sold"),
    ],
)
def test_the_time_is_a_whole_column_of_dates_or_else_of_years(columns, expected):
    assert time_of(pd.DataFrame(columns)) == expected


def panel(**levels):
    return pd.MultiIndex.from_product([*levels.values(), DAYS], names=[*levels, "day"]).to_frame(index=False)


def test_a_number_names_the_series_and_a_coarser_column_does_not():
    table = panel(store=range(12)).assign(region=lambda rows: (rows.store % 3).map("r{}".format))
    assert series_of(table.sample(frac=0.8, random_state=0), "day") == ["store"]


def test_a_name_is_preferred_to_a_number_that_goes_with_it():
    table = panel(area=[70, 85, 90]).assign(shop=lambda rows: rows.area.map("shop {}".format))
    assert series_of(table, "day") == ["shop"]


def test_several_columns_name_the_series_together_though_a_row_stands_twice():
    table = panel(store=range(3), item=list("abcd"))
    assert series_of(pd.concat([table, table[:2]]), "day") == ["store", "item"]


def test_one_series_and_a_log_have_none():
    rng = np.random.default_rng(0)
    assert series_of(pd.DataFrame({"day": DAYS, "offer": rng.integers(2, size=40)}), "day") == []
    log = pd.DataFrame({"day": rng.integers(1000, size=4000), "area": rng.integers(400, size=4000)})
    assert log.duplicated().mean() < 0.02
    assert series_of(log, "day") == []
