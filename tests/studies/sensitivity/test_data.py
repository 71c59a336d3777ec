import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from exactcp_studies.downloads import RemoteFile, fetch
from exactcp_studies.sensitivity.data import load_points
from exactcp_studies.sensitivity.table import PUBLISHED

ROOT = Path(__file__).parents[3]
SOURCES = yaml.safe_load((ROOT / "config.yaml").read_text("utf-8"))["sensitivity"]["sources"]
SHAPES = {
    "articles_1442_5": (253, 4636),
    "articles_1442_80": (253, 388),
    "authorship": (841, 70),
    "cardiotocography": (2126, 35),
    "ecoli": (336, 7),
    "horse": (8431, 3),
    "mfeat_factors": (2000, 216),
    "mfeat_karhunen": (2000, 64),
    "semeion": (1593, 256),
    "yeast_galactose": (205, 80),
}


def test_the_config_and_the_paper_preset_have_every_published_data_set():
    paper = yaml.safe_load((ROOT / "workflow/presets/paper.yaml").read_text("utf-8"))["sensitivity"]
    assert set(SOURCES) == set(paper["datasets"]) == set(pd.read_csv(PUBLISHED)["dataset"])


@pytest.mark.parametrize(("name", "shape"), [("iris", (150, 4)), ("wine", (178, 13)), ("diabetes", (442, 10))])
def test_embedded_sets(name, shape):
    assert load_points(name, SOURCES[name]).shape == shape


@pytest.mark.parametrize("name", SHAPES)
def test_downloaded_sets_match_their_checksum_and_shape(name):
    source = SOURCES[name]
    file = RemoteFile("manifold", source["url"].rpartition("/")[2], source["sha256"], urls=[])
    if not Path(os.environ.get("EXACTCP_DATA", ""), file.folder, file.name).is_file():
        pytest.skip(f"needs $EXACTCP_DATA/manifold/{file.name}")
    assert load_points(name, source, fetch(file)).shape == SHAPES[name]


def test_the_set_without_a_checksum_is_checked_by_its_shape():
    X = np.random.default_rng(0).integers(1, 999, size=(384, 17))
    lines = ["gene\tphase\ttimes", *("\t".join(["YAL001c", "1", *map(str, row)]) for row in X)]
    source = SOURCES["cell_cycle_237"]
    np.testing.assert_array_equal(load_points("cell_cycle_237", source, "\n".join(lines).encode()), X)
    with pytest.raises(ValueError, match=r"cell_cycle_237.*\(384, 17\), but has \(383, 17\)"):
        load_points("cell_cycle_237", source, "\n".join(lines[:-1]).encode())


def test_a_column_that_is_not_there_cannot_be_skipped():
    with pytest.raises(ValueError, match="has 2 columns"):
        load_points("mine", {"skip_columns": [2]}, b"1,2\n" * 5)


def test_a_table_of_the_users_own(tmp_path):
    path = tmp_path / "cells.csv"
    path.write_text("id;a;b\nw;1,5;2\nx;0;1\ny;3;1\nz;2;2\n", encoding="utf-8-sig")
    source = {"file": str(path), "ignore": ["id"]}
    np.testing.assert_array_equal(load_points("cells", source), [[1.5, 2], [0, 1], [3, 1], [2, 2]])

    path.write_text("id,a,b\nw,1,2\nx,0,0\ny,3,1\nz,2,2\n")
    with pytest.raises(ValueError, match=r"cells: Row 2 .* zero vector"):
        load_points("cells", source)
