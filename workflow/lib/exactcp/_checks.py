"""Checks of arguments, whose messages name the argument, and warnings that point at the caller."""

import inspect
import warnings
from numbers import Integral, Real

import numpy as np

from exactcp._arrays import Floats

# Squares, and sums of many, must fit a float64.
LARGEST = 1e100


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not int(value) >= 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 1 / LARGEST <= float(value) <= LARGEST:
        raise ValueError(f"{name} must be a positive number, from {1 / LARGEST:g} to {LARGEST:g}; got {value!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_magnitude(name: str, values: Floats, advice_on_gaps: str = "") -> None:
    if values.min() >= -LARGEST and values.max() <= LARGEST:
        return
    if not np.isfinite(values).all():
        raise ValueError(f"Input {name} contains NaN or infinity. {advice_on_gaps}".rstrip())
    raise ValueError(f"Input {name} has values beyond ±{LARGEST:g}, whose squares may overflow. Rescale it.")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest line outside the library."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("exactcp."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_false_discovery_rate(rate: object) -> None:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise ValueError(f"false_discovery_rate must be between 0 and 1; got {rate!r}.")
