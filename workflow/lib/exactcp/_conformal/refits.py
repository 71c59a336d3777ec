"""Predictions that are a sum of like refits, which a stopwatch can sample when a whole one takes too long."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any


class Refits(Sequence[Callable[[], object]]):
    """The calls `refit(i, j)` for all i < `outer` and j < `inner`, made on demand."""

    def __init__(self, refit: Callable[[int, int], object], outer: int, inner: int) -> None:
        self._refit, self._inner, self._steps = refit, inner, range(outer * inner)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, step: Any) -> Any:
        return partial(self._refit, *divmod(self._steps[step], self._inner))
