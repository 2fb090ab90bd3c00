import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from mien.errors import MienError
from mien.storage import large_arrays
from mien.storage.large_arrays import concatenate_blocks, is_file_backed, map_blocks, release_pages


@pytest.fixture(autouse=True)
def small_limits(monkeypatch, tmp_path):
    monkeypatch.setenv("MIEN_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(large_arrays, "MAX_IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(large_arrays, "BLOCK_BYTES", 200)


def test_large_array_is_file_backed_and_keeps_writes_after_release(tmp_path):
    expected = np.arange(600.0).reshape(-1, 3)
    array = concatenate_blocks(np.split(expected, [0, 7, 50]))
    array[5] = expected[5] = -1
    release_pages(array[2:])
    assert is_file_backed(array[2:].T)
    np.testing.assert_array_equal(array, expected)
    assert list((tmp_path / "home").iterdir()) == []


def test_small_or_in_memory_input_gives_in_memory_result():
    assert not is_file_backed(concatenate_blocks([np.zeros(5), np.ones(5)]))
    assert not is_file_backed(map_blocks(np.negative, np.zeros(1000)))


def test_blocks_contain_each_frame_once_for_random_framings():
    rng = np.random.default_rng(0)
    for length, hop, extra_count in rng.integers((1, 1, 0), (40, 40, 300), (200, 3)).tolist():

        def sum_frames(values, length=length, hop=hop):
            return sliding_window_view(values, length)[::hop].sum(axis=1)

        values = rng.integers(0, 1000, length + extra_count)
        np.testing.assert_array_equal(map_blocks(sum_frames, values, length, hop), sum_frames(values))


def test_unwritable_directory_error_names_mien_home(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(MienError, match="MIEN_HOME"):
        concatenate_blocks([np.zeros(1000)])
