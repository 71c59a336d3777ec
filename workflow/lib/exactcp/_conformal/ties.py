"""The one comparison with a tie band, for arrays and for compiled loops alike."""

from typing import Any

from numba.extending import register_jitable


@register_jitable
def compare(scores: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """Return whether scores lie above the test score whose band runs from `low` to `high`, and above or level."""
    return scores > high, scores >= low
