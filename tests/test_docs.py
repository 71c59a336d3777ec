"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

from manual import EXTRAS, examples_of, run_examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)")


def name_of(page):
    return page.name


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def in_a_folder_with_the_docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    yield
    pyplot.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)], ids=name_of)
def test_examples_run_in_order(page, in_a_folder_with_the_docs):
    run_examples(page)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page, with_extras=True)], ids=name_of)
def test_examples_that_need_extras_run_in_order(page, in_a_folder_with_the_docs):
    for name in EXTRAS:
        pytest.importorskip(name)
    run_examples(page, with_extras=True)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in LOCAL_LINK.findall(CODE.sub("", page.read_text("utf-8"))):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
