import sqlite3
import stat
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from serving import build_segment, build_timeline

from mien.review.recording import Baseline, Recording
from mien.review.store import DatabaseError, FileVersion, ReviewStore

RECORDING = Recording("ab", build_timeline("call.wav", [build_segment(0, 2)]))


@pytest.fixture
def store(tmp_path):
    with closing(ReviewStore(tmp_path / "review.sqlite")) as store:
        yield store


def execute_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def set_first_label(store, label):
    return store.update_edits("ab", lambda stored: stored.edits.set_label(stored.timeline.segments[0], label))


def test_version_1_database_opens_with_all_its_content(store):
    execute_script(store.path, Path(__file__).with_name("database_v1.sql").read_text("utf-8"))
    ((digest, overview),) = store.list_overviews().items()
    assert (overview["name"], overview["correction_count"], overview["is_reviewed"]) == ("call.wav", 1, True)
    assert store.load_file_digests() == {FileVersion(Path("/calls/call.wav"), 1000, 5): digest}
    recording = store.load_recording(digest)
    segments = recording.corrected_timeline.segments
    assert [(segment.speaker, segment.emotion, segment.text) for segment in segments] == [
        ("Zoë", "neutral", "Hello."),
        ("2", "weary", None),
    ]
    assert segments[1].scores["anger"] == 0.8 and list(recording.timeline.waveform) == [0.25, 0.5]
    assert recording.baselines == (Baseline("1", 0, 2), Baseline(None, file_name="calm.wav"))
    assert (recording.options, recording.turn_file) == ({"per_turn": True}, ("turns.csv", b"0,2\n"))
    assert store.undo_edit(digest).corrected_timeline.segments[1].emotion == "anger"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE notes (text)", "another application"),
        (
            f"CREATE TABLE t (a); PRAGMA application_id = {0x6D69656E}; PRAGMA user_version = 99",
            "upgrade mien",
        ),
    ],
)
def test_foreign_or_newer_database_is_rejected_and_unchanged(store, script, cause):
    execute_script(store.path, script)
    content = store.path.read_bytes()
    with pytest.raises(DatabaseError, match=cause):
        store.list_overviews()
    assert store.path.read_bytes() == content


def test_new_database_is_private(store):
    store.list_overviews()
    assert stat.S_IMODE(store.path.stat().st_mode) == 0o600


def test_analysis_keeps_edit_made_while_it_ran(store):
    before_edit = store.save_analysis(RECORDING)
    set_first_label(store, "fear")
    stored = store.save_analysis(replace(before_edit, options={"use": "voice"}))
    assert stored.corrected_timeline.segments[0].emotion == "fear"


def test_undo_reverts_edits_in_reverse_order_and_skips_repeats(store):
    store.save_analysis(RECORDING)
    for label in ("fear", "anger", "anger"):
        set_first_label(store, label)
    states = [store.undo_edit("ab") for _ in range(3)]
    labels = [(state.corrected_timeline.segments[0].emotion, state.can_undo) for state in states]
    assert labels == [("fear", True), ("neutral", False), ("neutral", False)]
