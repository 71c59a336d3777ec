"""The cache, on a small package that is installed, upgraded and damaged."""

import importlib
import os
import sys
from pathlib import Path

import numba
import pytest
from numba.core.caching import CacheImpl, UserWideCacheLocator

from exactcp._jit import cache
from exactcp._jit.compiler import kernel


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Return a function that imports the package as a new process would, with a given constant two imports away."""
    package = tmp_path / "exactcp_trial"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "middle.py").write_text("from exactcp_trial import (\n    sizes,\n)\nSIZE = sizes.SIZE\n")
    (package / "loops.py").write_text("from exactcp_trial.middle import SIZE\ndef scaled(x):\n    return SIZE * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        cache._read.cache_clear()
        cache.source_stamp.cache_clear()
        for name in [name for name in sys.modules if name.startswith("exactcp_trial")]:
            del sys.modules[name]

    def start(size=2, compiler=kernel):
        forget()
        (package / "sizes.py").write_text(f"SIZE = {size}\n")
        importlib.invalidate_caches()
        return compiler(importlib.import_module("exactcp_trial.loops").scaled)

    yield start
    forget()


def entries(compiled):
    return list(Path(compiled.stats.cache_path).iterdir())


def test_a_second_process_loads_each_signature(start):
    first, second = start(), start()
    assert (first(1), first(0.25), second(0.25), second(1)) == (2, 0.5, 0.5, 2)
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 2)


def test_an_upgrade_of_an_imported_file_compiles_again_and_clears_up(start):
    assert start(2)(1) == 2
    upgraded = start(3)
    assert upgraded(1) == 3
    assert len(entries(upgraded)) == 1


def test_an_upgrade_under_a_running_process_does_not_take_its_code(start):
    running, upgraded = start(2), start(3)
    assert (running(1), upgraded(1)) == (2, 3)


def test_another_vector_width_compiles_again(start, monkeypatch):
    assert cache.VECTOR_BITS in cache._TOOLCHAIN
    start()(1)
    monkeypatch.setattr(cache, "_TOOLCHAIN", (*cache._TOOLCHAIN[:-1], 128))
    narrow = start()
    assert (narrow(1), len(narrow.stats.cache_hits)) == (2, 0)


def test_numbas_own_files_are_never_loaded(start):
    assert start(2, numba.njit(cache=True))(1) == 2
    upgraded = start(3)
    assert upgraded(1) == 3
    assert len(entries(upgraded)) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-100], lambda b: b[:900] + bytes(50) + b[950:]])
def test_a_damaged_entry_is_replaced(start, damage):
    first = start()
    first(1)
    (entry,) = entries(first)
    entry.write_bytes(damage(entry.read_bytes()))
    second, third = start(), start()
    assert (second(1), third(1)) == (2, 2)
    assert (len(second.stats.cache_hits), len(third.stats.cache_hits)) == (0, 1)


@pytest.mark.parametrize("has_own_folder", [False, True])
def test_a_cache_that_can_only_be_read_serves(start, monkeypatch, tmp_path, has_own_folder):
    start()(1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(CacheImpl, "_locator_classes", [UserWideCacheLocator] if has_own_folder else [])
    other_user = start()
    assert (other_user(1), len(other_user.stats.cache_hits)) == (2, 1)


def test_a_cache_that_cannot_grow(start):
    resource = pytest.importorskip("resource")
    compiled, limits = start(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits[1]))
    try:
        result = compiled(1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result, entries(compiled)) == (2, [])


def test_old_entries_of_other_modules_go_and_other_files_stay(start):
    compiled = start()
    old, recent, foreign = (Path(compiled.stats.cache_path) / name for name in ("a.kernel", "b.kernel", "c.pyc"))
    for path in (old, recent, foreign):
        path.touch()
    for path in (old, foreign):
        os.utime(path, (0, 0))
    compiled(1)
    assert [path.exists() for path in (old, recent, foreign)] == [False, True, True]


def test_every_import_of_the_project_is_one_that_the_stamp_follows():
    for path in cache._ROOT.glob("exactcp*/**/*.py"):
        source = path.read_text(encoding="utf-8")
        assert "\nfrom ." not in source
        assert all(imported.is_file() for imported in cache._imported_files(source)), path
