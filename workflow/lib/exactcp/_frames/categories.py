"""The categories that the examples have, and which of them a later cell means."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._checks import TableWarning, warn
from exactcp._frames.cells import distinct_numbers, hashed, kind_of
from exactcp._frames.schema import CATEGORY, EMPTY, NUMBER
from exactcp._frames.spellings import is_code, spellings_in_use, standard_spelling

Keys = Mapping[float, Any]  # a spelling key, or the `Wording` that stands for one


class Categories:
    """Those of one column. Each is the number of a spelling, and `keys` gives the spelling key of such a number."""

    def __init__(self, numbers: Floats, keys: Keys) -> None:
        distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        self.counts = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
        self.in_use = spellings_in_use(self.counts, lambda number: keys.get(number, number))
        self.respelt = {
            number: standard
            for number in self.counts
            if (standard := standard_spelling(number, self.in_use[keys.get(number, number)])) != number
        }

    @cached_property
    def _sole_spellings(self) -> set[float]:
        return {spellings[0] for spellings in self.in_use.values() if len(spellings) == 1}

    def are_standard(self, numbers: Floats) -> bool:
        """Tell whether each cell is a gap, or a known category in the one spelling that the examples use for it."""
        return distinct_numbers(numbers) <= self._sole_spellings

    def standard(self, numbers: Floats, keys: Keys) -> Floats:
        """Return the numbers with each spelling replaced by the one that the examples use."""
        if self.are_standard(numbers):
            return numbers
        codes, distinct = pd.factorize(numbers)
        return np.append([self._standard(number, keys) for number in distinct.tolist()], np.nan)[codes]

    def _standard(self, number: float, keys: Keys) -> float:
        if number in self.counts or number not in keys:
            return self.respelt.get(number, number)
        key = keys[number]
        # A file of exactcp 0.1 has no keys. There a key can still match the category that is spelt like it.
        if key not in self.in_use and isinstance(key, str):
            key = hashed([key])[0]
        return standard_spelling(number, self.in_use.get(key, []))

    def check(self, column: pd.Series, numbers: Floats, keys: Keys, warn_of_new: bool) -> None:
        """Refuse cells that are no longer text, unless it is certain which categories they mean."""
        codes, distinct = pd.factorize(numbers)
        is_new = np.array([self._standard(number, keys) not in self.counts for number in distinct.tolist()], bool)
        is_doubtful = any(len(self.in_use.get(keys[number], ())) > 1 for number in distinct.tolist())
        if not (is_new.any() or is_doubtful):
            return
        new = column[np.append(is_new, False)[codes]].drop_duplicates()
        kind, are_all_new = kind_of(column), bool(is_new.all())
        if kind == NUMBER and not pd.api.types.is_bool_dtype(column):
            has_codes = any(isinstance(key, str) and is_code(key) for key in self.in_use)
            is_doubtful = is_doubtful or _may_be_rounded(new) or (are_all_new and not has_codes)
        else:
            is_doubtful = are_all_new and kind not in (CATEGORY, EMPTY, None) and not isinstance(new.iloc[0], str)
        if is_doubtful and self.counts:
            raise ValueError(
                f"The column {column.name!r} held categories in fit, but now has {kind}s such as "
                f"{column.dropna().tolist()[:3]}, which cannot be matched to them for certain. Read it as text."
            )
        if warn_of_new and len(new):
            shown = ", ".join(map(repr, new.tolist()[:5])) + ", ..." * (len(new) > 5)
            warn(f"The column {column.name!r} has categories that no example has: {shown}.", TableWarning)


def _may_be_rounded(codes: pd.Series) -> bool:
    floats: Any = np.abs(codes.to_numpy(getattr(codes.dtype, "numpy_dtype", None)))
    return floats.dtype.kind == "f" and bool((np.spacing(floats) > 1).any())
