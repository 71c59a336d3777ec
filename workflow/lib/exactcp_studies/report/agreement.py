"""Compare the numbers that no clock enters with those of the reference run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from exactcp_studies.labels import dataset_label, measure_label
from exactcp_studies.report.exhibits import Exhibit
from exactcp_studies.storage import read_csv

# Allows for sums taken in another order, and for nothing that would change a rank.
TOLERANCE = 1e-9
_LABELS: dict[str, Callable[[Any], str]] = {"measure": measure_label, "dataset": dataset_label}


@dataclass(frozen=True)
class Difference:
    row: str
    column: str
    ours: float
    reference: float


@dataclass(frozen=True)
class Agreement:
    table: str
    compared: int
    differences: list[Difference]


def compare_tables(exhibits: Iterable[Exhibit], reference: Path) -> list[Agreement]:
    """Return an entry for each table with deterministic columns that the reference has too."""
    pairs = [(exhibit, reference / "tables" / f"{exhibit.name}.csv") for exhibit in exhibits]
    return [_compare(exhibit, path) for exhibit, path in pairs if exhibit.deterministic and path.exists()]


def changed_settings(config: Mapping[str, Any], reference: Path) -> list[str]:
    """Return the sections of the config that differ from the reference run's."""
    path = reference / "config.yaml"
    theirs = yaml.safe_load(path.read_text(encoding="utf-8")) if path.exists() else config
    return [key for key in config if key not in ("output_dir", "downloads") and config[key] != theirs.get(key)]


def _compare(exhibit: Exhibit, reference_path: Path) -> Agreement:
    ours, theirs = (_cells(exhibit, path) for path in (exhibit.files["csv"], reference_path))
    shared = [cell for cell in ours if cell in theirs]
    differences = []
    for row, column in shared:
        values = ours[row, column], theirs[row, column]
        if not np.isclose(*values, rtol=TOLERANCE, atol=0):
            label = ", ".join(
                f"{key} {_LABELS.get(key, str)(value)}" for key, value in zip(exhibit.keys, row, strict=True)
            )
            differences.append(Difference(label, column, *values))
    return Agreement(exhibit.title, len(shared), differences)


def _cells(exhibit: Exhibit, path: str | Path) -> dict[tuple[tuple[Any, ...], str], float]:
    """Return the filled cells by row and column. A reference may be older than some of the columns."""
    frame = read_csv(path).reindex(columns=[*exhibit.keys, *exhibit.deterministic])
    frame = frame.astype(dict.fromkeys(exhibit.keys, object)).fillna(dict.fromkeys(exhibit.keys, ""))
    return {
        (tuple(row[key] for key in exhibit.keys), column): row[column]
        for row in frame.to_dict("records")
        for column in exhibit.deterministic
        if not np.isnan(row[column])
    }
