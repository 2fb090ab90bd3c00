from itertools import pairwise

import numpy as np
import pytest

from mien.analysis.speaker_changes import SpeakerSplitter
from mien.timeline.turn import Turn
from mien.vad.utterance import Utterance

SAMPLE_RATE = 16000
UTTERANCE = Utterance.from_samples(np.arange(4 * SAMPLE_RATE, dtype=np.float32), 10 * SAMPLE_RATE)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        pytest.param([(9, 12, "1"), (12, 15, "2")], [(10, 12, "1"), (12, 14, "2")], id="no pause"),
        pytest.param([(9, 11.8, "1"), (12, 15, "2")], [(10, 11.9, "1"), (11.9, 14, "2")], id="pause"),
        pytest.param([(10.5, 13, "1"), (15, 16, "2")], [(10.4, 13.1, "1")], id="noise at the edges"),
        pytest.param([(12, 15, "1"), (16, 17, "2")], [(10, 14, "1")], id="long audio at an edge"),
        pytest.param([(9, 12.4, "1"), (12, 15, "2")], [(10, 12.2, "1"), (12.2, 14, "2")], id="overlap"),
        pytest.param([(9, 15, "1"), (11, 12, "2")], [(10, 14, "1")], id="contained overlap"),
        pytest.param([(9, 12, "1"), (12, 12.1, "2"), (12.1, 15, "1")], [(10, 14, "1")], id="short turn"),
        pytest.param([(0, 8, "1"), (15, 16, "2")], [(10, 14, "2")], id="nearest turn"),
        pytest.param([(9, 13, "1"), (9.5, 13.1, "2")], [(10, 13.2, "2")], id="only overlap"),
    ],
)
def test_utterance_is_divided_where_the_exclusive_speaker_changes(turns, expected):
    parts = SpeakerSplitter([Turn(*fields) for fields in turns]).split_utterance(UTTERANCE)
    assert [(round(part.start, 3), round(part.end, 3), part.speaker) for part in parts] == expected


def test_short_sound_outside_every_turn_is_discarded():
    noise = Utterance.from_samples(UTTERANCE.samples[:SAMPLE_RATE], 10 * SAMPLE_RATE)
    assert SpeakerSplitter([Turn(0, 9, "1"), Turn(12, 15, "2")]).split_utterance(noise) == []


@pytest.mark.parametrize("seed", range(20))
def test_parts_are_disjoint_and_keep_their_samples_for_random_turns(seed):
    generator = np.random.default_rng(seed)
    starts = np.sort(generator.uniform(8, 15, 6))
    turns = [Turn(start, start + generator.uniform(0.02, 2), generator.integers(1, 4)) for start in starts]
    parts = SpeakerSplitter(turns).split_utterance(UTTERANCE)
    for part in parts:
        offset = part.start_sample - UTTERANCE.start_sample
        np.testing.assert_array_equal(
            part.samples, np.arange(offset, offset + round(part.duration * SAMPLE_RATE))
        )
        assert part.duration >= 0.1
    assert all(previous.end <= following.start for previous, following in pairwise(parts))
