import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from mien.errors import MienError
from mien.storage.cache import DiskCache


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MIEN_HOME", str(tmp_path))
    return DiskCache("test")


def test_random_values_round_trip_between_instances(cache):
    generator = random.Random(0)
    expected = {f"key{size}": generator.randbytes(size) for size in range(40)}
    for key, value in expected.items():
        cache.put(key, value)
    assert {key: DiskCache("test").get(key) for key in expected} == expected
    assert "key0" in cache
    assert "key0" not in DiskCache("other")


def test_truncated_zeroed_or_bit_flipped_entry_is_a_miss(cache):
    cache.put("key", b"value")
    (path,) = cache.directory.glob("*/key")
    stored = path.read_bytes()
    for index in range(len(stored)):
        bit_flipped = bytearray(stored)
        bit_flipped[index] ^= 1
        for corrupt in (stored[:index], bytes(index), bit_flipped):
            path.write_bytes(corrupt)
            assert cache.get("key") is None


def test_get_or_build_builds_once_for_concurrent_callers_and_again_after_corruption(cache):
    build = iter([b"first", b"second"]).__next__
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(cache.get_or_build, ["key"] * 4, [build] * 4)) == [b"first"] * 4
    (path,) = cache.directory.glob("*/key")
    path.write_bytes(path.read_bytes()[:-1])
    assert cache.get_or_build("key", build) == b"second"


def test_unwritable_cache_error_names_mien_home(cache):
    cache.directory.parent.touch()
    with pytest.raises(MienError, match="MIEN_HOME"):
        cache.put("key", b"value")
    with pytest.raises(MienError, match="MIEN_HOME"):
        cache.get_or_build("key", bytes)
