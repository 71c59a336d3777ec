"""The words of a text as hashes, in any script. They depend on the cell alone, so nothing is learnt.

The hashes are a part of the file format. In a bag, a fixed number of columns hold them, three to a float.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from exactcp._arrays import Floats
from exactcp._frames.cells import hashed
from exactcp._frames.people import is_personal

MOST_WORDS, MOST_CHARACTERS = 72, 2000  # that are read of a cell
_BITS, _WORDS_A_FLOAT = 17, 3
N_HASHES = 2**_BITS  # of which 0 stands for no word
N_WORD_COLUMNS = MOST_WORDS // _WORDS_A_FLOAT
_SHIFTS = _BITS * np.arange(_WORDS_A_FLOAT)
_HASH = np.dtype("<u4")

#: The *form* of a cell: several plain words, a person's name or an address, or anything else.
PHRASE, PERSONAL, OTHER = range(3)

# In Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, each pair of characters stands for a word.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")
_OF_A_CODE = re.compile(r"[\d@_\\=]|://|\w\.\w")
_LONG_WORD, _PAIRS_OF_A_PHRASE = 4, 4


class Wording(NamedTuple):
    """All that is kept of a text. Neither its letters nor the order of its words are."""

    spelling: float  # the hash of its spelling key
    form: int
    plain: bytes  # the hashes of its plain words, ascending
    others: bytes  # those of its numbers, its symbols and the parts of its codes


@lru_cache(maxsize=4096)
def wording_of(key: str) -> Wording:
    """Return that of a spelling key, which has no capitals."""
    parts = _UNSPACED.sub(r" \1 ", key[:MOST_CHARACTERS]).split()
    chunks = [_chunk(part) for part in parts]
    are_plain = {word: chunk.is_plain for chunk in chunks for word in chunk.hashes}
    words = sorted(list(are_plain)[:MOST_WORDS])
    plain = np.array([word for word in words if are_plain[word]], _HASH)
    others = np.array([word for word in words if not are_plain[word]], _HASH)
    return Wording(float(hashed([key])[0]), _form(chunks), plain.tobytes(), others.tobytes())


class _Chunk(NamedTuple):
    """What stands between two spaces."""

    words: list[str]
    hashes: list[int]
    is_plain: bool  # if it is no number, code, link or symbol
    is_unspaced: bool


@lru_cache(maxsize=2**15)
def _chunk(text: str) -> _Chunk:
    is_unspaced = bool(_UNSPACED.match(text))
    if is_unspaced:
        words = [text[start : start + 2] for start in range(max(len(text) - 1, 1))]
    else:
        words = "".join(map(_spaced, text)).split()
    hashes = hashed(words).astype(np.int64) % (N_HASHES - 1) + 1
    is_plain = any(map(str.isalpha, text)) and not _OF_A_CODE.search(text)
    return _Chunk(words, hashes.tolist(), is_plain, is_unspaced)


def _spaced(character: str) -> str:
    """Letters, their marks and digits make up words. A symbol, such as an emoji, is a word by itself."""
    category = unicodedata.category(character)
    if category == "So":
        return f" {character} "
    return character if category[0] in "LMN" else " "


def _form(chunks: list[_Chunk]) -> int:
    if is_personal([word for chunk in chunks for word in chunk.words]):
        return PERSONAL
    n_pairs = sum(len(chunk.words) for chunk in chunks if chunk.is_unspaced)
    lengths = [max(map(len, chunk.words)) for chunk in chunks if chunk.is_plain and not chunk.is_unspaced]
    has_words = sum(length > 1 for length in lengths) > 1 and max(lengths) >= _LONG_WORD
    return PHRASE if has_words or n_pairs >= _PAIRS_OF_A_PHRASE else OTHER


def hashes_in(words: bytes) -> list[int]:
    return np.frombuffer(words, _HASH).tolist()


def packed(wordings: Sequence[Wording]) -> Floats:
    """Return the word columns of some texts."""
    columns = np.zeros((len(wordings), N_WORD_COLUMNS), np.int64)
    padded = np.array([each.plain + each.others for each in wordings], f"S{MOST_WORDS * _HASH.itemsize}")
    hashes = padded.view(_HASH).reshape(*columns.shape, _WORDS_A_FLOAT)
    for place, shift in enumerate(_SHIFTS):
        columns += hashes[:, :, place].astype(np.int64) << shift
    return columns.astype(float)


def word_marks(columns: Floats) -> sparse.csr_array:
    """Return a matrix with a row for each row of some word columns, and a 1 at the hash of each of its words."""
    rows, places = np.nonzero(columns > 0)
    hashes = (columns[rows, places].astype(np.int64)[:, None] >> _SHIFTS) % N_HASHES
    is_word = hashes > 0
    # scikit-learn takes no wider indices.
    cells = np.repeat(rows, is_word.sum(axis=1)).astype(np.int32), hashes[is_word].astype(np.int32)
    return sparse.csr_array((np.ones(len(cells[0])), cells), shape=(len(columns), N_HASHES))
