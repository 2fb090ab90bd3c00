import numpy as np
import pytest
import soundfile
from synthetic import SAMPLE_RATE, synthesize_speech

import mien
from mien.errors import InputError, UsageError
from mien.timeline.turn import Turn

SPEECH = synthesize_speech(3.0)


def extract_table(samples, sets="lpc", **options):
    return mien.features(samples, sets, rate=SAMPLE_RATE, **options)


def slice_seconds(samples, start, end):
    return samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]


def assert_features_equal(actual, expected):
    np.testing.assert_array_equal(actual.select_dtypes("float32"), expected.select_dtypes("float32"))


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_turn_has_the_features_of_its_audio(jobs):
    table = extract_table(SPEECH, "classic", segments=[(1.5, 2.5, "b"), (0.25, 1.75, "a")], jobs=jobs)
    assert table.iloc[:, 1:4].to_dict("list") == {
        "start": [0.25, 1.5],
        "end": [1.75, 2.5],
        "speaker": ["a", "b"],
    }
    assert_features_equal(
        table, extract_table([slice_seconds(SPEECH, 0.25, 1.75), slice_seconds(SPEECH, 1.5, 2.5)], "classic")
    )


def test_frame_times_count_from_start_of_recording():
    table = extract_table(SPEECH, segments=[(1, 1.06), (2, 2.04)], frames=True)
    assert table[["start", "time"]].to_dict("list") == {"start": [1, 1, 2], "time": [1.02, 1.04, 2.02]}
    assert table.speaker.isna().all()


def test_turns_are_clipped_to_recording_and_later_ones_are_omitted():
    with pytest.warns(UserWarning, match="1 of 3 turns lie beyond the end"):
        assert list(extract_table(SPEECH, segments=[(0, 1), (2, 9), (4, 5)]).end) == [1, 3]
    with pytest.raises(InputError, match="in seconds"):
        extract_table(SPEECH, segments=[(1000, 2000)])


def test_turn_shorter_than_one_sample_has_a_finite_row():
    with pytest.warns(UserWarning, match="1 of 1 turns are silent"):
        table = extract_table(SPEECH, "classic", segments=[(2.99999, 3)])
    assert np.isfinite(table.select_dtypes("float32").to_numpy()).all()


def test_turn_uses_its_given_channel_or_else_the_active_one():
    left = np.pad(SPEECH, (0, 3 * SAMPLE_RATE))
    right = np.pad(synthesize_speech(3.0, seed=1), (3 * SAMPLE_RATE, 0))
    stereo = np.column_stack([left + 0.05 * right, right + 0.05 * left])
    table = extract_table(stereo, "mfcc", segments=[Turn(0, 3), Turn(3, 6), Turn(4, 5, channel=1)])
    expected = [
        slice_seconds(stereo[:, 0], 0, 3),
        slice_seconds(stereo[:, 1], 3, 6),
        slice_seconds(stereo[:, 0], 4, 5),
    ]
    assert_features_equal(table, extract_table(expected, "mfcc"))


def test_phone_labels_are_cropped_to_each_turn(tmp_path):
    (labels := tmp_path / "a.lab").write_text("#\n1.2 1 a\n1.5 1 s\n")
    table = extract_table(SPEECH, "haq", segments=[(0.5, 1), (1, 2)], phones=labels)
    np.testing.assert_allclose(
        table[["haq_duration_voiced", "haq_duration_unvoiced"]], [[0.5, 0], [0.2, 0.3]]
    )


def test_turn_without_face_is_omitted(tmp_path):
    points = np.random.default_rng(0).uniform(100, 300, (15, 68, 2))
    np.savez(landmarks := tmp_path / "a.npz", points=points, fps=15)
    with pytest.warns(UserWarning, match="1 of 2 turns show no face"):
        table = extract_table(SPEECH, "lpc,markers", segments=[(0, 1), (2, 3)], landmarks=landmarks)
    assert list(table.start) == [0]
    with pytest.raises(InputError, match="shows no face in any turn"):
        extract_table(SPEECH, "markers", segments=[(2, 3)], landmarks=landmarks)


def test_turn_file_is_matched_to_recordings_by_name(tmp_path):
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.wav", SPEECH, SAMPLE_RATE)
    (turns := tmp_path / "turns.csv").write_text("file,start,end,speaker\nb,0,1,x\na,1,2,y\na,2,3,z\n")
    files = sorted(tmp_path.glob("*.wav"))
    with pytest.warns(UserWarning, match=r"c\.wav: segments has no turns"):
        table = mien.features(files, "lpc", segments=turns)
    assert list(zip(table.file.str[-5], table.speaker, strict=True)) == [("a", "y"), ("a", "z"), ("b", "x")]
    with pytest.raises(UsageError, match="cannot apply to 3 recordings"):
        mien.features(files, "lpc", segments=[(0, 1)])
