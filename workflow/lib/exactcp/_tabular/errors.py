"""The error for a table that cannot be read, and the wording that its messages share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest

_LONGEST_QUOTE = 60
_LONGEST_LIST = 12


class TableError(ValueError):
    """A fault in a user's table. The message says where it is and needs no traceback."""


class Faults:
    """Gathers the faults of a table's columns, so that one run shows them all."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._messages: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Note a `TableError` of the block, and go on."""
        try:
            yield
        except TableError as error:
            self._messages.append(str(error))

    def check(self) -> None:
        """Raise one error for all that was noted."""
        if len(self._messages) == 1:
            raise TableError(self._messages[0])
        if self._messages:
            lines = [message.removeprefix(f"{self._source}, ") for message in self._messages]
            raise TableError("\n  ".join([f"{self._source} has {len(lines)} columns at fault:", *lines]))


def quoted(text: str) -> str:
    """Return a cell for a message: shortened, and with control characters escaped."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def listed(texts: Sequence[str], notes: Sequence[str] = ()) -> str:
    """Return the first few of `texts`, quoted and with their `notes`, and a count of the rest."""
    noted = islice(zip_longest(texts, notes), _LONGEST_LIST)
    shown = ", ".join(quoted(text) + (f" ({note})" if note else "") for text, note in noted)
    return shown if len(texts) <= _LONGEST_LIST else f"{shown} and {len(texts) - _LONGEST_LIST} more"
