"""Effects and positions as the short texts of an explanation."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints

_MOST_NAMED = 3
_SHARE_OF_LARGEST = 0.08


def item(name: Any) -> str:
    """A name that holds a comma or a quotation mark is written as a JSON string."""
    text = str(name)
    return json.dumps(text, ensure_ascii=False) if "," in text or '"' in text else text


def listed(items: Iterable[str]) -> str:
    return ", ".join(items)


def largest(sizes: Floats, least: float) -> list[list[int]]:
    """Return for each row the few columns whose sizes are worth naming, from the largest."""
    columns = np.argsort(-sizes, axis=1, kind="stable")[:, :_MOST_NAMED]
    top = np.take_along_axis(sizes, columns, axis=1)
    counts = (top >= np.maximum(least, _SHARE_OF_LARGEST * top[:, :1])).sum(axis=1)
    return [of_row[:count] for of_row, count in zip(columns.tolist(), counts.tolist(), strict=True)]


def drivers(effects: Floats, least: float, names: Sequence[str]) -> list[str]:
    """Return "area (+), age (-)" for each row."""
    by_sign = [[f"{name} (-)" for name in names], [f"{name} (+)" for name in names]]
    rows = zip(largest(np.abs(effects), least), (effects > 0).tolist(), strict=True)
    return [listed(by_sign[raises[column]][column] for column in columns) for columns, raises in rows]


def similar(positions: Ints) -> list[str]:
    return [listed(map(str, row)) for row in positions.tolist()]
