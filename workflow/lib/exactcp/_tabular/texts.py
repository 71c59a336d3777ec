"""Which columns of a training table give their words to a measure that takes those."""

from dataclasses import replace

from exactcp._frames.cells import hashed
from exactcp._frames.schema import CATEGORY, TEXT, Column
from exactcp._frames.spellings import spelling_key
from exactcp._frames.texts import is_text, telling_cells
from exactcp._frames.words import wording_of
from exactcp._tabular.categories import different_texts
from exactcp._tabular.kinds import FREE_TEXT
from exactcp._tabular.table import Table


def declared_text(name: str, takes_words: bool) -> Column:
    if takes_words:
        return Column(name, TEXT, asked_for=True, has_words=True)
    return Column(name, CATEGORY, left_out=FREE_TEXT)


def with_words(table: Table, position: int, column: Column) -> Column:
    """Return the column as text, if the rule says so. Cells that repeat enough to be categories stay those too."""
    if column.kind != CATEGORY or position in table.categorical:
        return column
    cells = different_texts(table, position)
    numbers = hashed(cells)
    spellings = dict(zip(numbers.tolist(), cells, strict=True))
    if not is_text(telling_cells(column.name, numbers, lambda number: wording_of(spelling_key(spellings[number])))):
        return column
    return replace(column, kind=TEXT if column.left_out else CATEGORY, left_out=None, has_words=True)
