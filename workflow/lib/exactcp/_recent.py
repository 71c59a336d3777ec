"""A small cache of what was worked out last, such as a fit or a sorted order."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Threads share it without a lock: it is replaced whole, and a lost entry is only worked out again."""

    size = 4

    def __init__(self) -> None:
        self.entries: dict[Hashable, Value] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"entries": {}}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        entries = self.entries
        found = entries[key] if key in entries else make()
        others = [entry for entry in self.entries.items() if entry[0] != key]
        self.entries = dict([*others, (key, found)][-self.size :])
        return found
