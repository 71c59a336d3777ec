"""Numbers and durations, written for reading."""

import pandas as pd

BLANK = "–"
_TIME_UNITS = (("years", 365.25 * 86400), ("days", 86400), ("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3))


def format_number(value: float | None, digits: int = 3) -> str:
    """Round to significant digits, keeping every digit before the point."""
    if value is None or pd.isna(value):
        return BLANK
    text = f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:#.{digits}g}".rstrip(".")
    return "0" if value == 0 else text.replace("inf", "∞")


def format_seconds(seconds: float | None, estimated: bool = False) -> str:
    """Write a duration in the unit that suits it; an estimate says that it is one."""
    if seconds is None or pd.isna(seconds):
        return BLANK
    # Up to 100 hours read better than days.
    fitting = [(unit, size) for unit, size in _TIME_UNITS if seconds >= size * (100 / 24 if unit == "days" else 1)]
    unit, size = fitting[0] if fitting else ("µs", 1e-6)
    text = f"{format_number(seconds / size)} {unit}"
    return f"≈ {text} (est.)" if estimated else text
