"""Read a recording, and compare results with it."""

import json
from zipfile import ZipFile

import pytest
import sklearn

from release.cases import FIRST, LATEST, plain


def recorded(name, release=LATEST):
    return json.loads((release / f"{name}.json").read_text("utf-8"))


def unpack(name, folder):
    with ZipFile(FIRST / f"{name}.zip") as archive:
        archive.extractall(folder)
    return folder


def case(name):
    """scikit-learn promises neither its pickles nor its random draws across versions, so there a case may fail."""
    is_other = "sklearn" in name and sklearn.__version__ != recorded("versions", FIRST)["scikit-learn"]
    return pytest.param(name, marks=pytest.mark.xfail(is_other, reason="recorded with another scikit-learn"))


def assert_same(found, expected, where="result"):
    """Numbers may differ by another processor's rounding, which is far less than one step of a p-value."""
    found = plain(found)
    if isinstance(expected, dict):
        for name, part in expected.items():
            assert name in found, where
            assert_same(found[name], part, f"{where}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for position, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
            assert_same(ours, theirs, f"{where}[{position}]")
    else:
        assert found == (pytest.approx(expected, rel=1e-8, abs=1e-9) if isinstance(expected, float) else expected), (
            where
        )
