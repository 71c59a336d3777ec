"""Numbers, written for reading."""

import numpy as np


def percent(share: float) -> str:
    return f"{share:.1%}"


def steps_text(count: int) -> str:
    return "1 step" if count == 1 else f"{count:,} steps"


def quantity(value: float, digits: int = 3) -> str:
    """Round to significant digits, but keep every digit before the point."""
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def digits_beside(value: float, width: float) -> int:
    """Return enough digits to tell the ends of an interval apart, however far from zero they lie."""
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.log10(np.divide(abs(value), width))
    return 4 + int(np.clip(np.nan_to_num(spread), 0, 12))
