from numba.core.caching import CacheImpl

from exactcp._jit.compiler import kernel


def test_compiles_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    compiled = kernel(lambda x: x + 1)
    assert compiled(1) == 2
    assert compiled.stats.cache_path is None
