import base64
import io
import json

import numpy as np
import pytest
import soxr
from PIL import Image
from serving import MONO_SPEECH, STEREO_SPEECH, encode_wav, wait_until
from synthetic import SAMPLE_RATE
from videos import render_scene, render_talking_head
from websockets.exceptions import InvalidStatus

import mien


def iter_chunks(samples, sizes):
    data, offset = samples.tobytes(), 0
    for size in sizes:
        if offset >= len(data):
            return
        yield data[offset : (offset := offset + size)]


def get_final_segments(replies):
    final_replies = [reply for reply in replies if reply["type"] == "segment" and reply["final"]]
    return [
        {key: value for key, value in reply.items() if key not in ("type", "final")}
        for reply in final_replies
    ]


def build_command(command_type, data, **fields):
    return {"type": command_type, "data": base64.b64encode(data).decode(), **fields}


def build_frame_command(frame):
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG")
    return build_command("picture", file.getvalue())


def interleave_frames(samples, frames):
    messages = []
    for chunk, frame in zip(np.array_split(samples, len(frames)), frames, strict=True):
        messages += [build_frame_command(frame), chunk.tobytes()]
    return messages


@pytest.mark.parametrize("max_chunk_bytes", [200, 5000, 1_000_000])
def test_stream_equals_file_analysis_for_any_chunk_size(server, max_chunk_bytes):
    sizes = np.random.default_rng(max_chunk_bytes).integers(
        1, max_chunk_bytes, 100_000
    )  # odd ones split a sample
    replies, close_code = server.exchange_messages(*iter_chunks(MONO_SPEECH, sizes))
    expected = server.post_analyze().json()
    assert (get_final_segments(replies), len(replies), close_code) == (expected["segments"], 4, 1000)
    assert replies[-1] == {"type": "end", "timeline": expected | {"file": "<stream>"}}


def test_stream_equals_file_analysis_at_44100_hz_with_split_channels(server):
    samples = soxr.resample(STEREO_SPEECH, SAMPLE_RATE, 44100)
    replies, _ = server.exchange_messages(
        *iter_chunks(samples, [7001] * 999), rate=44100, channels=2, split=True, emotions="anger,neutral"
    )
    expected = server.post_analyze(
        encode_wav(samples, 44100), channels="split", emotions="anger,neutral"
    ).json()
    assert get_final_segments(replies) == expected["segments"]
    assert [segment["speaker"] for segment in get_final_segments(replies)] == ["1", "2", "1"]


def test_segment_is_sent_after_half_second_of_silence(server):
    with server.open_websocket() as stream:
        stream.send(MONO_SPEECH[: 3 * SAMPLE_RATE].tobytes())
        assert json.loads(stream.recv(60))["end"] == pytest.approx(2.5, abs=0.25)
    wait_until(lambda: server.get_active_counts() == (0, 0))


def test_interim_segment_is_marked_as_not_final(server):
    with server.open_websocket(interim=True) as stream:
        stream.send(MONO_SPEECH[: 2 * SAMPLE_RATE].tobytes())
        interim = json.loads(stream.recv(60))
        stream.send(MONO_SPEECH[2 * SAMPLE_RATE : 3 * SAMPLE_RATE].tobytes())
        final = json.loads(stream.recv(60))
    assert (interim["final"], final["final"], interim["start"]) == (False, True, final["start"])
    assert interim["end"] <= 2 < final["end"]


def test_stream_object_reports_every_second_without_changing_final_segments():
    stream = mien.Analyzer().live(interim=True)
    segments = [
        segment
        for offset in range(0, len(MONO_SPEECH), 1600)
        for segment in stream.feed(MONO_SPEECH[offset : offset + 1600])
    ]
    segments += stream.close()
    assert [segment for segment in segments if segment.final] == list(
        mien.analyze(MONO_SPEECH, SAMPLE_RATE).segments
    )
    first_utterance_ends = [segment.end for segment in segments if segment.start == segments[0].start]
    assert len(first_utterance_ends) >= 3 and np.diff([segments[0].start, *first_utterance_ends]).max() <= 1


def test_baseline_is_accepted_only_before_audio(server):
    neutral_wav = encode_wav(MONO_SPEECH[: 3 * SAMPLE_RATE])
    replies, _ = server.exchange_messages(build_command("baseline", neutral_wav), MONO_SPEECH.tobytes())
    assert replies[-1]["timeline"]["segments"] == server.post_analyze(baseline=neutral_wav).json()["segments"]
    assert get_final_segments(replies) != server.post_analyze().json()["segments"]
    replies, _ = server.exchange_messages(MONO_SPEECH[:100].tobytes(), build_command("baseline", neutral_wav))
    assert "before any audio" in replies[-1]["error"]


def test_frames_without_face_do_not_change_segments(server):
    replies, _ = server.exchange_messages(*interleave_frames(MONO_SPEECH, [render_scene()] * 18))
    assert get_final_segments(replies) == server.post_analyze().json()["segments"]


def test_speaking_face_is_fused_with_voice(server):
    samples = MONO_SPEECH[: 3 * SAMPLE_RATE]
    (segment,) = get_final_segments(
        server.exchange_messages(*interleave_frames(samples, render_talking_head(samples / 32768)))[0]
    )
    assert (segment["sources"], segment["face"]) == (["voice", "face"], "1")
    assert (
        segment["by_source"]["voice"]
        == server.post_analyze(encode_wav(samples)).json()["segments"][0]["scores"]
    )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "send audio as binary"),
        ("[]", "the request: "),
        ({"type": "dance"}, "type: "),
        ({"type": "baseline", "data": "calm.wav"}, "data: "),
        (build_command("baseline", b"junk"), "not audio or video"),
        (build_command("picture", b"junk"), "JPEG"),
        (build_frame_command(render_scene(size=(4000, 8))), "1920"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_message_closes_stream_with_cause(server, message, cause):
    (reply,), close_code = server.exchange_messages(message)
    assert reply["type"] == "error" and cause in reply["error"] and close_code in (1008, 1009)


def test_segments_before_invalid_message_are_sent(server):
    replies, _ = server.exchange_messages(
        MONO_SPEECH[:64000].tobytes(), MONO_SPEECH[64000:].tobytes(), "hello"
    )
    assert [reply["type"] for reply in replies] == ["segment"] * 3 + ["error"]


@pytest.mark.parametrize("query", [{"rate": 5}, {"rate": "fast"}, {"channels": 0}, {"model": "x"}, {"y": 1}])
def test_invalid_query_is_rejected_at_handshake(server, query):
    with pytest.raises(InvalidStatus) as error, server.open_websocket(**query):
        pass
    assert error.value.response.status_code == 400
    assert next(iter(query)) in json.loads(error.value.response.body)["error"]
