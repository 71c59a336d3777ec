import pytest

from exactcp._tabular.writer import as_cell, replacing


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\tx"])
def test_a_formula_is_marked_as_text(text):
    assert as_cell(text) == "'" + text


@pytest.mark.parametrize("text", ["-1", "+1", "-1.5e3", "-", "007", "NA", "<b>", "a=b", ""])
def test_other_text_is_left_as_typed(text):
    assert as_cell(text) == text


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_a_link_and_its_targets_permissions_are_kept(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write("new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "new", 0o600)
