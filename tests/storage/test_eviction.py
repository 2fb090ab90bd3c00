import os
import random

import pytest

from mien.errors import UsageError
from mien.storage import eviction
from mien.storage.cache import DiskCache, read_feature_cache_limit

LIMIT_BYTES = 1_000_000


@pytest.fixture(autouse=True)
def small_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MIEN_HOME", str(tmp_path))
    monkeypatch.setenv("MIEN_FEATURE_CACHE_GB", str(LIMIT_BYTES / 1e9))


def test_total_size_of_all_feature_caches_never_exceeds_limit(tmp_path):
    generator = random.Random(0)
    for index in range(100):
        DiskCache(generator.choice("abc")).put(f"key{index}", bytes(generator.randrange(60_000)))
        total_bytes = sum(path.stat().st_size for path in tmp_path.rglob("key*"))
        assert total_bytes <= LIMIT_BYTES
    assert total_bytes > 0.75 * LIMIT_BYTES


def test_least_recently_used_entry_is_evicted_first():
    cache = DiskCache("test")
    for timestamp, key in enumerate(["read", "unused", "newer"]):
        cache.put(key, bytes(300_000))
        os.utime(next(cache.directory.glob(f"*/{key}")), (timestamp, timestamp))
    cache.get("read")
    cache.put("newest", bytes(300_000))
    assert [key for key in ("read", "unused", "newer", "newest") if key not in cache] == ["unused"]


def test_directory_is_scanned_once_per_five_percent_of_limit(monkeypatch):
    scans = []
    monkeypatch.setattr(eviction, "evict_entries", lambda *arguments: scans.append(arguments))
    for index in range(30):  # 13 blocks of 4 KiB exceed 50 kB
        DiskCache("test").put(f"key{index}", b"value")
    assert len(scans) == 2


def test_other_namespaces_have_no_limit():
    cache = DiskCache("graphs", "models")
    cache.put("key", bytes(2 * LIMIT_BYTES))
    assert "key" in cache


def test_default_limit_is_ten_gigabytes(monkeypatch):
    monkeypatch.delenv("MIEN_FEATURE_CACHE_GB")
    assert read_feature_cache_limit() == 10**10


@pytest.mark.parametrize("text", ["10GB", "0", "-1", "nan", "inf"])
def test_invalid_limit_error_names_variable_and_value(monkeypatch, text):
    monkeypatch.setenv("MIEN_FEATURE_CACHE_GB", text)
    with pytest.raises(UsageError, match=f"MIEN_FEATURE_CACHE_GB .* got '{text}'"):
        DiskCache("test")


def test_clear_command_deletes_only_cached_features(cli, tmp_path):
    features, graphs = DiskCache("test"), DiskCache("graphs", "models")
    features.put("key", b"value")
    graphs.put("key", b"value")
    (user_file := tmp_path / "features/table.csv").touch()
    assert "Entries    1\n" in cli("cache", "info").stdout
    assert cli("cache", "clear").returncode == 0
    assert ("key" in features, "key" in graphs, user_file.exists()) == (False, True, True)
