import random

import pytest
from serving import build_segment, build_timeline

from mien.review.corrections import Edits
from mien.review.manifest import select_training_segments
from mien.review.recording import Recording


@pytest.mark.parametrize("seed", range(20))
def test_random_speaker_edits_equal_edits_of_plain_list(seed):
    generator = random.Random(seed)
    expected = generator.choices(["1", "2", None], k=6)
    segments = [build_segment(index, index + 1, speaker=speaker) for index, speaker in enumerate(expected)]
    edits = Edits()
    for _ in range(15):
        index, name = generator.randrange(6), generator.choice(["1", "2", "Ann", "Bob", ""])
        if generator.random() < 0.5:
            edits = edits.assign_speaker(segments[index], name, segments)
            expected[index] = name or None
        else:
            edits = edits.rename_speaker(segments[index], name, segments)
            expected = [name or None if speaker == expected[index] else speaker for speaker in expected]
        timeline = edits.apply_to_timeline(build_timeline("call.wav", segments))
        assert [segment.speaker for segment in timeline.segments] == expected


def test_label_applies_to_one_track_and_silent_face_is_not_trained_on():
    segments = [
        build_segment(0, 2, channel=1),
        build_segment(0, 2, channel=2),
        build_segment(0, 2, sources=("face",), face="1"),
    ]
    edits = Edits().set_label(segments[1], "fear").set_label(segments[2], "anger")
    recording = Recording("ab", build_timeline("call.mp4", segments), edits=edits)
    assert [segment.emotion for segment in recording.corrected_timeline.segments] == [
        "neutral",
        "fear",
        "anger",
    ]
    assert [segment.channel for segment in select_training_segments(recording).segments] == [2]
