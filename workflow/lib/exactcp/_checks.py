"""Checks of arguments, whose messages name the argument, and warnings that point at the caller."""

import inspect
import warnings
from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

from exactcp._arrays import Floats

# Squares, and sums of many, must fit a float64.
LARGEST = 1e100

Function = TypeVar("Function", bound=Callable[..., Any])


class TableWarning(UserWarning):
    """Something in the caller's table. The command and `evaluate` divide tables themselves, and so pass over these."""


class GapWarning(TableWarning):
    """A gap in a column that never had one. The command leaves this to the estimator."""


class RowsWarning(UserWarning):
    """Something in the rows of one call. Of those with one `topic`, a command that works in batches shows the first."""

    def __init__(self, message: str, topic: str = "") -> None:
        super().__init__(message)
        self.topic = topic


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


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn at the nearest line outside the library."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("exactcp.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_false_discovery_rate(rate: object) -> None:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise ValueError(f"false_discovery_rate must be between 0 and 1; got {rate!r}.")


def refusing_sample_weight(function: Function) -> Function:
    """Say what to pass in its place. It stays out of the signature, where scikit-learn would take it as supported."""

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if "sample_weight" in keywords:
            raise TypeError(
                f"{function.__qualname__} takes no sample_weight, since the model learns from all rows alike. To let "
                "the examples stand for another population, pass `weights`, which count in the ranking alone."
            )
        return function(*arguments, **keywords)

    return cast(Function, checked)
