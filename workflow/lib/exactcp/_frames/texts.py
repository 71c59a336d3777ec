"""When a column of strings is text, and no id or category. The estimators and the command both go by this rule.

It reads the set of a column's different cells, so their order and their copies do not matter.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._frames.people import names_people
from exactcp._frames.words import MOST_WORDS, PERSONAL, PHRASE, Wording, hashes_in

_FEW_PHRASES, _MOST_CELLS = 30, 2000
_PHRASES_OF_A_COMMON_WORD, _FEWEST_COMMON_WORDS = 2, 5
_CELLS_FOR_A_PHRASE, _CELLS_FOR_A_PERSON = 2, 10
# Among many codes of letters, some groups recur by chance, and so do their hashes.
_WORDS_FOR_A_REPEAT = 10


class Strings(NamedTuple):
    """A column that is text, or that the rule may find to be."""

    is_declared: bool = False  # as text, by the user
    #: Once it has been text, these take the place of its spelling keys. A number that they lack has a key still.
    wordings: Mapping[float, Wording] | None = None

    @classmethod
    def of(cls, column: pd.Series) -> Self | None:
        """Return None where the type declares categories."""
        if holds_lists(column):
            return cls(is_declared=True, wordings={})
        return None if str(column.dtype).startswith(("category", "dictionary")) else cls()


def holds_lists(column: pd.Series) -> bool:
    """Tell whether the cells are lists of words, which is how a user declares text."""
    if not _allows_lists(column.dtype):
        return False
    filled = np.flatnonzero(pd.notna(column.values))
    return len(filled) > 0 and _is_list(column.iloc[filled[0]])


def _allows_lists(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype | pd.ArrowDtype) and dtype.kind == "O"


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def with_lists_joined(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with a string in place of each list of words."""
    for position in _may_hold_lists(table):
        column = table.iloc[:, position]
        if holds_lists(column):
            texts = [" ".join(map(str, cell)) if _is_list(cell) else cell for cell in column.tolist()]
            table = table.copy(deep=False)
            # As categories, since strings could pass for dates.
            table.isetitem(position, pd.Categorical(texts))
    return table


def _may_hold_lists(table: pd.DataFrame) -> list[int]:
    """Return the positions of the columns that neither their type nor their first cell rules out."""
    positions = np.flatnonzero([_allows_lists(dtype) for dtype in table.dtypes.tolist()])
    if not len(positions) or not len(table):
        return []
    firsts = table.iloc[:1].take(positions, axis=1).to_numpy(object)[0]
    return positions[[not isinstance(cell, str) for cell in firsts]].tolist()


def as_lists(cells: pd.Categorical) -> np.ndarray:
    """Return the cells in the form that declares them text."""
    lists = [(text,) for text in cells.categories]
    # A gap has the code −1.
    return np.fromiter([*lists, None], object)[cells.codes]


def telling_cells(heading: Any, numbers: Floats, wording: Callable[[float], Wording]) -> set[Wording]:
    """Return what the rule reads of a column whose cells have these hashes: nothing, if no new cell can make it text.

    Of very many different cells it reads those with the least hashes, which is a fair sample.
    """
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) < _FEW_PHRASES or names_people(str(heading)):
        return set()
    return set(map(wording, distinct[:_MOST_CELLS].tolist()))


def is_text(cells: Collection[Wording]) -> bool:
    return _Counts.of(cells).show_text()


def may_tip(cells: Collection[Wording]) -> bool:
    """Tell whether one more cell could change what `is_text` says. Where this says no, none can."""
    now = _Counts.of(cells)
    joined = now._replace(cells=now.cells + 1, words=now.words + MOST_WORDS)
    if now.show_text():
        worst = joined._replace(personal=now.personal + 1)
        return not worst.show_text()
    best = joined._replace(
        phrases=now.phrases + 1,
        wordings=now.wordings + 1,
        common_words=_FEWEST_COMMON_WORDS,
        repeats=now.repeats + MOST_WORDS,
    )
    return best.show_text()


class _Counts(NamedTuple):
    cells: int
    phrases: int
    personal: int
    wordings: int  # of the phrases, without their numbers and codes
    words: int  # in those
    repeats: int  # the words that an earlier wording has too
    common_words: int  # the different ones among those

    @classmethod
    def of(cls, cells: Iterable[Wording]) -> Self:
        forms = Counter(cell.form for cell in cells)
        wordings = {cell.plain for cell in cells if cell.form == PHRASE}
        uses = np.bincount(hashes_in(b"".join(wordings)), minlength=1)
        n_common = int(np.count_nonzero(uses >= _PHRASES_OF_A_COMMON_WORD))
        n_words = int(uses.sum())
        n_repeats = n_words - int(np.count_nonzero(uses))
        return cls(forms.total(), forms[PHRASE], forms[PERSONAL], len(wordings), n_words, n_repeats, n_common)

    def show_text(self) -> bool:
        return (
            _CELLS_FOR_A_PHRASE * self.phrases >= self.cells
            and _CELLS_FOR_A_PERSON * self.personal < self.cells
            and self.wordings > _FEW_PHRASES
            and self.common_words >= _FEWEST_COMMON_WORDS
            and _WORDS_FOR_A_REPEAT * self.repeats >= self.words
        )
