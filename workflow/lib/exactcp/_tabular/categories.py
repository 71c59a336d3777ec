"""Reading cells as categories, each in the spelling that the training table uses."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exactcp._frames.spellings import spelling_key, spellings_in_use, standard_spelling
from exactcp._tabular.errors import listed, quoted
from exactcp._tabular.table import BLANKS, Table, matching


def read_texts(table: Table, column: int) -> pd.Categorical:
    """Return a column's cells as they are spelt."""
    return _categorical(*_distinct(table, column)[1:])


def different_texts(table: Table, column: int) -> list[str]:
    """Return the spellings that `read_texts` would give."""
    return list(dict.fromkeys(_distinct(table, column)[1]))


def _distinct(table: Table, column: int) -> tuple[pa.Array, list[str], np.ndarray]:
    """Return the different cells as they are stored and as text, and each row's position among them."""
    filled = table.filled(column, BLANKS)
    distinct = filled.unique().drop_null()
    codes = np.asarray(pc.index_in(filled, distinct).fill_null(-1))
    # An accent is the same letter whether it is stored with it or after it, and a space is a space.
    texts = [" ".join(unicodedata.normalize("NFC", text).split()) for text in distinct.to_pylist()]
    return distinct, texts, codes


def read_categories(table: Table, column: int, known: Mapping[str, int] | None, warns: bool = True) -> pd.Categorical:
    """Return a column's categories. `known` counts those of the training table, where this is a later one."""
    distinct, texts, codes = _distinct(table, column)
    counts = _counted(texts, codes) if known is None else known
    in_use = spellings_in_use(counts, spelling_key)
    alike = [in_use.get(spelling_key(text), []) for text in texts]
    standard = list(map(standard_spelling, texts, alike))
    is_new = np.array([text not in counts for text in standard], bool)
    # A spreadsheet rounds a long code to 1.23457E+11, and a stored 1 could be the 01 or the 1 of another table.
    is_either = [len(each) > 1 and table.stores_numbers(column) for each in alike]
    if (doubtful := is_new & matching(distinct, r"^[\d.,]+[eE]\+\d+$") | np.array(is_either, bool)).any():
        problem = "cannot be matched to a category of the training table for certain"
        raise table.stray(column, np.append(doubtful, False)[codes], problem, "Save the column as text.")
    if not warns:
        return _categorical(standard, codes)
    place = f"{table.source}, column {quoted(table.names[column])}"
    if respelt := {text: f"as {quoted(to)}" for text, to in zip(texts, standard, strict=True) if text != to}:
        warnings.warn(f"{place}: read {listed(list(respelt), list(respelt.values()))}.", stacklevel=2)
    if new := sorted({text for text in standard if text not in counts}):
        warnings.warn(f"{place}: the categories {listed(new)} are not in the training table.", stacklevel=2)
    return _categorical(standard, codes)


def count_spellings(cells: Any) -> dict[str, int]:
    """Return the number of rows of each, the commonest first."""
    cells = pd.Categorical(cells)
    return _counted(cells.categories.tolist(), cells.codes)


def _counted(texts: list[str], codes: np.ndarray) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes[codes >= 0], minlength=len(texts)).tolist(), strict=True):
        counts[text] += count
    return dict(counts.most_common())


def _categorical(texts: list[str], codes: np.ndarray) -> pd.Categorical:
    places = {text: place for place, text in enumerate(sorted(set(texts)))}
    new_codes = np.array([*(places[text] for text in texts), -1])
    return pd.Categorical.from_codes(new_codes[codes], pd.Index(list(places)), validate=False)
