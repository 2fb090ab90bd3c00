import math
import subprocess
import sys

import numpy as np
import pytest
import synthetic

from mien.diarization import diarizer
from mien.diarization.diarizer import Diarizer, diarize_audio, merge_intervals
from mien.errors import UsageError
from mien.formats.turns import read_turns
from mien.media.audio import SAMPLE_RATE, read_audio
from mien.timeline.turn import Turn

TONE_FREQUENCIES = (300, 1500, 4000)


def synthesize_tones(duration, intervals):
    """Return audio in which speaker `index` of each (start, end, index) is a tone."""
    times = np.arange(round(duration * SAMPLE_RATE)) / SAMPLE_RATE
    samples = np.zeros(len(times), np.float32)
    for start, end, index in intervals:
        samples += (start <= times) * (times < end) * np.sin(2 * np.pi * TONE_FREQUENCIES[index] * times)
    return samples


@pytest.fixture
def tone_networks(monkeypatch):
    """Replace both networks with tone detectors. The order of the local speakers varies by window."""

    def detect_tones(samples, hop_length):
        frames = samples[: len(samples) // hop_length * hop_length].reshape(-1, hop_length)
        bins = np.array(TONE_FREQUENCIES) * hop_length // SAMPLE_RATE
        activity = np.abs(np.fft.rfft(frames))[:, bins] > hop_length / 4
        return activity[:, np.argsort(activity.argmax(axis=0))]

    def embed_spectrum(mel_power):
        chunks = np.array_split(mel_power, math.ceil(len(mel_power) / 160))
        spectra = np.array([chunk.mean(axis=0) for chunk in chunks])
        return spectra / np.linalg.norm(spectra, axis=1, keepdims=True), np.zeros(len(chunks))

    monkeypatch.setattr(diarizer, "compute_local_activity", detect_tones)
    monkeypatch.setattr(diarizer, "compute_embeddings", embed_spectrum)


@pytest.mark.parametrize(("block_length", "jobs"), [(997, 1), (160_000, 1), (10**7, 1), (50_001, 2)])
def test_turns_match_the_input_for_any_block_size_and_job_count(tone_networks, block_length, jobs):
    intervals = [(1, 12, 2), (12, 21, 0), (20, 33, 2), (35, 47, 1), (48, 53.5, 0)]
    samples = synthesize_tones(54.3217, intervals)
    blocks = np.split(samples, range(block_length, len(samples), block_length))
    assert diarize_audio(blocks, jobs=jobs) == [
        Turn(1, 12, "1"),
        Turn(12, 21, "2"),
        Turn(20, 33, "1"),
        Turn(35, 47, "3"),
        Turn(48, 53.5, "2"),
    ]


@pytest.mark.parametrize("duration", [4, 10, 20])
def test_given_count_diarizes_partial_and_whole_windows(tone_networks, duration):
    samples = synthesize_tones(duration, [(0, 2, 0), (2, duration, 1)])
    assert diarize_audio([samples], 2) == [Turn(0, 2, "1"), Turn(2, duration, "2")]


def test_speakers_whom_the_segmentation_merges_are_separated_at_the_pause(tone_networks, monkeypatch):
    detect_tones = diarizer.compute_local_activity

    def detect_one_speaker(samples, hop_length):
        return detect_tones(samples, hop_length).any(axis=1, keepdims=True) & [True, False, False]

    monkeypatch.setattr(diarizer, "compute_local_activity", detect_one_speaker)
    samples = synthesize_tones(20, [(0, 6, 0), (6.5, 13, 1), (13.5, 20, 0)])
    assert diarize_audio([samples]) == [Turn(0, 6, "1"), Turn(6.5, 13, "2"), Turn(13.5, 20, "1")]


@pytest.mark.parametrize(("duration", "speaker_count"), [(7.5, None), (0.5, 2), (60, 1)])
def test_short_recording_or_one_speaker_runs_no_network(monkeypatch, duration, speaker_count):
    monkeypatch.delattr(diarizer, "compute_local_activity")
    assert diarize_audio([np.ones(int(duration * SAMPLE_RATE))], speaker_count) == [Turn(0, duration, "1")]


@pytest.mark.parametrize("duration", [0, 12])
def test_silence_has_no_turns(duration):
    assert diarize_audio([synthetic.generate_silence(duration)]) == []


def test_short_gap_is_filled_unless_another_speaker_starts_in_it():
    intervals = [(0, 1, 7), (1.2, 2, 7), (2.1, 2.3, 3), (2.4, 3, 7), (5, 6, 7), (5.2, 5.5, 7)]
    expected = [Turn(0, 2, "1"), Turn(2.1, 2.3, "2"), Turn(2.4, 3, "1"), Turn(5, 6, "1")]
    assert merge_intervals(intervals) == expected


def test_invalid_arguments_are_named():
    with pytest.raises(UsageError, match="speaker_count must be 1 or more, got 0"):
        Diarizer(0)
    with pytest.raises(UsageError, match=r"block must have shape .* got \(2, 5\)"):
        Diarizer().process_audio(np.zeros((2, 5)))


def test_diarization_imports_no_heavy_library(talk_file):
    script = (
        "import sys, soundfile; from mien.diarization.diarizer import diarize_audio;"
        "assert diarize_audio([soundfile.read(sys.argv[1])[0]]);"
        "assert not {'torch', 'sklearn', 'scipy.signal'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, talk_file], check=True)


@pytest.mark.parametrize("speaker_count", [None, 2])
def test_mono_call_matches_its_reference(corpora, speaker_count):
    directory = corpora / "harper-valley"
    turns = diarize_audio([read_audio(directory / "audio/116ee04205bc4498.opus")[0]], speaker_count)
    pairs = set()
    for reference in read_turns(directory / "rttm/116ee04205bc4498.rttm"):
        if reference.end - reference.start > 2:
            center = (reference.start + reference.end) / 2
            pairs |= {(reference.speaker, turn.speaker) for turn in turns if turn.start <= center < turn.end}
    assert pairs == {("agent_20", "1"), ("caller_38", "2")}
