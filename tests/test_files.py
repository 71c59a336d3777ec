"""Who can read the files that hold a table's rows."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exactcp._cli import main

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can give a file away")
FIT = "fit {} --target y --measure ridge_residual -o model"


@pytest.fixture(autouse=True)
def _with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    Path("private").mkdir(0o700)
    for seed, name in enumerate(["table.csv", "more.csv", "private/table.csv"]):
        pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 2)), columns=["x", "y"]).to_csv(name, index=False)
    yield
    os.umask(before)


def run(command):
    assert main(command.split()) == 0


def access(name):
    status = Path(name).stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@pytest.mark.slow
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("replaces", [False, True])
def test_a_model_and_a_page_are_as_private_as_their_table(mode, replaces):
    if replaces:
        run(FIT.format("more.csv"))
    Path("table.csv").chmod(mode)
    run(FIT.format("table.csv"))
    run("evaluate table.csv --target y --measure ridge_residual --report page.html")
    assert access("model") == access("page.html") == access("table.csv")


def test_a_table_in_a_private_folder_is_private():
    run(FIT.format("private/table.csv"))
    assert access("model")[2] == 0o600


def test_an_update_keeps_the_mode_unless_its_rows_are_more_private(capsys):
    run(FIT.format("table.csv"))
    Path("model").chmod(0o664)
    run("update model more.csv")
    assert access("model")[2] == 0o664
    run("update model private/table.csv")
    assert access("model")[2] == 0o600 and "now has the mode 600" in capsys.readouterr().err


@as_root
def test_the_owner_and_the_group_are_kept():
    os.chown("table.csv", 0, 4321)
    Path("table.csv").chmod(0o640)
    run(FIT.format("table.csv"))
    assert access("model") == (0, 4321, 0o640)
    os.chown("model", 1234, 4321)
    run("update model more.csv")
    assert access("model") == (1234, 4321, 0o640)
    Path("more.csv").chmod(0o640)
    run("update model more.csv")
    assert access("model") == (1234, 4321, 0o600)


@pytest.mark.slow
def test_a_model_is_replaced_without_fcntl_and_one_from_a_pipe_is_private():
    program = "import sys; from exactcp._cli import main; sys.modules['fcntl'] = None; "
    program += "assert not any(main(command.split()) for command in sys.argv[1:])"
    commands = FIT.format("-"), FIT.format("table.csv"), "update model more.csv"
    before = set(Path().iterdir())
    subprocess.run([sys.executable, "-c", program, *commands], input=Path("table.csv").read_bytes(), check=True)
    assert access("model")[2] == 0o600 and set(Path().iterdir()) == before | {Path("model")}
