"""Data files: from $EXACTCP_DATA, else the cache, else a mirror; checked wherever they come from."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import requests

from exactcp_studies.files import atomic


class Unavailable(Exception):
    """No source has a sound copy of a file. The message says what was tried and what to do."""


class _Unsound(Exception):
    """These bytes are not the file."""


@dataclass(frozen=True)
class RemoteFile:
    """A file that may be gzipped at any source. `name` and `sha256` are those of the plain file."""

    folder: str
    name: str
    sha256: str | None  # None where no checksum is known
    urls: Sequence[str]


def fetch(file: RemoteFile, timeout: float = 10) -> bytes:
    """Return the plain contents of `file`. `timeout` is how many seconds a mirror may stay silent."""
    failures = []
    for path in _local_copies(file):
        try:
            return _checked(path, file)
        except (_Unsound, OSError) as error:
            failures.append(f"{path}: {error}")
            if path == _cache_path(file):
                path.unlink()
    for url in file.urls:
        try:
            with atomic(_cache_path(file)) as scratch:
                _download(url, scratch, timeout)
                return _checked(scratch, file)
        except _Unsound as error:
            failures.append(f"{url}: {error}")
        except requests.RequestException as error:
            failures.append(f"{url}: {_describe(error)}")
    raise Unavailable(
        f"Could not get {file.name} ({'; '.join(failures) or 'no copy here, and no mirror is set'}). "
        f"Put the data set's files, gzipped or not, in $EXACTCP_DATA/{file.folder}/, or connect to the "
        "network, and run again."
    )


def fetch_recorded(record: str | Path) -> dict[str, bytes]:
    """Return the contents, by name, of the files that a `download` job has recorded."""
    files = json.loads(Path(record).read_text(encoding="utf-8"))["files"]
    return {file["name"]: fetch(RemoteFile(**file)) for file in files}


def within_reach(file: RemoteFile, timeout: float) -> bool:
    """Whether `fetch` has anything to try: a local copy, or a mirror that offers one."""
    return bool(_local_copies(file)) or any(_is_offered(url, timeout) for url in file.urls)


def _download(url: str, path: Path, timeout: float) -> None:
    with requests.get(url, stream=True, timeout=timeout) as response, path.open("wb") as file:
        response.raise_for_status()
        file.writelines(response.iter_content(2**16))


def _cache_path(file: RemoteFile) -> Path:
    return Path(os.environ.get("EXACTCP_CACHE") or platformdirs.user_cache_dir("exactcp"), file.folder, file.name)


def _local_copies(file: RemoteFile) -> list[Path]:
    supplied = []
    if folder := os.environ.get("EXACTCP_DATA"):
        supplied = [Path(folder, file.folder, file.name + suffix).expanduser() for suffix in ("", ".gz")]
    return [path for path in [*supplied, _cache_path(file)] if path.is_file()]


def _checked(path: Path, file: RemoteFile) -> bytes:
    content = path.read_bytes()
    # By content: servers and browsers unpack files without renaming them.
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise _Unsound("the archive is cut short or damaged") from error
    if content.lstrip()[:14].lower().startswith((b"<!doctype html", b"<html")):
        raise _Unsound("a web page, not the data")
    if not content:
        raise _Unsound("the file is empty")
    if file.sha256 not in (None, hashlib.sha256(content).hexdigest()):
        raise _Unsound("wrong checksum")
    return content


def _is_offered(url: str, timeout: float) -> bool:
    try:
        with requests.get(url, stream=True, timeout=timeout) as response:
            return response.ok
    except requests.RequestException:
        return False


def _describe(error: requests.RequestException) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code}"
    # A stall in mid-file arrives as a ConnectionError.
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "timed out"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut short"
    # requests wraps the cause in several layers, none of which adds to it.
    cause: BaseException = error
    while inner := cause.__cause__ or cause.__context__:
        cause = inner
    if isinstance(error, requests.exceptions.ProxyError):
        return f"the proxy failed: {cause}"
    if isinstance(error, requests.exceptions.SSLError):
        return f"no secure connection: {cause}"
    return f"no connection: {cause}" if isinstance(error, requests.ConnectionError) else str(error)
