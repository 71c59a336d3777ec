"""The rule that tells text from ids and categories, and the words of a cell."""

import uuid
from itertools import product
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest

from cases import each
from exactcp._frames.columns import Columns
from exactcp._frames.texts import is_text, may_tip
from exactcp._frames.words import MOST_WORDS, hashes_in, packed, word_marks, wording_of
from exactcp._tabular import read_examples

RANKS = ["junior", "senior", "lead", "chief", "deputy", "trainee"]
FIELDS = ["sales", "software", "payroll", "safety", "freight"]
ROLES = ["manager", "clerk", "analyst", "engineer"]
TITLES = [" ".join(words) for words in product(RANKS, FIELDS, ROLES)]
GIVEN, FAMILY = ["Maria", "John", "Wei", "Ada", "Bo", "Omar"], ["Stone", "Brook", "Field", "Marsh", "Heath", "Wood"]
LETTERS = np.random.default_rng(0).choice(list(ascii_uppercase), 12 * 2000)

TEXTS = {
    "titles": TITLES,
    "titles that repeat": TITLES[:40] * 3,
    "products with sizes": [f"{title} {size} ml" for size, title in enumerate(TITLES)],
    "Cyrillic": [
        " ".join(words) for words in product(["новый", "старый", "белый", "синий", "малый", "тихий"], repeat=3)
    ],
    "Japanese": ["".join(words) for words in product(["営業部", "経理課", "開発室"], repeat=4)],
}
OTHERS = {
    "codes": [f"AB-{number:04}" for number in range(120)],
    "codes with words": [f"Purchase order {number}" for number in range(120)],
    "codes after a few phrases": [f"{TITLES[number % 12]} #{number}" for number in range(120)],
    "many codes of letters": [" ".join(groups) for groups in LETTERS.view("U4").reshape(-1, 3)],
    "UUIDs": [str(uuid.UUID(int=number * 3**75)) for number in range(120)],
    "slugs": [title.replace(" ", "-") for title in TITLES],
    "e-mail addresses": [f"{title.replace(' ', '.')}@example.org" for title in TITLES],
    "links": [f"https://example.org/{title.replace(' ', '/')}" for title in TITLES],
    "people": [f"{given} {first} {second}" for given, first, second in product(GIVEN, FAMILY, FAMILY)],
    "addresses": [f"{number} {title} Street" for number, title in enumerate(TITLES, 1)],
    "a few phrases": TITLES[:30] * 4,
    "single words": [title.replace(" ", "") for title in TITLES],
}


def is_text_in_python(frame):
    columns, rows = Columns.of(frame, "table", "a test")
    return columns.with_categories_of(rows).with_texts_of(rows).texts == (0,)


@each("kind", [*TEXTS, *OTHERS])
def test_python_and_the_command_agree_on_what_is_text(kind, tmp_path):
    frame = pd.DataFrame({"cells": (TEXTS | OTHERS)[kind]})
    rng = np.random.default_rng(0)
    frame.assign(x=rng.normal(size=len(frame)), y=rng.normal(size=len(frame))).to_csv(tmp_path / "t.csv", index=False)
    in_file = read_examples(tmp_path / "t.csv", "y", words=True).columns[0]
    assert is_text_in_python(frame) == in_file.has_words == (kind in TEXTS)


@each("heading", ["order_id", "Full name", "billing address"])
def test_a_heading_can_say_that_phrases_only_identify_their_rows(heading):
    assert not is_text_in_python(pd.DataFrame({heading: TITLES}))


def test_a_type_overrides_the_rule():
    assert not is_text_in_python(pd.DataFrame({"job": TITLES}, dtype="category"))
    assert is_text_in_python(pd.DataFrame({"job": pd.Series(TITLES[:5]).str.split()}))


def test_where_no_cell_is_said_to_tip_the_rule_none_does():
    rng = np.random.default_rng(0)
    pool = [wording_of(cell.lower()) for cell in [*TITLES, *OTHERS["codes"][:60], *OTHERS["people"][:15]]]
    n_settled = n_tipped = 0
    for _ in range(150):
        cells = {pool[place] for place in rng.choice(len(pool), rng.integers(40, 70), replace=False)}
        tips = any(is_text(cells | {cell}) != is_text(cells) for cell in (pool[0], pool[-1], pool[-20]))
        assert may_tip(cells) or not tips
        n_settled, n_tipped = n_settled + (not may_tip(cells)), n_tipped + tips
    assert min(n_settled, n_tipped) > 5


def words_of(text):
    return set(word_marks(packed([wording_of(text)])).indices.tolist())


def test_a_cell_is_the_set_of_its_words():
    assert words_of("sales manager, (senior)") == words_of("senior sales sales-manager")
    assert len(words_of("sales manager") & words_of("sales clerk")) == 1
    assert len(words_of("हिन्दी भाषा")) == 2
    assert words_of("") == set()


def test_packing_loses_no_word_up_to_the_limit():
    wording = wording_of(" ".join(f"w{number}" for number in range(100)))
    assert set(word_marks(packed([wording])).indices) == set(hashes_in(wording.others))
    assert len(hashes_in(wording.others)) == MOST_WORDS


@pytest.mark.parametrize(("word", "number"), [("manager", 28691), ("größe", 39637)])
def test_the_hashes_are_those_that_saved_models_hold(word, number):
    assert words_of(word) == {number}
