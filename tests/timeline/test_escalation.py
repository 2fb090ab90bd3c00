from dataclasses import replace

import numpy as np
import pytest

from mien import Segment
from mien.timeline.escalation import compute_escalation


def build_segments(probabilities, duration=4.0):
    return [
        Segment({"anger": anger, "neutral": 1 - anger}, start=10.0 * index, end=10.0 * index + duration)
        for index, anger in enumerate(probabilities)
    ]


def test_step_matches_hand_computed_value():
    # 8 s on each side give n = 4, so the rise of 0.6 is multiplied by 4 / 6.
    assert compute_escalation(build_segments([0.1, 0.1, 0.7, 0.7])) == pytest.approx(0.4)


@pytest.mark.parametrize("probabilities", [[0.9], [0.9] * 5, [0.0] * 5, [0.9, 0.6, 0.3, 0.0]])
def test_constant_or_falling_anger_gives_zero(probabilities):
    assert compute_escalation(build_segments(probabilities)) == 0


def test_missing_anger_label_gives_none():
    assert compute_escalation([]) is None
    assert compute_escalation([Segment({"calm": 1.0}, start=0, end=1)]) is None


def test_angry_ending_of_long_call_outranks_resolved_outburst_and_short_final_segment():
    angry_ending = build_segments([0] * 100 + [1] * 3)
    resolved_outburst = build_segments([0] * 50 + [1] * 3 + [0] * 50)
    short_final_segment = [*build_segments([0] * 100), Segment({"anger": 1.0}, start=1000, end=1000.5)]
    assert compute_escalation(angry_ending) > 0.8
    assert compute_escalation(resolved_outburst) < 0.1
    assert compute_escalation(short_final_segment) < 0.2


def test_corrected_segment_counts_as_its_label():
    first, last = build_segments([0, 0])
    assert compute_escalation([first, replace(last, corrected_emotion="anger")]) == 0.5


def test_zero_duration_segments_are_ignored():
    assert compute_escalation(build_segments([0, 1], duration=0)) == 0


def test_random_segments_are_bounded_and_invariant_to_offset_and_input_order():
    generator = np.random.default_rng(0)
    for _ in range(50):
        probabilities = generator.uniform(0, 0.7, generator.integers(1, 20))
        escalation = compute_escalation(build_segments(probabilities))
        assert 0 <= escalation <= np.ptp(probabilities)
        shifted = build_segments(probabilities + 0.3)[::-1]
        assert compute_escalation(shifted) == pytest.approx(escalation, abs=2e-4)
