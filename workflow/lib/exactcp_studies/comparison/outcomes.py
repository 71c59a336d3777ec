"""Stored predictions: joined from their shards, and read back with CP and ICP on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]
METHODS = ("cp", "icp")


@dataclass(frozen=True)
class Outcome:
    """One method's predictions: `classes` for classification, `intervals` for regression."""

    y: NDArray[Any]
    p: NDArray[np.float64]
    classes: NDArray[np.str_] | None
    intervals: NDArray[np.float64] | None


def merge(shards: Sequence[Arrays]) -> Arrays:
    """Join shards, given in order."""
    return {
        name: values if name.endswith("_classes") else np.concatenate([shard[name] for shard in shards])
        for name, values in shards[0].items()
    }


def outcome(stored: Arrays, method: str, *, all_rows: bool = False) -> Outcome:
    """Return a method's predictions on the rows that full CP ran, or on all of its own."""
    kept = np.isin(stored[f"{method}_rows"], stored["cp_rows"]) | all_rows
    intervals = stored.get(f"{method}_intervals")
    return Outcome(
        stored[f"{method}_y"][kept],
        stored[f"{method}_p"][kept],
        stored.get(f"{method}_classes"),
        None if intervals is None else intervals[kept],
    )
