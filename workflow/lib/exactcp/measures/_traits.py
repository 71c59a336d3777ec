"""What a measure can say of itself before it has seen any data."""

from exactcp.measures._base import Measure


def check_settings(measure: Measure) -> None:
    """Raise ValueError for a bad setting."""
    measure._check()
