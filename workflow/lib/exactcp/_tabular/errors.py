"""The error for a table that cannot be read, and the wording that its messages share."""

from collections.abc import Sequence

_LONGEST_QUOTE = 60
_LONGEST_LIST = 12


class TableError(ValueError):
    """A fault in a user's table. The message says where it is and needs no traceback."""


def quoted(text: str) -> str:
    """Return a cell for a message: shortened, and with control characters escaped."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def listed(texts: Sequence[str]) -> str:
    """Return the first few of `texts`, quoted, and a count of the rest."""
    shown = ", ".join(quoted(text) for text in texts[:_LONGEST_LIST])
    return shown if len(texts) <= _LONGEST_LIST else f"{shown} and {len(texts) - _LONGEST_LIST} more"
