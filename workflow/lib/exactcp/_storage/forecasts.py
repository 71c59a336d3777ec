"""A forecaster's history and its backtests as a record, and back."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from exactcp._forecast.backtest import Backtest
from exactcp._forecast.clock import as_dates
from exactcp._forecast.correction import Correction, Settings
from exactcp._forecast.errors import Errors
from exactcp._forecast.fit import ForecastFit, Given
from exactcp._forecast.history import Layout
from exactcp._frames.cells import category_texts
from exactcp._frames.schema import CATEGORY, DATE, DURATION
from exactcp._frames.times import in_days
from exactcp._storage.lessons import Record
from exactcp._version import VERSION


def forecast_record(fitted: ForecastFit) -> Record:
    frame, y, groups = fitted.given
    errors, correction, trust = fitted.tested
    return {
        "settings": fitted.settings._asdict(),
        "layout": asdict(fitted.layout),
        "columns": {name: _plain(cells, fitted.layout.kinds[name]) for name, cells in frame.items()},
        "y": y,
        "groups": groups,
        # Only a cache. The next release may forecast in another way, and then backtests anew.
        "tested": {"by": VERSION, "errors": errors._asdict(), "correction": correction._asdict(), "trust": trust},
    }


def restored_forecast(record: Record) -> ForecastFit:
    given = Given(pd.DataFrame(record["columns"]), record["y"], record["groups"])
    cache = record["tested"]
    tested = None
    if cache["by"] == VERSION:
        tested = Backtest(Errors(**cache["errors"]), Correction(**cache["correction"]), cache["trust"])
    return ForecastFit.of(Settings(**record["settings"]), Layout(**record["layout"]), given, 1, tested)


def _plain(cells: pd.Series, kind: str) -> np.ndarray:
    """Return an array that needs no pickle, and that is read as the column is."""
    values = cells.to_numpy()
    if values.dtype.kind in "biufMm":
        return values
    if kind == CATEGORY:
        codes, texts = category_texts(cells)
        return np.array([*texts, None], object)[codes]
    if kind in (DATE, DURATION):
        dates = as_dates(in_days(cells))
        return dates if kind == DATE else dates - np.datetime64(0, "us")
    return cells.to_numpy(float, na_value=np.nan)
