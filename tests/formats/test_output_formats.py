"""Tests that read each output format back with an independent parser."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import parselmouth
import pyarrow.parquet
import pytest
import webvtt
from parselmouth.praat import call as call_praat
from PIL import Image

import mien
from mien.errors import InputError, UsageError
from mien.formats.registry import EXTENSIONS

EXPECTED_ROWS = [(0.4, 3.4, "anger"), (3.0, 4.0, "neutral"), (3700.25, 3701.25, "sadness")]


def test_summary_scores_are_weighted_by_duration(timeline):
    assert timeline.summary.scores == pytest.approx(
        {"anger": 2.7 / 5, "neutral": 1.1 / 5, "sadness": 1.2 / 5}
    )
    first_speaker = timeline.summary.speakers[0]
    assert first_speaker.seconds == pytest.approx({"anger": 3, "sadness": 1})
    assert [moment.start for moment in first_speaker.moments] == [0.4, 3700.25]


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_json_export_round_trips(timeline, tmp_path, name):
    timeline.save(tmp_path / name)
    document = json.loads((tmp_path / name).read_text())
    assert [
        (segment["start"], segment["end"], segment["emotion"]) for segment in document["segments"]
    ] == EXPECTED_ROWS
    assert [segment["doubtful"] for segment in document["segments"]] == [False, True, False]
    assert (document["summary"]["emotion"], document["summary"]["confidence"]) == ("anger", 0.54)
    assert mien.load_timeline(tmp_path / name) == timeline


def test_load_timeline_reads_format_version_1():
    timeline = mien.load_timeline(Path(__file__).with_name("version-1.json"))
    assert [(segment.start, segment.emotion, segment.sources) for segment in timeline.segments] == [
        (0.4, "anger", ("voice",)),
        (3.0, "happiness", ("voice", "face")),
    ]
    assert timeline.segments[1].only("voice").emotion == "anger"
    assert timeline.warnings == ("truncated: read 5.0 s of 9.0 s",)


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "not the JSON"), ("[]", "not the JSON"), ('{"version": 99}', "newer")]
)
def test_load_timeline_rejects_other_json(tmp_path, text, cause):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        mien.load_timeline(tmp_path / "other.json")


def test_csv_export_has_one_row_per_segment_and_escapes_formulas(timeline, tmp_path):
    timeline.save(tmp_path / "out.CSV")
    rows = list(csv.DictReader((tmp_path / "out.CSV").read_text("utf-8").splitlines()))
    assert [(float(row["start"]), float(row["end"]), row["emotion"]) for row in rows] == EXPECTED_ROWS
    assert [row["speaker"] for row in rows] == ["03", "'" + timeline.segments[1].speaker, "03"]
    assert [float(row["score_anger"]) for row in rows] == [0.8, 0.2, 0.1]


def test_parquet_export_has_one_row_per_segment(timeline, tmp_path):
    timeline.save(tmp_path / "out.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert [(row["start"], row["end"], row["emotion"]) for row in rows] == EXPECTED_ROWS
    assert [row["speaker"] for row in rows] == [segment.speaker for segment in timeline.segments]


def test_textgrid_export_is_readable_by_praat(timeline, tmp_path):
    timeline.save(tmp_path / "out.TextGrid")
    grid = parselmouth.read(str(tmp_path / "out.TextGrid"))
    tiers = {
        call_praat(grid, "Get tier name", tier): tier
        for tier in range(1, call_praat(grid, "Get number of tiers") + 1)
    }
    for (start, end, emotion), name in zip(
        EXPECTED_ROWS, ("speaker 03", timeline.segments[1].speaker, "speaker 03"), strict=True
    ):
        interval = call_praat(grid, "Get interval at time", tiers[name], (start + end) / 2)
        properties = ("start time", "end time", "label")
        assert [
            call_praat(grid, f"Get {property_name} of interval", tiers[name], interval)
            for property_name in properties
        ] == [
            start,
            end,
            emotion,
        ]


def test_eaf_export_has_aligned_annotations_and_no_backup_file(timeline, tmp_path):
    timeline.save(tmp_path / "out.eaf")
    root = ElementTree.parse(tmp_path / "out.eaf")
    times = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) / 1000 for slot in root.iter("TIME_SLOT")}
    annotations = [
        (times[annotation.get("TIME_SLOT_REF1")], times[annotation.get("TIME_SLOT_REF2")], annotation[0].text)
        for tier in root.iter("TIER")
        if not tier.get("TIER_ID").endswith(("confidence", "arousal", "valence"))
        for annotation in tier.iter("ALIGNABLE_ANNOTATION")
    ]
    assert sorted(annotations) == EXPECTED_ROWS
    assert [path.name for path in tmp_path.iterdir()] == ["out.eaf"]


def test_webvtt_export_has_one_cue_per_segment(timeline, tmp_path):
    timeline.save(tmp_path / "out.vtt")
    assert [(cue.start, cue.end, cue.text) for cue in webvtt.read(tmp_path / "out.vtt")] == [
        ("00:00:00.400", "00:00:03.400", "anger 80%"),
        ("00:00:03.000", "00:00:04.000", "neutral? 45%"),
        ("01:01:40.250", "01:01:41.250", "sadness 70%"),
    ]


def test_plots_have_emotion_colors_and_literal_text(timeline, tmp_path):
    short_timeline = mien.Timeline("$a_b$.wav", 4.0, "default", timeline.segments[:2])
    short_timeline.save(tmp_path / "out.png")
    short_timeline.save(tmp_path / "out.svg")
    is_anger_color = (np.array(Image.open(tmp_path / "out.png").convert("RGB")) == (0xD5, 0x5E, 0x00)).all(
        axis=2
    )
    assert 0.5 < is_anger_color.any(axis=0).mean() < 0.8  # three of the four seconds
    texts = [element.text for element in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}text")]
    assert {"$a_b$.wav: anger 65%", timeline.segments[1].speaker, "anger", "neutral"} <= set(texts)


@pytest.mark.parametrize("extension", sorted(set(EXTENSIONS.values()) - {".mp4", ".rttm"}))
def test_empty_timeline_saves_in_every_format(tmp_path, extension):
    mien.Timeline("quiet.wav", 0.02, "default", ()).save(tmp_path / f"out{extension}")
    assert (tmp_path / f"out{extension}").stat().st_size


def test_text_export_condenses_long_timeline(tmp_path):
    segments = [
        mien.Segment({"anger": 0.9, "fear": 0.1}, start=3 * index, end=3 * index + 2) for index in range(3600)
    ]
    mien.Timeline("long.wav", 3 * 3600, "default", tuple(segments)).save(tmp_path / "out.txt")
    text = (tmp_path / "out.txt").read_text()
    assert len(text.splitlines()) < 40
    assert "anger 2:00:00.0" in text


def test_save_rejects_path_of_the_recording(tmp_path):
    recording = tmp_path / "named like.json"
    recording.write_bytes(b"audio")
    with pytest.raises(UsageError, match="is also an input"):
        mien.Timeline(str(recording), 1, "default", ()).save(recording)
    assert recording.read_bytes() == b"audio"


@pytest.fixture
def transcribed_timeline():
    segments = (
        mien.Segment(
            {"anger": 0.5, "sadness": 0.5}, start=0, end=2, speaker=1, text='=No, "<b>"\n\n-->\x1b!'
        ),
        mien.Segment(
            {"anger": 0, "sadness": 1}, start=3, end=4, speaker="Bo Li", channel=2, corrected_emotion="fear"
        ),
    )
    return mien.Timeline("my call.wav", 5, "default", segments)


def test_tables_have_dimensions_text_channel_and_correction(transcribed_timeline, tmp_path):
    transcribed_timeline.save(tmp_path / "out.parquet")
    columns = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert (columns["arousal"], columns["valence"]) == ([0.15, -0.5], [-0.7, -0.7])
    assert (columns["corrected"], columns["channel"]) == ([False, True], [None, 2])
    assert (columns["emotion"][1], columns["voice_emotion"][1]) == ("fear", "sadness")
    assert columns["text"] == [transcribed_timeline.segments[0].text, None]
    transcribed_timeline.save(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["text"] == "'" + columns["text"][0]


def test_eaf_has_tiers_for_dimensions_text_and_correction(transcribed_timeline, tmp_path):
    transcribed_timeline.save(tmp_path / "out.eaf")
    tiers = ElementTree.parse(tmp_path / "out.eaf").iter("TIER")
    labels = {tier.get("TIER_ID"): tier.findtext(".//ANNOTATION_VALUE") for tier in tiers}
    assert (labels["speaker 1 arousal"], labels["speaker 1 valence"]) == ("0.15", "-0.70")
    assert labels["speaker 1 text"] == '=No, "<b>" --> !'
    assert (labels["Bo Li"], labels["Bo Li corrected"]) == ("fear", "corrected")


def test_webvtt_and_terminal_show_dimensions_text_and_correction(transcribed_timeline, tmp_path):
    for name in ("out.vtt", "out.txt"):
        transcribed_timeline.save(tmp_path / name)
        text = (tmp_path / name).read_text()
        assert all(
            part in text for part in ("arousal +0.15, valence -0.70", "=No,", "corrected", "speaker 1")
        )
        assert "\x1b" not in text
    assert len(webvtt.read(tmp_path / "out.vtt")) == 2


def test_rttm_export_has_ten_fields_per_segment(transcribed_timeline, tmp_path):
    transcribed_timeline.save(tmp_path / "out.rttm")
    assert (tmp_path / "out.rttm").read_text().splitlines() == [
        "SPEAKER my_call 1 0.000 2.000 <NA> <NA> 1 <NA> <NA>",
        "SPEAKER my_call 2 3.000 1.000 <NA> <NA> Bo_Li <NA> <NA>",
    ]
    mien.Timeline("quiet.wav", 1, "default", ()).save(tmp_path / "out.rttm")
    assert (tmp_path / "out.rttm").read_text() == ""


@pytest.mark.parametrize(("directory", "expected_url"), [("audio", "./a.wav"), ("results", "../audio/a.wav")])
def test_eaf_media_path_is_relative_to_the_document(tmp_path, directory, expected_url):
    for name in ("audio", "results"):
        (tmp_path / name).mkdir()
    (tmp_path / "audio/a.wav").touch()
    mien.Timeline(str(tmp_path / "audio/a.wav"), 1, "default", ()).save(tmp_path / directory / "a.eaf")
    descriptor = ElementTree.parse(tmp_path / directory / "a.eaf").find(".//MEDIA_DESCRIPTOR")
    assert descriptor.get("RELATIVE_MEDIA_URL") == expected_url
