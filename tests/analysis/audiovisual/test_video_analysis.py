import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
import synthetic
from recordings import UTTERANCE_TIME_RANGES, get_time_ranges
from videos import (
    FPS,
    compute_mouth_openings,
    render_portrait,
    render_scene,
    render_talking_head,
    write_video,
)

import mien
from mien.analysis.audiovisual.camera_stream import CameraStream
from mien.analysis.scoring import ScoredUtterance
from mien.errors import InputError
from mien.media.audio import read_audio
from mien.vad.utterance import Utterance

SPEECH = synthetic.synthesize_utterances()
STATIC_FACE_FRAME = render_scene((render_portrait(), 140, 30))


@pytest.fixture(scope="module")
def speaker_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("videos") / "speaker.mp4", render_talking_head(SPEECH), SPEECH)


@pytest.fixture(scope="module")
def timeline(speaker_video):
    return mien.analyze(speaker_video, jobs=1)


def select_voice_segments(timeline):
    return [segment for segment in timeline.segments if "voice" in segment.sources]


def list_modalities(segments):
    return [segment.sources for segment in segments]


def test_utterances_are_fused_with_the_speaking_face(speaker_video, timeline):
    segments = select_voice_segments(timeline)
    assert [(segment.sources, segment.face) for segment in segments] == [(("voice", "face"), "1")] * 3
    assert get_time_ranges(segments) == pytest.approx(np.array(UTTERANCE_TIME_RANGES), abs=0.25)
    for fused, voice_only in zip(segments, mien.analyze(speaker_video, use="voice").segments, strict=True):
        assert fused.by_source["voice"] == pytest.approx(voice_only.scores, abs=1e-4)
        assert sum(fused.scores.values()) == pytest.approx(1)
        assert "disgust" not in fused.by_source["face"]


def test_video_timeline_does_not_depend_on_job_count(speaker_video, timeline):
    threaded = mien.analyze(speaker_video, jobs=2)
    assert threaded.to_dict() == timeline.to_dict()
    assert list(timeline.boxes) == ["1"]
    assert threaded.boxes == timeline.boxes


def test_two_faces_each_get_their_own_utterances_and_disjoint_segments(tmp_path):
    is_second_speaker = np.arange(9 * FPS) // (3 * FPS) == 1
    frames = [
        render_scene(
            (render_portrait(opening=opening * (not is_second)), 20, 30),
            (render_portrait(opening=opening * is_second, is_second_person=True), 260, 30),
        )
        for opening, is_second in zip(compute_mouth_openings(SPEECH), is_second_speaker, strict=True)
    ]
    result = mien.analyze(write_video(tmp_path / "two.mp4", frames, SPEECH))
    assert [segment.face for segment in select_voice_segments(result)] == ["1", "2", "1"]
    for face_id in "12":
        time_ranges = get_time_ranges([segment for segment in result.segments if segment.face == face_id])
        assert (time_ranges[1:, 0] >= time_ranges[:-1, 1] - 1e-6).all()
        assert np.ptp(time_ranges, axis=1).sum() > 6


def test_voice_over_is_not_fused_with_a_static_face(tmp_path):
    result = mien.analyze(write_video(tmp_path / "voice_over.mp4", [STATIC_FACE_FRAME] * 9 * FPS, SPEECH))
    assert list_modalities(select_voice_segments(result)) == [("voice",)] * 3
    face_only_seconds = sum(segment.duration for segment in result.segments if segment.sources == ("face",))
    assert face_only_seconds == pytest.approx(9, abs=0.1)


def test_delayed_audio_and_variable_frame_rate_stay_synchronized(tmp_path):
    samples = SPEECH[: 3 * synthetic.SAMPLE_RATE]
    frame_indices = np.flatnonzero(np.random.default_rng(0).random(3 * 30) < 0.6)
    speaking_frames = render_talking_head(samples, 30)
    frames = [STATIC_FACE_FRAME, *(speaking_frames[index] for index in frame_indices)]
    times = [0, *(2 + frame_indices / 30)]
    path = write_video(tmp_path / "delayed.mkv", frames, samples, times=times, audio_start=2)
    (segment,) = select_voice_segments(mien.analyze(path))
    assert segment.face == "1"
    assert (segment.start, segment.end) == pytest.approx((2.5, 4.5), abs=0.25)


def test_video_without_audio_gets_face_segments_only_while_the_face_is_visible(tmp_path):
    frames = [STATIC_FACE_FRAME] * 2 * FPS + [render_scene()] * 2 * FPS
    result = mien.analyze(write_video(tmp_path / "silent.mp4", frames))
    assert list_modalities(result.segments) == [("face",)]
    assert result.summary.confidence < 0.9
    assert get_time_ranges(result.segments)[0] == pytest.approx([0, 2], abs=0.1)
    assert result.duration == pytest.approx(4)
    assert [warning.partition(":")[0] for warning in result.warnings] == ["voice analysis was skipped"]


def test_video_without_faces_gets_no_face_segments(tmp_path):
    path = write_video(tmp_path / "empty.mp4", [render_scene()] * 9 * FPS, SPEECH)
    assert list_modalities(mien.analyze(path).segments) == [("voice",)] * 3
    face_timeline = mien.analyze(path, use="face")
    assert (face_timeline.segments, face_timeline.summary) == ((), None)


def test_face_segments_have_the_times_of_the_given_turns(speaker_video):
    turns = [(0.4, 2.6, "a"), (2.7, 3.3, "b"), (3.4, 5.6, "a")]
    segments = mien.analyze(speaker_video, segments=turns, per_turn=True).segments
    assert get_time_ranges(segments) == pytest.approx(np.array([turn[:2] for turn in turns]))
    assert list_modalities(segments) == [("voice", "face"), ("face",), ("voice", "face")]


def test_corrupt_video_stream_falls_back_to_voice_unless_both_are_required(speaker_video, tmp_path):
    content = bytearray(speaker_video.read_bytes())
    with av.open(str(speaker_video)) as container:
        for packet in container.demux(video=0):
            if packet.size:
                content[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path = tmp_path / "corrupt.mp4"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"corrupt\.mp4: .*video.*no frame") as error_info:
        mien.analyze(path, use="both")
    result = mien.analyze(path)
    assert list_modalities(result.segments) == [("voice",)] * 3
    assert result.warnings == (f"face analysis was skipped: {error_info.value.cause}",)


def test_camera_stream_gives_the_fused_scores_of_the_file(timeline):
    camera = CameraStream(mien.load_model("default"))
    interim_segments = []
    for index, image in enumerate(render_talking_head(SPEECH)[: 4 * FPS]):
        interim_segments += camera.process_frame(image, index / FPS)
    assert interim_segments
    assert not any(segment.final for segment in interim_segments)

    expected = select_voice_segments(timeline)[0]
    samples = SPEECH[
        round(expected.start * synthetic.SAMPLE_RATE) : round(expected.end * synthetic.SAMPLE_RATE)
    ]
    utterance = Utterance(expected.start, expected.end, 0, samples)
    (fused,) = camera.fuse_utterance(ScoredUtterance(utterance, expected.by_source["voice"]))
    assert fused.sources == ("voice", "face")
    assert fused.scores == pytest.approx(expected.scores, abs=0.1)
    left, top, right, bottom = camera.face_boxes["1"]
    assert left < 0.5 < right < 0.65
    assert top < 0.5 < bottom


def test_cli_mp4_output_has_the_face_box_the_caption_and_the_audio(speaker_video, tmp_path, cli):
    output_path = tmp_path / "annotated.mp4"
    assert cli("analyze", speaker_video, "-o", output_path).returncode == 0
    with av.open(str(output_path)) as container:
        frames = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]
    assert [time for time, _ in frames] == pytest.approx(np.arange(9 * FPS) / FPS, abs=1e-3)
    original_images = render_talking_head(SPEECH)
    silent_overlay, speaking_overlay = (
        np.abs(frames[index][1].astype(int) - original_images[index]).max(axis=2) > 50 for index in (1, FPS)
    )
    face_region, caption_region = np.s_[:, 180:300], np.s_[-40:, :130]
    assert silent_overlay[face_region].sum() > 200
    assert silent_overlay[caption_region].sum() == 0
    assert speaking_overlay[caption_region].mean() > 0.2
    output_audio, input_audio = (read_audio(path)[0][: len(SPEECH)] for path in (output_path, speaker_video))
    assert np.corrcoef(output_audio, input_audio)[0, 1] > 0.95


def test_cli_jsonl_output_has_both_modalities_of_fused_segments(speaker_video, cli):
    segments = json.loads(cli("analyze", speaker_video, "--format", "jsonl").stdout)["segments"]
    fused_segments = [segment for segment in segments if len(segment["sources"]) == 2]
    assert [list(segment["by_source"]) for segment in fused_segments] == [["voice", "face"]] * 3
    assert all(previous["end"] <= segment["start"] for previous, segment in pairwise(segments))


def test_dataframe_has_columns_for_each_modality_of_fused_segments(timeline):
    for segment, row in zip(timeline.segments, timeline.to_frame().to_dict("records"), strict=True):
        for modality, scores in segment.by_source.items():
            assert row[f"{modality}_emotion"] == max(scores, key=scores.get)
            assert row[f"{modality}_confidence"] == pytest.approx(max(scores.values()), abs=1e-4)
    assert timeline.to_frame().voice_emotion.count() == 3


def test_static_face_gets_nearly_uniform_scores(tmp_path):
    path = write_video(tmp_path / "smile.mp4", [STATIC_FACE_FRAME] * 2 * FPS)
    assert mien.analyze(path).summary.confidence < 1 / 6 + 0.02


def test_python_examples_in_the_face_documentation_run(speaker_video, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(speaker_video, "talk.mp4")
    markdown = (Path(__file__).parents[3] / "docs/faces.md").read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(.*?)```", markdown, re.DOTALL):
        exec(code)
    *segment_lines, accuracy = capsys.readouterr().out.splitlines()
    assert "('voice', 'face') 1" in segment_lines[0]
    assert float(accuracy) > 0.9
