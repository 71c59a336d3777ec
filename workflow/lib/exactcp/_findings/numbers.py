"""Numbers, written for reading."""

import numpy as np


def percent(share: float) -> str:
    return f"{share:.1%}"


def quantity(value: float, digits: int = 3) -> str:
    """Round to significant digits, but keep every digit before the point."""
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"
