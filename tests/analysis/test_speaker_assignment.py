import numpy as np
import pytest
import synthetic
from recordings import UTTERANCE_TIME_RANGES, get_time_ranges

from mien.analysis.speaker_assignment import ChannelLayout, SpeakerTurns, build_speaker_assigner
from mien.timeline.turn import Turn

SPEECH = synthetic.synthesize_utterances()


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_turns_give_utterances_in_turn_order_for_any_block_sizes(seed):
    turns = [Turn(0.1, 6, "Ana"), Turn(3.1, 99, "Bo")]
    assigner = build_speaker_assigner(
        ChannelLayout.from_channel_count(1, is_split=False), SpeakerTurns(turns), "silero"
    )
    boundaries = np.sort(np.random.default_rng(seed).integers(len(SPEECH), size=5**seed))
    blocks = np.split(SPEECH[None], boundaries, axis=1)
    utterances = [utterance for block in blocks for utterance in assigner.process_audio(block)]
    utterances += assigner.flush_utterances()

    labels = [(utterance.speaker, utterance.turn_index) for utterance in utterances]
    assert labels == [("Ana", 0), ("Ana", 0), ("Bo", 1), ("Bo", 1)]
    np.testing.assert_allclose(
        get_time_ranges(utterances), np.array(UTTERANCE_TIME_RANGES)[[0, 1, 1, 2]], atol=0.25
    )
    for utterance in utterances:
        np.testing.assert_array_equal(
            utterance.samples, SPEECH[utterance.start_sample :][: len(utterance.samples)]
        )
