import shlex

import pytest

from exactcp._cli import main, terminal


@pytest.fixture(autouse=True)
def _batches_that_ignore_the_clock(monkeypatch):
    """A row's last digit can depend on the size of its batch, and these tests compare outputs byte for byte."""
    monkeypatch.setattr(terminal, "_SECONDS_PER_BATCH", 1e9)


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        try:
            assert main(shlex.split(command)) == status
        except SystemExit as stop:
            assert stop.code == status
        return capsys.readouterr()

    return run
