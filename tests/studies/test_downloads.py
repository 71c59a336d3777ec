import gzip
import hashlib
import re
from dataclasses import replace

import pytest

from exactcp_studies.downloads import RemoteFile, Unavailable, fetch, within_reach
from mirror import closed_port, serve

CONTENT = bytes(range(256)) * 40
PACKED = gzip.compress(CONTENT)
FAULTS = {
    "absent": "HTTP 404",
    "cut": "cut short",
    "short": "cut short",
    "stall": "timed out",
    "silent": "timed out",
    "page": "a web page",
    "other": "wrong checksum",
    "empty": "empty",
}


def remote(*urls):
    return RemoteFile("toy", "rows", hashlib.sha256(CONTENT).hexdigest(), urls)


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EXACTCP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EXACTCP_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def supplied(tmp_path):
    (tmp_path / "data" / "toy").mkdir(parents=True)
    return tmp_path / "data" / "toy"


@pytest.mark.parametrize(
    ("name", "stored"),
    [("rows", CONTENT), ("rows.gz", PACKED), ("rows.gz", CONTENT)],
    ids=["plain", "gzipped", "unpacked in place"],
)
def test_a_supplied_file_is_used_without_asking_a_mirror(supplied, cache, name, stored):
    (supplied / name).write_bytes(stored)
    with serve(PACKED) as (url, requests):
        assert fetch(remote(f"{url}/good")) == CONTENT
    assert requests == []
    assert files_in(supplied) == [name]
    assert files_in(cache) == []


def test_a_file_is_downloaded_once():
    with serve(PACKED) as (url, requests):
        assert [fetch(remote(f"{url}/good")) for _ in range(2)] == [CONTENT, CONTENT]
    assert requests == ["good"]


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_mirror_is_named_and_leaves_nothing(cache, fault):
    with serve(PACKED) as (url, _), pytest.raises(Unavailable) as raised:
        fetch(remote(f"{url}/{fault}"), timeout=0.3)
    assert FAULTS[fault] in str(raised.value).partition(f"{url}/{fault}: ")[2]
    assert "$EXACTCP_DATA/toy/" in str(raised.value)
    assert files_in(cache) == []


def test_the_next_mirror_is_tried(cache):
    with closed_port() as closed, serve(PACKED) as (url, requests):
        assert fetch(remote(closed, f"{url}/cut", f"{url}/page", f"{url}/good")) == CONTENT
    assert requests == ["cut", "page", "good"]
    assert files_in(cache) == ["rows"]


def test_a_web_page_is_refused_even_without_a_checksum():
    with serve(PACKED) as (url, _), pytest.raises(Unavailable, match="a web page"):
        fetch(replace(remote(f"{url}/page"), sha256=None))


def test_a_corrupt_copy_is_dropped_from_the_cache_but_not_from_the_users_folder(supplied, cache):
    (cache / "toy").mkdir(parents=True)
    (cache / "toy" / "rows").write_bytes(PACKED[:-9])
    (supplied / "rows").write_bytes(b"other data")
    with pytest.raises(Unavailable, match=r"wrong checksum.*damaged"):
        fetch(remote())
    assert files_in(cache) == []
    assert files_in(supplied) == ["rows"]


def test_a_file_is_within_reach_once_a_mirror_or_the_user_has_it(supplied):
    with closed_port() as closed, serve(PACKED) as (url, _):
        assert not within_reach(remote(closed, f"{url}/absent"), 5)
        assert within_reach(remote(closed, f"{url}/good"), 5)
        (supplied / "rows.gz").write_bytes(PACKED)
        assert within_reach(remote(closed), 5)


def test_a_refused_connection_a_failed_handshake_and_a_dead_proxy_are_told_apart(monkeypatch):
    def failure(url):
        with pytest.raises(Unavailable) as raised:
            fetch(remote(url), timeout=2)
        return str(raised.value)

    with closed_port() as closed, serve(PACKED) as (url, _):
        assert re.search("no connection: .*refused", failure(closed))
        # The mirror does not speak TLS.
        assert re.search(r"no secure connection: \[SSL", failure(url.replace("http", "https") + "/good"))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("http_proxy", closed)
        assert re.search("the proxy failed: .*refused", failure(f"{url}/good"))
