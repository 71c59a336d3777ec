"""All that `exactcp_studies` uses of the library beyond its public names. Not for other programs."""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactcp._conformal.levels import exact_significance, in_set, significance
    from exactcp._estimators.refits import refits_of
    from exactcp._frames.times import in_days
    from exactcp._jit.compiler import bare_kernel, inline_kernel, kernel
    from exactcp._tabular import LoadedTable, as_cell, read_examples, read_matching
    from exactcp.measures._base import check_settings
    from exactcp.measures._samples import draw_sample, draw_samples

# Loaded on first use, so that a job that writes a table does not wait for numba.
_NAMES = {
    # Timing a part of a prediction that would take too long as a whole.
    "_estimators.refits": ["refits_of"],
    "measures._samples": ["draw_sample", "draw_samples"],
    # Reading stored p-values at a level exactly as the estimators do.
    "_conformal.levels": ["exact_significance", "in_set", "significance"],
    # Checking a config.
    "measures._base": ["check_settings"],
    # Storing dates and times as the estimators read them.
    "_frames.times": ["in_days"],
    # Compiling with the same cache.
    "_jit.compiler": ["bare_kernel", "inline_kernel", "kernel"],
    # Reading and writing users' tables as the command does.
    "_tabular": ["LoadedTable", "as_cell", "read_examples", "read_matching"],
}


def pilot_threshold(measure: Any) -> int:
    """The fewest examples from which a default measure draws a pilot."""
    return measure._pilot_from


def __getattr__(name: str) -> Any:
    for module, names in _NAMES.items():
        if name in names:
            return getattr(import_module(f"exactcp.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
