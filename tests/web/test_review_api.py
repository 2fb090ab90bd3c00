"""The routes under /v1/review, and the served directory."""

import csv
import hashlib
import json
import os

import pytest
from serving import MONO_SPEECH, STEREO_SPEECH, build_segment, build_timeline, encode_wav

from mien.web.routes import review, review_media

SHORT_WAV = encode_wav(MONO_SPEECH[:48000])


def get_field(view, name):
    return [segment[name] for segment in view["timeline"]["segments"]]


def read_manifest(server):
    return list(csv.DictReader(server.request_review("GET", "/manifest").text.splitlines()))


def test_every_review_route_requires_token_on_loopback(server):
    for route in (*review.router.routes, *review_media.router.routes):
        (method,) = route.methods
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert (
                server.request(method, route.path.format(digest="0", index=0), headers=headers).status_code
                == 401
            )


def test_stateless_api_needs_no_token_and_creates_no_database(start_server, tmp_path):
    server = start_server(database=tmp_path / "review.sqlite")
    assert server.post_export(server.post_analyze(SHORT_WAV).json(), "csv").status_code == 200
    assert server.exchange_messages(MONO_SPEECH[:48000].tobytes())[1] == 1000
    assert list(tmp_path.iterdir()) == []


def test_recording_is_keyed_by_content_and_audio_is_not_stored(empty_server):
    view = empty_server.add_recording(("a.wav", encode_wav()))
    assert view["id"] == hashlib.sha256(encode_wav()).hexdigest()
    assert view["timeline"]["segments"] == empty_server.post_analyze().json()["segments"]
    edited = empty_server.post_edit(view, 1, "set_label", " Weary ")
    assert empty_server.add_recording(("renamed.wav", encode_wav())) == edited
    assert (get_field(edited, "emotion")[1], get_field(edited, "scores")) == (
        "weary",
        get_field(view, "scores"),
    )
    assert MONO_SPEECH[16000:16032].tobytes() not in empty_server.workspace.store.path.read_bytes()


def test_known_content_with_other_options_is_reported_and_not_analysed(empty_server):
    view = empty_server.add_recording(SHORT_WAV)
    result = empty_server.post_review_form("/recordings", file=SHORT_WAV, emotions="anger,fear")
    assert result["has_ignored_options"] and empty_server.add_recording(SHORT_WAV) == view


def test_deleted_recording_leaves_no_text_in_database(empty_server):
    view = empty_server.add_recording(SHORT_WAV)
    for name in ("Zebedee", "Ann"):
        empty_server.post_edit(view, 0, "rename_speaker", name)
    assert empty_server.request_review("DELETE", f"/recordings/{view['id']}").status_code == 204
    assert empty_server.request_review("GET", f"/recordings/{view['id']}").status_code == 404
    assert b"Zebedee" not in empty_server.workspace.store.path.read_bytes()


def test_invalid_or_outdated_edit_is_rejected(empty_server):
    view = empty_server.add_recording(SHORT_WAV)
    assert "'value'" in empty_server.post_edit(view, 0, "set_label", "a\nb")["error"]
    view["timeline"]["segments"][0]["end"] += 1
    assert "analysed again" in empty_server.post_edit(view, 0, "set_label", "fear")["error"]


def test_labels_return_with_earlier_options(empty_server):
    file = encode_wav(STEREO_SPEECH)
    view = empty_server.post_edit(empty_server.add_recording(file), 1, "set_label", "fear")
    path = f"/recordings/{view['id']}/analysis"
    assert empty_server.post_review_form(path, file=file, channels="mix")["unmatched_label_count"] == 1
    assert empty_server.post_review_form(path, file=file) == view
    assert "other content" in empty_server.post_review_form(path, file=SHORT_WAV)["error"]
    assert "attach its file" in empty_server.post_review_form(path, use="voice")["error"]


def test_assigned_speaker_has_own_baseline_and_assignment_can_be_undone(empty_server):
    view = empty_server.post_edit(empty_server.add_recording(), 1, "assign_speaker", "Bob")
    path, baselines = f"/recordings/{view['id']}", json.dumps([{"speaker": "Bob", "range": "3-6"}])
    adapted = empty_server.post_review_form(f"{path}/analysis", file=encode_wav(), baselines=baselines)
    rows = [
        f"{segment['start']},{segment['end']},{segment['speaker'] or 'Ann'}"
        for segment in view["timeline"]["segments"]
    ]
    turns = ("turns.csv", "\n".join(["start,end,speaker", *rows]).encode())
    expected = empty_server.post_analyze(segments=turns, per_turn=True, baseline="Bob=3-6").json()["segments"]
    assert get_field(adapted, "scores") == [segment["scores"] for segment in expected]
    assert get_field(adapted, "speaker") == [None, "Bob", None]
    assert get_field(empty_server.request_review("POST", f"{path}/undo").json(), "speaker") == [None] * 3
    reanalyzed = empty_server.post_review_form(f"{path}/analysis", file=encode_wav())
    assert get_field(reanalyzed, "speaker") == [None] * 3


def test_file_baseline_must_be_uploaded_again(empty_server):
    fields = {"baselines": json.dumps([{"file_name": "calm.wav"}]), "baseline_file": ("calm.wav", SHORT_WAV)}
    view = empty_server.add_recording(**fields)
    path = f"/recordings/{view['id']}/analysis"
    assert "calm.wav is not stored" in empty_server.post_review_form(path, file=encode_wav())["error"]
    assert empty_server.post_review_form(path, file=encode_wav(), **fields) == view


def test_manifest_has_labelled_segments_of_all_recordings_with_channels(empty_server):
    stereo = empty_server.add_recording(("a.wav", encode_wav(STEREO_SPEECH)))
    mono = empty_server.add_recording(("b.wav", SHORT_WAV))
    empty_server.post_edit(stereo, 0, "rename_speaker", "Ann")
    for view, index, label in ((stereo, 0, "fear"), (stereo, 1, "anger"), (mono, 0, "weary")):
        empty_server.post_edit(view, index, "set_label", label)
    rows = [
        (row["file"], row["channel"], row["speaker"], row["emotion"]) for row in read_manifest(empty_server)
    ]
    assert rows == [
        ("a.wav", "1", "Ann", "fear"),
        ("a.wav", "2", "a.wav speaker 2", "anger"),
        ("b.wav", "", "", "weary"),
    ]


@pytest.mark.parametrize("name", ["batch.json", "batch.JSONL"])
def test_saved_batch_opens_with_corrections_and_accepts_audio(empty_server, name):
    timeline = build_timeline(
        "call.wav", [build_segment(0, 2, corrected_emotion="weary"), build_segment(2, 3)]
    )
    documents = [timeline.to_dict(), {"file": "bad.wav", "error": "is empty"}]
    text = (
        json.dumps(documents, indent=2)
        if name.endswith("json")
        else "\r\n\r\n".join(map(json.dumps, documents))
    )
    view = empty_server.add_recording((name, text.encode("utf-8-sig")))
    assert view["timeline"] == timeline.to_dict() and list(empty_server.list_rows()) == ["call.wav"]
    empty_server.post_edit(view, 0, "set_label", "")
    attached = empty_server.post_review_form(f"/recordings/{view['id']}/attachment", file=SHORT_WAV)
    assert empty_server.add_recording(SHORT_WAV) == attached and get_field(attached, "corrected") == [
        False,
        False,
    ]
    restored = empty_server.request_review("POST", f"/recordings/{attached['id']}/undo").json()
    assert restored["timeline"] == timeline.to_dict()


@pytest.mark.parametrize("content", [b"", b"[]", b"[1]", b'{"segments": []}', b"\xff{"])
def test_json_that_is_no_timeline_is_rejected(empty_server, content):
    problem = empty_server.post_review_form("/recordings", file=("a.json", content))
    assert problem["file"] == "a.json" and "timeline" in problem["error"]


def test_directory_is_analysed_once_and_links_to_outside_are_not_read(start_server, tmp_path, monkeypatch):
    directory, database = tmp_path / "calls", tmp_path / "review.sqlite"
    directory.mkdir()
    undecodable_name = os.fsdecode(b"caf\xe9.wav")
    (directory / undecodable_name).write_bytes(SHORT_WAV)
    (directory / "bad.wav").write_bytes(b"text")
    (tmp_path / "outside.wav").write_bytes(encode_wav())
    (directory / "link.wav").symlink_to(tmp_path / "outside.wav")
    (directory / "parent").symlink_to(tmp_path)
    server = start_server(directory=directory, database=database)
    rows = server.list_rows()
    assert {name: row["state"] for name, row in rows.items()} == {
        "bad.wav": "failed",
        undecodable_name: "done",
    }
    assert "skipped 2 files" in server.request_review("GET", "/recordings").json()["warnings"][0]
    path = f"/recordings/{rows[undecodable_name]['id']}"
    assert server.request_review("GET", f"{path}/media", headers={"Range": "bytes=0-3"}).content == b"RIFF"
    server.post_edit(server.request_review("GET", path).json(), 0, "set_label", "fear")

    monkeypatch.setattr("mien.web.directory_queue.analyze_recording", None)
    (directory / "bad.wav").unlink()
    (directory / undecodable_name).rename(directory / "renamed.wav")
    server = start_server(directory=directory, database=database)
    assert server.list_rows()["renamed.wav"]["correction_count"] == 1
    assert [row["file"] for row in read_manifest(server)] == [str(directory / "renamed.wav")]

    (directory / "renamed.wav").unlink()
    (directory / "renamed.wav").symlink_to(tmp_path / "outside.wav")
    assert server.request_review("GET", f"{path}/media").status_code == 404


def test_scan_finds_changed_file_and_applies_options(start_server, tmp_path):
    (tmp_path / "call.wav").write_bytes(SHORT_WAV)
    server = start_server(directory=tmp_path)
    assert server.list_rows()["call.wav"]["duration"] == 3
    (tmp_path / "call.wav").write_bytes(encode_wav(MONO_SPEECH[:64000]))
    server.request_review("POST", "/scan", json={})
    assert [row["duration"] for row in server.list_rows().values()] == [4]
    assert server.request_review("POST", "/scan", json={"options": {"emotions": "hunger"}}).status_code == 400
    server.request_review("POST", "/scan", json={"options": {"emotions": "disgust"}})
    assert server.list_rows()["call.wav"]["emotion"] == "disgust"
