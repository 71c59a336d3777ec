"""The page of `exactcp forecast`: a picture of each of the largest series, and a short table."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._findings import pictures
from exactcp._findings.numbers import digits_beside, quantity
from exactcp._findings.templates import render
from exactcp._frames.timelines import time_values

_SERIES_SHOWN = 12
_TABLE_ROWS = 24
_INCHES_ALONE, _INCHES_AMONG_OTHERS = (8.5, 3.8), (4.6, 3.0)


def render_forecast_page(
    forecaster: Any,
    rows: pd.DataFrame,
    answers: pd.DataFrame,
    *,
    level: float,
    target: str,
    source: str,
    warnings: Sequence[str],
) -> str:
    """Return the page. `answers` are those of `predict_frame` for the `rows`, at the `level`."""
    members = _series_by_size(forecaster, rows, answers)
    shown = members[:_SERIES_SHOWN]
    inches = _INCHES_ALONE if len(shown) == 1 else _INCHES_AMONG_OTHERS
    steps = forecaster.steps_ahead(rows)
    times = _written_times(rows[forecaster.time_])
    series = []
    for places in shown:
        draw = partial(pictures.draw_forecast, forecaster, rows.iloc[places], answers.iloc[places], level)
        listed = _first_and_last(places, _TABLE_ROWS // len(shown))
        series.append(
            {
                "key": [_written_value(rows[name].iloc[places[0]]) for name in forecaster.series_],
                "picture": pictures.picture(draw, inches),
                "rows": list(_table_rows(times.iloc[listed], steps[listed], answers.iloc[listed])),
            }
        )
    return render(
        "forecast_page.html",
        forecaster=forecaster,
        series=series,
        n_series=len(members),
        n_rows=len(rows),
        n_listed=sum(len(each["rows"]) for each in series),
        n_infinite=int(np.isinf(answers.upper - answers.lower).sum()),
        farthest=int(steps.max(initial=0)),
        level=f"{100 * level:.10g}%",
        target=target,
        source=source,
        warnings=warnings,
    )


def _series_by_size(forecaster: Any, rows: pd.DataFrame, answers: pd.DataFrame) -> list[Ints]:
    """Return the places of each series' rows in the order of time. The series with the largest forecasts leads."""
    if rows.empty:
        return []
    order = np.argsort(time_values(rows[forecaster.time_]), kind="stable")
    members = [order]
    if forecaster.series_:
        numbers = rows.groupby(forecaster.series_, dropna=False, observed=True, sort=False).ngroup().to_numpy()
        members = [places.to_numpy() for _, places in pd.Series(order).groupby(numbers[order])]
    sizes = answers.prediction.abs().to_numpy()
    return sorted(members, key=lambda places: -sizes[places].mean())


def _first_and_last(places: Ints, most: int) -> Ints:
    return places if len(places) <= most else np.append(places[: most - 1], places[-1])


def _table_rows(times: pd.Series, steps: Ints, answers: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for time, ahead, answer in zip(times, steps, answers.itertuples(), strict=True):
        shown = partial(quantity, digits=digits_beside(answer.prediction, answer.upper - answer.lower))
        yield {
            "time": time,
            "steps": ahead,
            "prediction": shown(answer.prediction),
            "interval": f"{shown(answer.lower)} to {shown(answer.upper)}",
        }


def _written_times(times: pd.Series) -> pd.Series:
    """As a column, pandas leaves out the time of day where all are at midnight."""
    return times.map(_written_value) if pd.api.types.is_numeric_dtype(times) else times.astype(str)


def _written_value(value: Any) -> str | None:
    """Return None for a gap. A file's store 7 is read as 7.0, and is written as it was."""
    if pd.isna(value):
        return None
    return f"{value:.15g}" if isinstance(value, float) else str(value)
