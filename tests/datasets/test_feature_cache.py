import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from synthetic_corpus import write_clip

from mien.corpus.entries import Entry
from mien.datasets import feature_cache
from mien.datasets.extraction_task import ExtractionTask, requires_trimming, run_extraction_task
from mien.datasets.feature_cache import FeatureCache
from mien.errors import MienError
from mien.feature_sets import registry
from mien.feature_sets.clip_loader import load_clip
from mien.feature_sets.registry import extract_features


@pytest.fixture
def extracted_files(monkeypatch, empty_cache_directory):
    """Record the file of each extraction task that runs."""
    files = []

    def record_and_run(task):
        files.append(task.entry.file)
        return run_extraction_task(task)

    monkeypatch.setattr(feature_cache, "run_extraction_task", record_and_run)
    return files


def read_cached_mfcc(files, progress=None, keep_silence=True, **time_range):
    cache = FeatureCache(
        [Entry("", str(file), "a", **time_range) for file in files], "voice", ["mfcc"], keep_silence
    )
    cache.extract_missing_features(jobs=1, scheduler=None, progress=progress)
    return cache.read_batch("mfcc", np.arange(len(files)))


def compute_mfcc(file, **time_range):
    return extract_features(load_clip(file, **time_range), ["mfcc"])["mfcc"]


def test_cache_hits_for_copy_under_another_name(tmp_path, extracted_files):
    file = write_clip(tmp_path / "a.wav")
    read_cached_mfcc([file])
    assert np.array_equal(read_cached_mfcc([shutil.copy(file, tmp_path / "b.wav")])[0], compute_mfcc(file))
    assert len(extracted_files) == 1


def test_cache_misses_for_changed_file_with_same_size_and_mtime(tmp_path, extracted_files):
    file = write_clip(tmp_path / "a.wav")
    before, status = read_cached_mfcc([file])[0], file.stat()
    write_clip(file, seed=1)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size
    assert np.array_equal(read_cached_mfcc([file])[0], compute_mfcc(file)) and not np.allclose(
        before, compute_mfcc(file)
    )


def test_cache_key_includes_trimming_and_time_range(talk_file, extracted_files):
    untrimmed, trimmed = (
        read_cached_mfcc([talk_file])[0],
        read_cached_mfcc([talk_file], keep_silence=False)[0],
    )
    assert not np.allclose(untrimmed, trimmed)
    assert np.array_equal(
        read_cached_mfcc([talk_file], start=1, end=2)[0], compute_mfcc(talk_file, start=1, end=2)
    )


def test_interrupted_run_resumes_without_repeating_work(tmp_path, extracted_files):
    files = [write_clip(tmp_path / f"{seed}.wav", seed=seed) for seed in range(5)]

    def raise_interrupt(completed_count, total_count):
        if completed_count == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read_cached_mfcc(files, raise_interrupt)
    read_cached_mfcc(files)
    assert extracted_files == list(map(str, files))


def test_damaged_cache_entry_is_recomputed(tmp_path, extracted_files, empty_cache_directory):
    file = write_clip(tmp_path / "a.wav")
    read_cached_mfcc([file])
    (cache_file,) = empty_cache_directory.glob("features/mfcc-*/*/*")
    cache_file.write_bytes(cache_file.read_bytes()[:-4] + b"oops")
    assert np.array_equal(read_cached_mfcc([file])[0], compute_mfcc(file))


@pytest.mark.parametrize(
    ("changes", "extraction_count"), [({}, 1), ({"version": 99}, 2), ({"weights_digest": "0123"}, 2)]
)
def test_new_version_or_weights_digest_invalidates_cache(
    tmp_path, extracted_files, monkeypatch, changes, extraction_count
):
    file = write_clip(tmp_path / "a.wav")
    read_cached_mfcc([file])
    changed_set = replace(registry.get_feature_set("mfcc"), **changes)
    monkeypatch.setattr(registry, "get_feature_set", lambda name: changed_set)
    read_cached_mfcc([file])
    assert len(extracted_files) == extraction_count


def test_worker_with_another_version_raises(talk_file):
    task = ExtractionTask(Entry("", str(talk_file), "a"), "voice", {"mfcc": "0"}, False)
    with pytest.raises(MienError, match="another version of mien"):
        run_extraction_task(task)


def test_only_voice_sets_without_speech_detection_are_trimmed():
    trimmed_keys = ["mfcc", "mfcc:frames", "classic", "profile"]
    untrimmed_keys = ["encoder", "encoder-tuned", "encoder-portable", "face", "markers"]
    assert [key for key in trimmed_keys + untrimmed_keys if requires_trimming(key, False)] == trimmed_keys
    assert not any(requires_trimming(key, True) for key in trimmed_keys)
