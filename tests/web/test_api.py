import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import soundfile
from pydantic import TypeAdapter
from recordings import UTTERANCE_TIME_RANGES, encode_audio
from serving import MONO_SPEECH, STEREO_SPEECH, encode_wav

import mien
from mien.timeline import schema
from mien.web.schemas import responses

TURNS_UPLOAD = ("turns.csv", b"start,end,speaker\n0,3,Ann\n3,6,Bob\n6,9,Ann\n")


def analyze_with_library(samples=MONO_SPEECH, **options):
    return mien.analyze(io.BytesIO(encode_wav(samples)), **options).to_dict()["segments"]


@pytest.fixture(scope="module")
def default_timeline(server):
    return server.post_analyze().json()


def test_analyze_response_equals_cli_json_and_matches_schema(server, cli, talk_file):
    cli_output = cli("analyze", talk_file.name, "--format", "json", cwd=talk_file.parent).stdout
    document = server.post_analyze((talk_file.name, talk_file.read_bytes())).json()
    assert document == json.loads(cli_output)
    spans = [(segment["start"], segment["end"]) for segment in document["segments"]]
    TypeAdapter(schema.Timeline).validate_python(document)
    np.testing.assert_allclose(spans, UTTERANCE_TIME_RANGES, atol=0.25)


def test_analyze_detects_format_from_content_and_strips_directory_from_name(server, tmp_path):
    webm = encode_audio(tmp_path / "talk", MONO_SPEECH / 32768, "webm", "libopus").read_bytes()
    document = server.post_analyze(("../../Zoë <b>.txt", webm)).json()
    assert (document["file"], len(document["segments"])) == ("Zoë <b>.txt", 3)


def test_analyze_returns_null_summary_for_silence(server):
    document = server.post_analyze(encode_wav(0 * MONO_SPEECH)).json()
    assert (document["summary"], document["segments"]) == (None, [])


def test_analyze_options_match_library_options(server, default_timeline):
    restricted = server.post_analyze(emotions="anger,neutral").json()["segments"]
    assert restricted == analyze_with_library(emotions="anger,neutral") != default_timeline["segments"]
    repeated = [("file", encode_wav()), ("emotions", "anger"), ("emotions", "neutral")]
    assert server.post_form("/v1/analyze", repeated).json()["segments"] == restricted
    in_query = server.post_form("/v1/analyze?emotions=anger,neutral", [("file", encode_wav()), ("use", "")])
    assert in_query.json()["segments"] == restricted
    for fields, speakers in (
        ({"channels": "split"}, ["1", "2", "1"]),
        ({"channels": "MIX"}, [None] * 3),
        ({"segments": TURNS_UPLOAD}, ["Ann", "Bob", "Ann"]),
    ):
        segments = server.post_analyze(encode_wav(STEREO_SPEECH), **fields).json()["segments"]
        assert [segment["speaker"] for segment in segments] == speakers


def test_analyze_accepts_baseline_as_time_range_or_file(server, default_timeline):
    neutral_wav = encode_wav(MONO_SPEECH[:48000])
    assert server.post_analyze(baseline="0:00-0:03").json()["segments"] == analyze_with_library(
        baseline=(0, 3)
    )
    by_file = server.post_analyze(baseline=neutral_wav).json()["segments"]
    assert by_file == analyze_with_library(baseline=io.BytesIO(neutral_wav)) != default_timeline["segments"]


@pytest.mark.parametrize(
    "fields",
    [{"baseline:Ann": "0-3"}, {"baseline": "Ann=0-3"}, {"baseline:Ann": encode_wav(MONO_SPEECH[:48000])}],
)
def test_speaker_baseline_changes_only_that_speaker(server, fields):
    before, after = (
        server.post_analyze(segments=TURNS_UPLOAD, **options).json()["segments"] for options in ({}, fields)
    )
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True, False]


@pytest.mark.parametrize(
    ("fields", "status", "file", "cause"),
    [
        ({"file": ("a.wav", b"")}, 422, "a.wav", "empty"),
        ({"file": ("a.mp3", b"plain text " * 99)}, 422, "a.mp3", "not audio or video"),
        ({"file": ("a.wav", encode_wav()[:30])}, 422, "a.wav", "damaged"),
        ({"segments": ("turns.rttm", b"\x00\x01")}, 422, "turns.rttm", ""),
        ({"baseline": ("silence.wav", encode_wav(0 * MONO_SPEECH))}, 422, "silence.wav", "no speech"),
        ({"baseline": "100-200"}, 422, "file.wav", "no speech"),
        ({"baseline": "5-2"}, 400, None, "must end after"),
        ({"emotions": "hunger"}, 400, None, "unknown emotion 'hunger'"),
        ({"channels": "both"}, 400, None, "channels: "),
        ({"format": "docx"}, 400, None, "unknown format"),
        ({"format": "csv", "progress": True}, 400, None, "require format json"),
        ({"colour": "red"}, 400, None, "colour: unknown field"),
        ({"file": ""}, 400, None, "file: is missing"),
    ],
)
def test_invalid_request_returns_status_and_cause(server, fields, status, file, cause):
    response = server.post_analyze(**fields)
    problem = responses.Problem(**response.json())
    assert (response.status_code, problem.file) == (status, file)
    assert cause in problem.error and "\n" not in problem.error and "mien-" not in problem.error


def test_analyze_rejects_body_that_is_not_a_valid_form(server):
    assert server.post("/v1/analyze", content=encode_wav()).status_code == 415
    for content_type in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert (
            server.post("/v1/analyze", content=b"junk", headers={"Content-Type": content_type}).status_code
            == 400
        )
    assert server.get("/v1/analyze").json() == {"error": "method not allowed"}


def test_analyze_streams_progress_before_result(server, monkeypatch):
    monkeypatch.setattr("mien.web.job._PROGRESS_INTERVAL_SECONDS", 0.002)
    response = server.post_analyze(encode_wav(np.tile(MONO_SPEECH, 4)), progress=True)
    *reports, result = map(json.loads, response.text.splitlines())
    processed_seconds = [report["progress"]["seconds"] for report in reports]
    assert (
        processed_seconds == sorted(processed_seconds)
        and len(set(processed_seconds)) > 2
        and reports[-1]["progress"]["total"] == 36
    )
    assert (response.headers["content-type"], len(result["segments"])) == ("application/x-ndjson", 12)


def test_concurrent_requests_return_their_own_results(server):
    recordings = [MONO_SPEECH[: 48000 * count] for count in (1, 2, 3)] * 2
    with ThreadPoolExecutor(len(recordings)) as pool:
        results = list(
            pool.map(lambda samples: server.post_analyze(encode_wav(samples)).json()["segments"], recordings)
        )
    assert results == [analyze_with_library(samples) for samples in recordings]


def test_features_response_equals_library_result(server):
    clip = encode_wav(MONO_SPEECH[:48000])
    expected = mien.features(io.BytesIO(clip), "mfcc").select_dtypes("number").iloc[0]
    fields = [("file", clip), ("set", "mfcc")]
    features = responses.Features(**server.post_form("/v1/features", fields).json()).features
    assert features == pytest.approx(expected.to_dict())
    table = pd.read_csv(io.BytesIO(server.post_form("/v1/features?format=csv", fields).content))
    assert table[list(features)].iloc[0].to_dict() == pytest.approx(features, rel=1e-4)
    frames = server.post_form("/v1/features?frames=true", fields).json()
    assert {len(values) for values in frames["features"].values()} == {len(frames["time"])}
    assert 0 < frames["time"][0] < 0.1 and 2.9 < frames["time"][-1] < 3


def test_features_rejects_invalid_file_and_fields(server):
    response = server.post_form("/v1/features", [("file", ("a.wav", b"junk")), ("set", "mfcc")])
    assert (response.status_code, response.json()["file"]) == (422, "a.wav")
    for query in ("set=nonesuch", "format=docx"):
        assert server.post_form(f"/v1/features?{query}", [("file", encode_wav())]).status_code == 400


def test_status_endpoints_report_models_limits_and_version(server):
    document = server.get("/v1/models").json()
    default_model = document["models"][0]
    assert (default_model["name"], default_model["takes_baseline"], len(default_model["emotions"])) == (
        "default",
        True,
        7,
    )
    assert document["limits"]["queue"] == 8
    assert server.get("/health").json().items() >= {"status": "ok", "version": mien.__version__}.items()


@pytest.mark.parametrize("format", ["text", "csv", "vtt", "textgrid", "jsonl"])
def test_export_response_equals_saved_timeline(server, default_timeline, format, tmp_path):
    (tmp_path / "timeline.json").write_text(json.dumps(default_timeline))
    mien.load_timeline(tmp_path / "timeline.json").save(tmp_path / "saved", format)
    assert server.post_export(default_timeline, format).content == (tmp_path / "saved").read_bytes()


def test_analyze_returns_requested_format_as_attachment(server):
    response = server.post_analyze(("Zoë.wav", encode_wav()), format="vtt")
    assert response.text.startswith("WEBVTT") and response.text.count("-->") == 3
    assert response.headers["content-disposition"].endswith("Zo%C3%AB.mien.vtt")


@pytest.mark.parametrize(
    "change", [{"end": 0}, {"start": float("nan")}, {"scores": {}}, {"scores": {"a": 0}}, {"speaker": "a\nb"}]
)
def test_export_rejects_invalid_segment(server, default_timeline, change):
    response = server.post_export(
        default_timeline | {"segments": [default_timeline["segments"][0] | change]}, "csv"
    )
    assert response.status_code == 422 and "not a timeline: segments.0" in response.json()["error"]


def test_api_reference_lists_every_endpoint(server):
    paths = server.get("/openapi.json").json()["paths"]
    assert set(paths) == {"/v1/analyze", "/v1/features", "/v1/export", "/v1/models", "/health"}
    form = paths["/v1/analyze"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]
    assert form["required"] == ["file"] and {"emotions", "baseline"} < form["properties"].keys()
    page = server.get("/docs").text
    assert all(path in page for path in (*paths, "/v1/stream")) and "://" not in page


def test_openapi_operation_ids_and_schema_names_are_stable(server):
    document = server.get("/openapi.json").json()
    operations = [operation for methods in document["paths"].values() for operation in methods.values()]
    operation_ids = {operation["operationId"] for operation in operations}
    assert operation_ids == {"analyze", "features", "export", "models", "health"}
    schemas = document["components"]["schemas"]
    timeline_names = {"Timeline", "Segment", "Summary", "Person"}
    assert schemas.keys() == timeline_names | {"Features", "Health", "Model", "Models", "Problem"}
    segment = schemas["Segment"]
    assert segment["properties"].keys() - set(segment["required"]) == {"face", "by_source"}
    assert segment["properties"]["start"]["description"] == "Start time in seconds."


def test_export_of_timeline_with_too_many_tracks_returns_413(server, default_timeline):
    segments = [default_timeline["segments"][0] | {"speaker": str(index)} for index in range(201)]
    assert server.post_export(default_timeline | {"segments": segments}, "csv").status_code == 413


def test_analyze_keeps_transcript_text_and_accepts_per_turn(server):
    document = {"segments": [{"start": 0, "end": 6, "speaker": "Ann", "text": "Where is my order?"}]}
    upload = ("../file.json", json.dumps(document).encode())
    by_utterance, by_turn = (
        server.post_analyze(segments=upload, **fields).json()["segments"]
        for fields in ({}, {"per_turn": True})
    )
    assert [segment["speaker"] for segment in by_utterance] == ["Ann", "Ann"]
    assert [(segment["end"], segment["text"]) for segment in by_turn] == [(6, "Where is my order?")]


def test_analyze_identifies_headerless_audio_by_upload_name(server):
    file = io.BytesIO()
    soundfile.write(file, MONO_SPEECH[::2], 8000, "ULAW", format="RAW")
    assert server.post_analyze(("call.ulaw", file.getvalue())).json()["duration"] == 9


def test_export_keeps_correction_and_writes_channel_in_manifest(server):
    timeline = server.post_analyze(encode_wav(STEREO_SPEECH)).json()
    timeline["segments"][1] |= {"emotion": "weary", "corrected": True}
    segment = server.post_export(timeline, "json").json()["segments"][1]
    assert (segment["emotion"], segment["scores"]) == ("weary", timeline["segments"][1]["scores"])
    manifest = pd.read_csv(io.BytesIO(server.post_export(timeline, "manifest").content))
    assert (list(manifest["channel"]), manifest["emotion"][1]) == ([1, 2, 1], "weary")


def test_speakers_and_baseline_mode_match_library_options(server):
    options = {"speakers": 1, "baseline": "none"}
    expected = analyze_with_library(**options)
    assert server.post_analyze(**options).json()["segments"] == expected
    assert server.add_recording(encode_wav(MONO_SPEECH[:47000]), **options)["options"] == {
        "speakers": "1",
        "baseline": "none",
    }
    replies, _ = server.exchange_messages(MONO_SPEECH.tobytes(), **options)
    assert replies[-1]["timeline"]["segments"] == expected
    assert server.post_analyze(speakers="many").status_code == 400
    assert server.post_analyze(**{"baseline": "none", "baseline:1": "0-3"}).status_code == 400
