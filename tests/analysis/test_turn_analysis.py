import json

import numpy as np
import pytest
import soundfile
import synthetic
from recordings import UTTERANCE_TIME_RANGES, get_time_ranges
from synthetic import SAMPLE_RATE

import mien
from mien.errors import InputError, MienError, UsageError
from mien.formats.turn_source import load_turn_source
from mien.timeline.turn import Turn

SPEECH = synthetic.synthesize_utterances(("calm", "loud", "lively"))
TIMES = np.arange(len(SPEECH)) / SAMPLE_RATE
# Channel 1 speaks at 0.5-2.5 and 6.5-8.5 s; channel 2, more quietly, at 3.5-5.5 and 6.5-8.5 s.
STEREO_CALL = np.c_[
    SPEECH * ((TIMES < 3) | (TIMES > 6)), 0.5 * np.roll(SPEECH, 3 * SAMPLE_RATE) * (TIMES > 3)
]
STEREO_TURNS = [(0.4, 2.6, "Ana"), (3.4, 5.6, "Bo"), (6.3, 8.7, "Bo"), (6.4, 8.6, "Ana")]


def test_long_turn_keeps_its_utterances_unless_per_turn():
    turns = [Turn(0, 9, 7, text="All of it")]
    segments = mien.analyze(SPEECH, SAMPLE_RATE, segments=turns).segments
    np.testing.assert_allclose(get_time_ranges(segments), UTTERANCE_TIME_RANGES, atol=0.25)
    assert {(segment.speaker, segment.text) for segment in segments} == {("7", "All of it")}
    (merged,) = mien.analyze(SPEECH, SAMPLE_RATE, segments=turns, per_turn=True).segments
    assert (merged.start, merged.end, merged.text) == (0, 9, "All of it")


def test_word_timestamps_divide_the_text_among_the_utterances(tmp_path):
    starts = {"One": 0.1, "two": 2.6, "three": 3.2, "4": None, "five": 8.7}
    words = [{"word": word, "start": start, "end": start and start + 0.2} for word, start in starts.items()]
    entry = {"start": 0, "end": 9, "text": " ".join(starts), "words": words}
    (tmp_path / "words.json").write_text(json.dumps({"segments": [entry]}))
    segments = mien.analyze(SPEECH, SAMPLE_RATE, segments=tmp_path / "words.json").segments
    assert [segment.text for segment in segments] == ["One two", "three 4", "five"]


def test_overlapping_turns_are_scored_on_their_speakers_channels():
    options = {"segments": STEREO_TURNS, "per_turn": True, "baseline": "none"}
    segments = mien.analyze(STEREO_CALL, SAMPLE_RATE, **options).segments
    assert [segment.channel for segment in segments] == [1, 2, 2, 1]
    mono_segments = mien.analyze(
        STEREO_CALL[:, 1], SAMPLE_RATE, segments=STEREO_TURNS[2:3], per_turn=True
    ).segments
    assert segments[2].scores == pytest.approx(mono_segments[0].scores)


@pytest.mark.parametrize(("channels", "expected_channel"), [(None, 2), ("mix", None)])
def test_channel_of_a_turn_applies_unless_channels_are_mixed(channels, expected_channel):
    timeline = mien.analyze(STEREO_CALL, SAMPLE_RATE, segments=[Turn(6.3, 8.7, channel=2)], channels=channels)
    assert [segment.channel for segment in timeline.segments] == [expected_channel]


def test_turns_beyond_the_end_give_a_warning_or_if_most_an_error():
    timeline = mien.analyze(SPEECH, SAMPLE_RATE, segments=[(0, 3), (20, 30)])
    assert timeline.warnings == (
        "1 of 2 turns lie beyond the end of the recording at 9.0 s, and were omitted",
    )
    with pytest.raises(InputError, match="2 of 3 turns lie beyond the end"):
        mien.analyze(SPEECH, SAMPLE_RATE, segments=[(0, 2500), (3500, 5500), (6500, 8500)])


@pytest.mark.parametrize(
    ("names", "file", "expected_name"),
    [
        (["a.wav", "B"], "calls/b.mp3", "B"),
        (["my_call", "other"], "My Call.wav", "my_call"),
        (["x/a.wav", "y\\a.wav", "a.wav"], "data/y/a.wav", "y\\a.wav"),
        (["take.1", "take.2"], "take.2.wav", "take.2"),
        (["a.wav", "a.mp4"], "a.mp4", "a.mp4"),
    ],
)
def test_turns_are_matched_to_a_recording_by_name(names, file, expected_name):
    source = load_turn_source([Turn(0, 1, recording=name) for name in names])
    selection = source.select_turns(file, is_only_recording=False)
    assert ([turn.recording for turn in selection.turns], selection.warnings) == ([expected_name], ())


def test_one_other_name_is_a_warning_only_for_one_recording():
    source = load_turn_source([Turn(0, 1, recording="waveform")])
    assert "'waveform', not 'call'" in source.select_turns("call.wav", is_only_recording=True).warnings[0]
    with pytest.raises(InputError, match="no turns for this recording; it names 'waveform'"):
        source.select_turns("call.wav", is_only_recording=False)


def test_ambiguous_or_missing_names_are_errors():
    source = load_turn_source([Turn(0, 1, recording=name) for name in ("x/a", "y/a", "b")])
    for file, cause in (("z/a.wav", "matches several"), ("c.wav", "no turns for this recording")):
        with pytest.raises(InputError, match=cause):
            source.select_turns(file, is_only_recording=True)
    with pytest.raises(UsageError, match="matches both"):
        source.validate_recordings(["x/b.wav", "y/b.wav"])
    with pytest.raises(UsageError, match="cannot apply to 2 recordings"):
        mien.Analyzer(segments=[(0, 1)]).analyze_many(["a.wav", "b.wav"])


def test_directory_of_turn_files_is_matched_by_name(tmp_path):
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.wav", SPEECH[: 3 * SAMPLE_RATE], SAMPLE_RATE)
    (tmp_path / "A.txt").write_text("0\t3\tAna\n")
    (tmp_path / "b.wav.json").write_text('[{"start": 0, "end": 3, "speaker": "Bo"}]')
    files = [tmp_path / f"{name}.wav" for name in "abc"]
    first, second, third = mien.Analyzer(segments=tmp_path).analyze_many(files)
    assert (first.segments[0].speaker, second.segments[0].speaker) == ("Ana", "Bo")
    assert "no turn file named 'c'" in third.cause


WRONG_VALUES = (object(), [object()], 1j, [("a", "b")], b"x")


@pytest.mark.parametrize(
    "name",
    [
        "source",
        "rate",
        "model",
        "emotions",
        "channels",
        "speakers",
        "segments",
        "per_turn",
        "use",
        "baseline",
        "jobs",
        "progress",
    ],
)
def test_wrong_argument_type_of_analyze_raises_mien_error(name):
    for value in WRONG_VALUES:
        with pytest.raises(MienError):
            mien.analyze(**{"source": SPEECH[:100], "rate": SAMPLE_RATE, name: value})


@pytest.mark.parametrize("value", WRONG_VALUES)
def test_wrong_argument_type_of_other_functions_raises_mien_error(value, tmp_path):
    analyzer, timeline = mien.Analyzer(), mien.Timeline("a.wav", 1, "default", ())
    calls = (
        lambda: mien.Analyzer(max_seconds=value),
        lambda: analyzer.analyze_many(value),
        lambda: analyzer.live(value),
        lambda: analyzer.live(channels=value),
        lambda: analyzer.live().feed([value, [1, 2]]),
        lambda: mien.load_timeline(value),
        lambda: mien.Segment(value, start=0, end=1),
        lambda: mien.Timeline("a.wav", 1, "default", value),
        lambda: timeline.save(value),
        lambda: timeline.save(tmp_path / "out.json", value),
    )
    for call in calls:
        with pytest.raises(MienError):
            call()
