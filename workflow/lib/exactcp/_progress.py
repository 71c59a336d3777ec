"""A progress bar for long work. It shows on a terminal only, and only once the work has taken a while."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_QUIET_SECONDS = 1


class _Bar(tqdm):
    monitor_interval = 0  # or tqdm leaves a thread running in the caller's program, even where it shows nothing


def progress(label: str, unit: str, total: int | None = None, steps: Iterable[Any] | None = None) -> Any:
    return _Bar(steps, label, total, leave=False, unit=unit, disable=None, delay=_QUIET_SECONDS)
