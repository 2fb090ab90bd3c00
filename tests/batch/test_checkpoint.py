import os
import pickle
from array import array
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from mien.batch.checkpoint import Checkpoint
from mien.errors import InputError
from mien.storage.cache import DiskCache
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline

FILES = ["a.wav", "b.wav", "c.wav"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MIEN_HOME", str(tmp_path / "home"))
    Path("turns").mkdir()
    for name in [*FILES, "model.mien", "turns/a.rttm"]:
        Path(name).write_text("1")


def build_timeline(file):
    segment = Segment({"anger": 1 / 3, "neutral": np.float64(2 / 3)}, start=0.0, end=1 / 7)
    return Timeline(file, 1.0, "model", (segment,), (), np.arange(6.0)[::2], {"1": array("f", [1, 2])})


def run_batch(result_count=None, *, files=FILES, options=None, failing_file=None):
    """Consume `result_count` results, or all of them and delete the checkpoint."""
    computed_files, messages = [], []

    def compute_results(indices):
        for file in (files[index] for index in indices):
            computed_files.append(file)
            yield InputError(file, "unreadable") if file == failing_file else build_timeline(file)

    checkpoint = Checkpoint(
        "analyze",
        ["."],
        files,
        options=options or {},
        dependencies=["model.mien", "turns"],
        notify=messages.append,
    )
    results = list(islice(checkpoint.iter_results(compute_results), result_count))
    if result_count is None:
        checkpoint.delete_files()
    return results, computed_files, messages


def list_entries():
    return [path for path in Path("home").rglob("*") if path.is_file()]


@pytest.mark.parametrize("completed_count", [1, 2, 3])
def test_resumed_batch_computes_only_remaining_files_and_leaves_nothing(completed_count):
    run_batch(completed_count)
    results, computed_files, messages = run_batch()
    assert computed_files == FILES[completed_count:]
    assert results == [build_timeline(file) for file in FILES]
    assert (results[0].waveform.tolist(), results[0].boxes) == ([0, 2, 4], {"1": array("f", [1, 2])})
    assert messages == [f"resuming: {completed_count} of 3 recordings are already done"]
    assert list(Path("home").iterdir()) == []


@pytest.mark.parametrize(
    ("changed_file", "expected_files"),
    [("a.wav", ["a.wav", "c.wav"]), ("model.mien", FILES), ("turns/a.rttm", FILES)],
)
def test_file_replaced_with_same_size_and_mtime_is_detected(changed_file, expected_files):
    run_batch(2)
    status = Path(changed_file).stat()
    Path("replacement").write_text("2")
    os.utime("replacement", ns=(status.st_atime_ns, status.st_mtime_ns))
    Path("replacement").replace(changed_file)
    assert run_batch()[1] == expected_files


def test_changed_option_recomputes_all_and_deletes_older_results():
    run_batch(2)
    assert run_batch(options={"channels": "mix"})[1] == FILES
    assert list_entries() == []


def test_failed_recording_is_retried():
    run_batch(2, failing_file="a.wav")
    assert run_batch()[1] == ["a.wav", "c.wav"]


def test_truncated_entry_is_recomputed():
    run_batch(1)
    list_entries()[0].write_bytes(b"")
    assert run_batch()[:2] == ([build_timeline(file) for file in FILES], FILES)


def test_entry_of_another_type_is_recomputed():
    run_batch(1)
    (entry,) = list_entries()
    DiskCache(entry.parents[1].name, "checkpoints").put(entry.name, pickle.dumps(Path("a.wav")))
    assert run_batch()[1] == FILES


def test_checkpoint_older_than_30_days_is_deleted():
    run_batch(1)
    os.utime(list_entries()[0].parents[1], (0, 0))
    assert run_batch()[1] == FILES


def test_single_recording_writes_no_checkpoint():
    run_batch(1, files=FILES[:1])
    assert not Path("home").exists()


def test_unwritable_cache_gives_one_message_and_all_results():
    Path("home").touch()
    results, _, messages = run_batch()
    assert len(results) == 3
    assert len(messages) == 1
    assert "cannot be resumed" in messages[0]
