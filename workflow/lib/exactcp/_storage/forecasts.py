"""A forecaster's history and its backtests as a record, and back."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from exactcp._forecast.backtest import Backtest
from exactcp._forecast.correction import Correction, Settings
from exactcp._forecast.errors import Errors
from exactcp._forecast.fit import ForecastFit, Given
from exactcp._forecast.layout import Layout
from exactcp._frames.cells import category_texts
from exactcp._frames.schema import CATEGORY, DATE, DURATION
from exactcp._frames.times import as_dates, in_days
from exactcp._jit.cache import source_stamp
from exactcp._storage.lessons import Record


def forecast_record(fitted: ForecastFit) -> Record:
    frame, y, groups = fitted.given
    tested = fitted.tested
    backtests = tested._asdict() | {"errors": tested.errors._asdict(), "correction": tested.correction._asdict()}
    return {
        "settings": fitted.settings._asdict(),
        "layout": asdict(fitted.layout),
        "columns": {name: _plain(cells, fitted.layout.kinds[name]) for name, cells in frame.items()},
        "y": y,
        "groups": groups,
        "cache": {"code": _code(), "backtests": backtests},
    }


def restored_forecast(record: Record) -> ForecastFit:
    """Only the code that made the backtests takes them back. Any other makes them anew."""
    tested = None
    if record["cache"]["code"] == _code():
        fields = record["cache"]["backtests"]
        parts = {"errors": Errors(**fields["errors"]), "correction": Correction(**fields["correction"])}
        tested = Backtest(**fields | parts)
    given = Given(pd.DataFrame(record["columns"]), record["y"], record["groups"])
    return ForecastFit.of(Settings(**record["settings"]), Layout(**record["layout"]), given, 1, tested)


def _code() -> str:
    return source_stamp(Path(__file__))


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
