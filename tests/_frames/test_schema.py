"""A stored schema reads a later table just as the training table itself does."""

import json
from pathlib import Path

import pandas as pd
import pytest

from exactcp import load, save
from exactcp._frames.schema import Schema
from exactcp._tabular import TableError, read_examples, read_matching

TRAIN = """id;price;day;member;site;region;kind
a1;1,5 €;13/01/2024;0;01;East;cat
a2;2,5 €;02/03/2024;1;02;East;dog
a3;3 €;25/03/2024;1;01;West;cat
a4;4,25 €;04/04/2024;0;02;West;dog
"""
# By itself, each cell could be read in another way.
LATER = "kind;region;site;member;day;price\ndog;EAST;1;true;01/02/2024;1,234 €\n"


def through_json(record, path):
    return json.loads(json.dumps(record))


def through_save(record, path):
    save(record, path, allow_pickle=False)
    return load(path)


def written(path: Path, text):
    path.write_text(text, "utf-8")
    return path


@pytest.mark.filterwarnings("ignore:.*read .* as")
@pytest.mark.parametrize("store", [through_json, through_save])
def test_a_later_table_is_read_without_the_training_table(store, tmp_path):
    options = {"category": ["site"], "ignore": ["region"], "group": "region"}
    train = read_examples(written(tmp_path / "train.csv", TRAIN), "kind", **options)
    schema = Schema.from_record(store(train.record(), tmp_path / "schema"))
    assert schema.record() == train.record()
    assert "a1" not in str(schema)

    later = read_matching(written(tmp_path / "later.csv", LATER), schema, with_target=True)
    assert later.frame.iloc[0].tolist() == [1.234, pd.Timestamp("2024-02-01"), True, "01"]
    assert (later.y.tolist(), later.groups.tolist()) == (["dog"], ["East"])
    with pytest.raises(TableError, match="looks like"):
        read_matching(written(tmp_path / "later.csv", LATER.replace("dog", "Dog")), schema, with_target=True)
