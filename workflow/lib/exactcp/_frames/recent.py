"""The fits of the variants that were used last."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Fit = TypeVar("Fit")


class RecentFits(Generic[Fit]):
    """A small cache that threads share without a lock: it is replaced whole, and a lost entry costs only a fit."""

    def __init__(self, size: int = 4) -> None:
        self.size = size
        self.entries: dict[Hashable, Fit] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"size": self.size, "entries": {}}

    def get(self, key: Hashable, fit: Callable[[], Fit]) -> Fit:
        entries = self.entries
        found = entries[key] if key in entries else fit()
        others = [entry for entry in self.entries.items() if entry[0] != key]
        self.entries = dict([*others, (key, found)][-self.size :])
        return found
