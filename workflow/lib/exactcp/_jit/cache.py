"""Keep compiled code on disk, so that it is never stale and its loss costs only a compilation.

Numba's own cache notices an edit to a function's file alone, though the machine code also holds the constants and
functions of the files that it imports. It also stops at a damaged file or a full disk. So we keep numba's choice of a
folder and its serialisation, and replace its files: one for each signature, with a checksum, named by its inputs.
Numba also passes over a folder that it cannot write to. We read from it, since another user may have filled it.
"""

import hashlib
import pickle
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from exactcp._jit.simd import VECTOR_BITS

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^[ \t]*(?:from (exactcp[\w.]*) import (\([^)]*\)|.*)|import (exactcp[\w.]*))", re.MULTILINE)
_TOOLCHAIN = (numba.__version__, llvmlite.__version__, np.__version__, VECTOR_BITS)
_LIFETIME_SECONDS = 30 * 24 * 3600
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _imported_files(source: str) -> Iterator[Path]:
    for package, names, module in _IMPORT.findall(source):
        path = _ROOT.joinpath(*(package or module).split("."))
        if path.is_dir():
            candidates = [path / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))]
            yield from filter(Path.is_file, candidates)
        else:
            yield path.with_suffix(".py")


@cache
def _read(path: Path) -> tuple[bytes, tuple[Path, ...]]:
    source = path.read_bytes()
    return hashlib.sha256(source).digest(), tuple(_imported_files(source.decode()))


@cache
def source_stamp(path: Path) -> str:
    """Return a digest of a file and of all files of this project that it imports, directly or not."""
    files = [path]
    for file in files:
        files.extend(imported for imported in dict.fromkeys(_read(file)[1]) if imported not in files)
    return hashlib.sha256(b"".join(_read(file)[0] for file in files)).hexdigest()[:16]


class _Files:
    """The entries of one function. They are named `module.function.sources.signature.kernel`."""

    def __init__(self, folder: Path, source: Path, name: str, stamp: str, first_choice: Path) -> None:
        """Entries are saved in `folder`. That is the `first_choice`, unless this can only be read."""
        self.folder, self.module, self.name, self.stamp = folder, source.stem, name, stamp
        self.folders = dict.fromkeys([folder, first_choice])

    def _file_name(self, key: Any) -> str:
        digest = hashlib.sha256(repr((key, _TOOLCHAIN)).encode()).hexdigest()[:16]
        return f"{self.name}.{self.stamp}.{digest}.kernel"

    def load(self, key: Any) -> Any:
        for folder in self.folders:
            if (code := self._load(folder / self._file_name(key), key)) is not None:
                return code
        return None

    @staticmethod
    def _load(path: Path, key: Any) -> Any:
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        # A signature names the classes of its tuples, which may have moved since.
        with suppress(ImportError, AttributeError):
            saved_key, code = pickle.loads(payload)
            if saved_key == key:
                return code
        return None

    def save(self, key: Any, code: Any) -> None:
        self._remove_stale()
        path, payload = self.folder / self._file_name(key), dumps((key, code))
        unfinished = path.with_suffix(f".{uuid.uuid4().hex[:8]}.kernel")
        try:
            unfinished.write_bytes(hashlib.sha256(payload).digest() + payload)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def _remove_stale(self) -> None:
        """Remove this module's entries for other sources, and old entries of any kind, numba's own among them."""
        for path in self.folder.iterdir():
            if path.suffix in (".kernel", ".nbi", ".nbc"):
                with suppress(OSError):
                    outdated = path.name.startswith(f"{self.module}.") and self.stamp not in path.name
                    if outdated or path.stat().st_mtime < time.time() - _LIFETIME_SECONDS:
                        path.unlink()


class _ReadOnly(caching.InTreeCacheLocator):
    """The last resort, where no folder can be written."""

    def ensure_cache_path(self) -> None:
        pass


class _Entries(caching.CompileResultCacheImpl):
    @property
    def _locator_classes(self) -> list[type]:  # type: ignore[override]
        return [*caching.CacheImpl._locator_classes, _ReadOnly]


class _OpenCache(caching.FunctionCache):
    _impl_class = _Entries

    def __init__(self, function: Callable[..., Any], stamp: str) -> None:
        super().__init__(function)
        source = function.__code__.co_filename
        locator = caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else caching.InTreeCacheLocator  # type: ignore[attr-defined]
        first_choice = Path(locator(function, source).get_cache_path())
        self._cache_file = _Files(Path(self.cache_path), Path(source), self._impl.filename_base, stamp, first_choice)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load all that its compiler needs, which slows every start. Machine code needs only this.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        if isinstance(self._impl.locator, _ReadOnly):
            return
        with suppress(OSError):
            super().save_overload(sig, data)


class KernelCache:
    """Looks for its folder on first use. That writes a trial file, and a process calls few of the loops."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # The sources are read now, at import: by the first call an upgrade may have replaced them.
        self._function, self._stamp = function, source_stamp(Path(function.__code__.co_filename))

    @cached_property
    def _opened(self) -> Any:
        try:
            return _OpenCache(self._function, self._stamp)
        except (RuntimeError, OSError):
            return caching.NullCache()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opened, name)
