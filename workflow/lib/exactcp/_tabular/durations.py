"""Reading cells as times of day or as durations: 14:30, 2:30 PM, 26:30:00 or 1h 25m."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.numbers import MEND
from exactcp._tabular.table import Table, matching

CLOCK = r"(?i)^(?:(?P<d>\d+) days?,? )?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?\pZ?(?P<half>[ap]m)?$"
# A capital letter alone is no unit, since 2D and 5M are codes.
_UNITS = {"D": "d|(?i:days?)", "h": "h|(?i:hours?|hrs?)", "min": "m|(?i:minutes?|mins?)", "s": "s|(?i:seconds?|secs?)"}
_IN_UNITS = (
    "^" + "".join(rf"(?:(?P<{unit}>\d{{1,5}}(?:\.\d+)?) ?(?:{names}),? ?)?" for unit, names in _UNITS.items()) + "$"
)


def are_in_units(values: pa.Array) -> NDArray[np.bool_]:
    """Tell which distinct cells are durations such as 1h 25m. With one unit alone, as in 5m, they may be lengths."""
    if not matching(values, r"\d ?[dhmsDHMS]").any():
        return np.zeros(len(values), bool)
    amounts = pc.extract_regex(values, _IN_UNITS).drop_null().flatten()
    n_units = sum(bool(pc.any(pc.not_equal(of_unit, "")).as_py()) for of_unit in amounts)
    return matching(values, _IN_UNITS) & (n_units > 1)


def read_times(table: Table, column: int) -> NDArray[np.timedelta64]:
    """Return times of day as the time since midnight, and durations as they are."""
    filled = table.filled(column)
    is_clock = matching(filled, CLOCK, gap=True)
    if (wrong := ~is_clock & ~matching(filled, _IN_UNITS)).any():
        raise table.stray(column, wrong, "is not a time like the others", MEND)
    days, hours, minutes, seconds = np.where(is_clock, _amounts(filled, CLOCK), _amounts(filled, _IN_UNITS))
    hours = np.where(matching(filled, "(?i)[ap]m$"), hours % 12 + 12 * matching(filled, "(?i)pm$"), hours)
    return np.round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1e6).astype("m8[us]")


def _amounts(cells: pa.ChunkedArray, pattern: str) -> list[NDArray[np.float64]]:
    """Return the days, hours, minutes and seconds, with NaN where a cell does not match."""
    parts = pc.extract_regex(cells, pattern).flatten()[:4]
    return [np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts]
