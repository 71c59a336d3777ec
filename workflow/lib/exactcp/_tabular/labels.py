"""Reading cells as class labels, which stay as they were typed."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.spellings import spelling_key
from exactcp._tabular import limits
from exactcp._tabular.errors import TableError, listed, quoted
from exactcp._tabular.kinds import NO, YES
from exactcp._tabular.table import BLANKS, SPREADSHEET_ERRORS, Table

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_ANSWERS = dict.fromkeys([*YES, "1"], True) | dict.fromkeys([*NO, "0"], False)


def read_labels(table: Table, column: int, known: Collection[str] | None = None) -> NDArray[np.str_]:
    """Return a column's labels. `known` are the training file's, where this is a test file."""
    text = table.text(column)
    if pa.types.is_floating(table.columns[column].type):
        text = pc.if_else(pc.is_null(table.columns[column], nan_is_null=True), "", text)
    cells = text.combine_chunks().dictionary_encode()
    # An accent is the same letter whether it is stored with it or after it.
    labels = [unicodedata.normalize("NFC", label) for label in cells.dictionary.to_pylist()]
    labels = _in_known_answers(labels, known or ())
    codes = cells.indices.to_numpy()
    counts: Counter[str] = Counter()
    for label, count in zip(labels, np.bincount(codes).tolist(), strict=True):
        counts[label] += count

    def place(label: str) -> str:
        return table.place(int(np.argmax(codes == labels.index(label))), column)

    if len(counts) > limits.MAX_CLASSES:
        raise TableError(
            f"{table.source}, column {quoted(table.names[column])} has {len(counts):,} different labels, "
            f"over the limit of {limits.MAX_CLASSES:,}. If it holds quantities, the task is regression."
        )
    for label in counts:
        if fault := _fault(label):
            raise TableError(f"{place(label)}: {fault}.")

    trained = set(() if known is None else known)
    spellings = {spelling_key(label): label for label in trained}
    for label, count in counts.most_common():
        twin = spellings.setdefault(spelling_key(label), label)
        if twin == label or label in trained:
            continue
        doubt = f"{place(label)}: the label {quoted(label)} looks like {quoted(twin)}"
        # aa and Aa can be two classes, but hardly if one is seen once or was never trained on.
        if twin in trained or count == 1 < counts[twin]:
            raise TableError(f"{doubt}. Spell them alike, or make them differ by more.")
        warnings.warn(f"{doubt}; they are taken as two classes.", stacklevel=2)

    if known is None and (blanks := [label for label in counts if label.lower() in BLANKS]):
        warnings.warn(
            f"{place(blanks[0])}: {quoted(blanks[0])} is taken as a class. "
            "If it marks a gap, set the `drop_unlabelled` option.",
            stacklevel=2,
        )
    lone = [label for label, count in counts.items() if count == 1]
    if lone and known is None:
        warnings.warn(f"{place(lone[0])}: only one row has the label {listed(lone)}.", stacklevel=2)
    return np.array(labels, dtype=np.str_)[codes]


def _in_known_answers(labels: list[str], known: Collection[str]) -> list[str]:
    """Where the classes are a yes and a no, write any other yes or no as they are: False is 0, and TRUE is true."""
    answers = [_ANSWERS.get(spelling_key(label)) for label in known]
    if None in answers or len(set(answers)) < len(answers):
        return labels
    spellings = dict(zip(answers, known, strict=True))
    return [spellings.get(_ANSWERS.get(spelling_key(label)), label) for label in labels]


def _fault(label: str) -> str | None:
    if not label:
        return "the label is empty. Fill it in, remove the row or set the `drop_unlabelled` option"
    if label in (*SPREADSHEET_ERRORS, "#N/A"):
        return f"{quoted(label)} is a spreadsheet error, not a label"
    if len(label) > limits.MAX_LABEL_LENGTH:
        return f"the label {quoted(label)} is over the limit of {limits.MAX_LABEL_LENGTH} characters"
    if _CONTROL_CHARACTER.search(label):
        return f"the label {quoted(label)} holds a control character"
    return None
