import base64
import platform
import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread, imsave

from exactcp_studies.claims import Claim, read_claims, verdict, write_claims
from exactcp_studies.files import write_text
from exactcp_studies.report.agreement import changed_settings, compare_tables
from exactcp_studies.report.exhibits import Exhibit
from exactcp_studies.report.page import render
from exactcp_studies.report.reference import keep_as_reference
from exactcp_studies.storage import write_csv
from exactcp_studies.tables import write_table

MARKUP = "<script>alert(1)</script>"
PIXELS = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)


def make_run(folder, values=(0.25, 0.5, None)):
    """Write a run of one table, one figure and one claim; return its exhibits and claim files."""
    write_text(folder / "caption.rst", "A *caption*.")
    table = {kind: str(folder / "results" / "tables" / f"scores.{kind}") for kind in ("csv", "md")}
    frame = pd.DataFrame({"label": [MARKUP, "b", "c"], "score": values})
    write_table(table["csv"], table["md"], frame, frame, [MARKUP])
    (folder / "figures").mkdir(exist_ok=True)
    imsave(folder / "figures" / "curve.png", PIXELS)
    claims = folder / "results" / "comparison" / "claims.json"
    write_claims(claims, [Claim("name", "It holds.", "Always.", MARKUP, verdict(False))])
    common = ("comparison", "A study", MARKUP, str(folder / "caption.rst"))
    return [
        Exhibit("scores", *common, table, keys=["label"], deterministic=["score"]),
        Exhibit("curve", *common, {"png": str(folder / "figures" / "curve.png")}),
    ], [str(claims)]


def test_users_text_is_escaped_everywhere(tmp_path):
    page = render(*make_run(tmp_path), {"mnist": MARKUP}, {"target": MARKUP}, tmp_path / "absent")
    assert "<script" not in page
    # Two titles, the alt text, a cell, a note, the claim, the warning and the config.
    assert page.count("&lt;script&gt;") == 8
    assert "<em>caption</em>" in page
    assert "There is no reference run" in page


def test_a_figure_is_embedded_without_loss(tmp_path):
    (embedded,) = re.findall('src="data:image/webp;base64,(.*?)"', render(*make_run(tmp_path), {}, {}, None))
    np.testing.assert_array_equal(imread(BytesIO(base64.b64decode(embedded)), format="webp")[..., :3], PIXELS)


def test_a_later_run_is_compared_with_the_reference(tmp_path):
    keep_as_reference(tmp_path, *make_run(tmp_path), [], {}, {"seed": 0, "timing": 1})
    reference = tmp_path / "results" / "reference"
    exhibits, claims = make_run(tmp_path, values=(0.25, 0.50001, 0.7))
    (agreement,) = compare_tables(exhibits, reference)
    assert agreement.compared == 2
    assert [(cell.row, cell.ours, cell.reference) for cell in agreement.differences] == [("label b", 0.50001, 0.5)]
    assert changed_settings({"seed": 1, "timing": 1}, reference) == ["seed"]
    assert "<td>0.50001</td><td>0.5</td>" in render(exhibits, claims, {}, {}, reference)


def test_the_reference_names_no_folder_and_no_host(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "node", lambda: "node-seventeen")
    raw = tmp_path / "results" / "timing" / "cells.csv"
    write_csv(raw, pd.DataFrame({"seconds": [0.1 + 0.2], "host": ["node-seventeen"]}))
    config = {"output_dir": str(tmp_path), "datasets": {"own": {"file": str(tmp_path / "own.csv")}}}
    keep_as_reference(tmp_path, *make_run(tmp_path), [str(raw)], {}, config)
    kept = {path.name: path.read_text(errors="replace") for path in tmp_path.glob("*/reference/**/*.*")}
    assert {"report.html", "config.yaml", "scores.md", "curve.png", "cells.provenance.json"} <= kept.keys()
    assert kept["cells.csv"] == "seconds\n0.30000000000000004\n"
    assert not [name for name, text in kept.items() if str(tmp_path) in text or "node-seventeen" in text]


def test_a_run_that_lacks_data_leaves_the_reference_alone(tmp_path):
    write_text(tmp_path / "results" / "reference" / "config.yaml", "seed: 0")
    with pytest.raises(ValueError, match="lacks mnist"):
        keep_as_reference(tmp_path, *make_run(tmp_path), [], {"mnist": "No network."}, {})
    assert (tmp_path / "results" / "reference" / "config.yaml").read_text() == "seed: 0"


def test_the_page_opens_with_the_findings_and_the_leading_exhibits(tmp_path):
    exhibits, claims = make_run(tmp_path)
    write_claims(claims[0], [Claim("name", "It holds.", "Always.", "Twice.", verdict(None), "We found this.")])
    page = render([replace(each, leads=True) for each in exhibits], claims, {}, {}, None)
    places = [page.index(text) for text in ("We found this.", "1 not tested", "<img", "<table", "It holds.")]
    assert places == sorted(places)
    assert page.count("<img") == 1


def test_the_released_claims_still_open():
    reference = Path(__file__).parents[3] / "results" / "reference"
    assert read_claims(reference / "comparison" / "claims.json")[0].verdict == "confirmed"


def test_the_reference_keeps_a_figure_in_fewer_colours(tmp_path):
    keep_as_reference(tmp_path, *make_run(tmp_path), [], {}, {})
    kept = imread(tmp_path / "figures" / "reference" / "curve.png")[..., :3]
    assert len(np.unique(kept.reshape(-1, 3), axis=0)) <= 256
    assert np.abs(255 * kept - PIXELS).max() < 40
