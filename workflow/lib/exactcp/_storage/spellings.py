"""What a file holds of the cells behind a table's hashes: a category's spelling key, and a text's hashes of words.

It has just those of the examples, so that nothing is left of a row that was forgotten.
"""

from typing import Any

import numpy as np

from exactcp._arrays import Floats
from exactcp._frames.columns import Columns
from exactcp._frames.schema import CATEGORY
from exactcp._frames.texts import Strings
from exactcp._frames.words import Wording
from exactcp._storage.lessons import Record


def spellings_record(columns: Columns, parts: list[Floats]) -> Record:
    """`parts` are the rows of the examples."""
    if not columns.keys and not columns.strings:
        return {"keys": {}}
    spelt, strings = set(), {}
    for position in np.flatnonzero(np.equal(columns.kinds, CATEGORY)).tolist():
        numbers = np.unique(np.concatenate([rows[:, position] for rows in parts]))
        wordings = None
        if columns.is_worded(position):
            wordings = {number: _plain(each) for number, each in columns.keys_of(position, numbers).items()}
        else:
            spelt.update(numbers.tolist())
        if position in columns.strings:
            strings[position] = {"is_declared": columns.strings[position].is_declared, "wordings": wordings}
    return {"keys": {number: key for number, key in columns.keys.items() if number in spelt}, "strings": strings}


def restored_strings(record: Record) -> dict[int, Strings]:
    """A file of a release has none, so its strings stay categories."""
    strings = {}
    for position, fields in record.get("strings", {}).items():
        wordings = fields["wordings"]
        if wordings is not None:
            wordings = {number: _wording(*each) for number, each in wordings.items()}
        strings[position] = Strings(fields["is_declared"], wordings)
    return strings


def _plain(wording: Wording) -> list[Any]:
    return [wording.spelling, wording.form, wording.plain.hex(), wording.others.hex()]


def _wording(spelling: float, form: int, plain: str, others: str) -> Wording:
    return Wording(spelling, form, bytes.fromhex(plain), bytes.fromhex(others))
