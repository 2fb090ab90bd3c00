"""A pitch tracker based on Talkin's RAPT: cross-correlation peaks linked by dynamic programming."""

import numpy as np

from mien.dsp.framing import SHORT_TIME_FRAMING, Framing, resample_signal
from mien.errors import UsageError
from mien.runtime.jit import compile_kernel
from mien.voice.descriptors.energy import log_energy
from mien.voice.descriptors.periodicity import (
    MAX_CANDIDATES,
    NCCF_SAMPLE_RATE,
    NCCF_WINDOW_SAMPLES,
    downsample_for_nccf,
    find_period_candidates,
)

_VOICING_THRESHOLD = 0.45
_LOG_ENERGY_RANGE = 7.0  # the voicing threshold rises for frames more than 30 dB below the local maximum
_LOCAL_MAXIMUM_BLOCK_SECONDS = 5.0
_OCTAVE_JUMP_COST = 0.5
_VOICING_TRANSITION_COST = 0.2
_UNVOICED_STATE = MAX_CANDIDATES


def pitch(
    signal: np.ndarray, rate: float, *, floor: float = 60, ceiling: float = 650, hop: float = 0.010
) -> np.ndarray:
    """Track the fundamental frequency.

    As in RAPT, peaks of the normalized cross-correlation are linked by dynamic programming. Unlike RAPT,
    there is a single pass at 8 kHz, and the costs differ. The voicing threshold rises for frames more than
    30 dB below the loudest frame within 5 to 10 s.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    floor : float, default=60
        Lowest pitch in Hz, at least 30.
    ceiling : float, default=650
        Highest pitch in Hz, at most 2000.
    hop : float, default=0.010
        Distance between frame starts in seconds.

    Returns
    -------
    np.ndarray of float32, shape (frames,)
        Pitch in Hz at the center of each 25 ms frame, or 0 for an unvoiced frame.

    See Also
    --------
    cepstral_pitch : A frame-by-frame estimator.

    References
    ----------
    D. Talkin, "A robust algorithm for pitch tracking (RAPT)", in Speech Coding and Synthesis, 1995.
    """
    return track_pitch(signal, rate, floor=floor, ceiling=ceiling, hop=hop)[0]


def track_pitch(
    signal: np.ndarray, rate: float, *, floor: float = 60, ceiling: float = 650, hop: float = 0.010
) -> tuple[np.ndarray, np.ndarray]:
    """Return the result of `pitch` and the periodicity of each frame, from 0 to 1."""
    if not 30 <= floor < ceiling <= 2000:
        raise UsageError(
            "floor and ceiling must satisfy 30 <= floor < ceiling <= 2000 Hz, "
            f"got floor={floor} and ceiling={ceiling}"
        )
    framing = Framing.from_seconds(SHORT_TIME_FRAMING.length / SHORT_TIME_FRAMING.sample_rate, hop)
    samples = framing.pad_signal(resample_signal(signal, rate))
    min_lag, max_lag = int(NCCF_SAMPLE_RATE / ceiling), int(np.ceil(NCCF_SAMPLE_RATE / floor))
    padding = (NCCF_WINDOW_SAMPLES + max_lag) // 2 + 2
    downsampled = downsample_for_nccf(samples, padding)

    log_energies = log_energy(samples, framing.sample_rate, hop=hop)
    local_maxima = _compute_local_maxima(log_energies, max(1, round(_LOCAL_MAXIMUM_BLOCK_SECONDS / hop)))
    energy_deficits = local_maxima - log_energies - _LOG_ENERGY_RANGE
    unvoiced_scores = _VOICING_THRESHOLD + np.maximum(0, 0.4 * energy_deficits)

    centers = (framing.compute_frame_times(len(log_energies)) * NCCF_SAMPLE_RATE).round().astype(
        np.int64
    ) + padding
    periods, strengths = find_period_candidates(downsampled, centers, min_lag, max_lag)
    path = _find_viterbi_path(periods, strengths, unvoiced_scores.astype(np.float32), 0.010 / hop)
    return np.divide(NCCF_SAMPLE_RATE, path, out=path, where=path > 0), strengths[:, 0].copy()


def _compute_local_maxima(log_energies: np.ndarray, block_frames: int) -> np.ndarray:
    """Return for each frame the maximum over its block and the two adjacent blocks.

    With a global maximum, one loud event would make the rest of a long recording unvoiced.
    """
    block_maxima = np.maximum.reduceat(log_energies, np.arange(0, len(log_energies), block_frames))
    padded = np.concatenate([block_maxima[:1], block_maxima, block_maxima[-1:]])
    local_maxima = np.maximum(block_maxima, np.maximum(padded[:-2], padded[2:]))
    return local_maxima.repeat(block_frames)[: len(log_energies)]


@compile_kernel
def _find_viterbi_path(
    periods: np.ndarray, strengths: np.ndarray, unvoiced_scores: np.ndarray, cost_scale: float
) -> np.ndarray:
    """Return the period of each frame on the highest-scoring path, or 0 where the path is unvoiced."""
    frame_count, state_count = len(periods), MAX_CANDIDATES + 1
    jump_cost, transition_cost = _OCTAVE_JUMP_COST * cost_scale, _VOICING_TRANSITION_COST * cost_scale
    backpointers = np.zeros((frame_count, state_count), np.uint8)
    # The two rows alternate between the current and the previous frame.
    scores, octaves = np.zeros((2, state_count)), np.zeros((2, state_count))
    previous_candidate_count = 0
    for frame_index in range(frame_count):
        current, previous = frame_index & 1, 1 - (frame_index & 1)
        candidate = 0
        while candidate < MAX_CANDIDATES and periods[frame_index, candidate] > 0:
            octaves[current, candidate] = np.log2(periods[frame_index, candidate])
            best_score, best_state = scores[previous, _UNVOICED_STATE] - transition_cost, _UNVOICED_STATE
            for state in range(previous_candidate_count):
                octave_distance = abs(octaves[current, candidate] - octaves[previous, state])
                score = scores[previous, state] - jump_cost * octave_distance
                if score > best_score:
                    best_score, best_state = score, state
            scores[current, candidate] = best_score + strengths[frame_index, candidate]
            backpointers[frame_index, candidate] = best_state
            candidate += 1
        best_score, best_state = scores[previous, _UNVOICED_STATE], _UNVOICED_STATE
        for state in range(previous_candidate_count):
            if scores[previous, state] - transition_cost > best_score:
                best_score, best_state = scores[previous, state] - transition_cost, state
        scores[current, _UNVOICED_STATE] = best_score + unvoiced_scores[frame_index]
        backpointers[frame_index, _UNVOICED_STATE] = best_state
        previous_candidate_count = candidate

    final_scores, path_state = scores[(frame_count - 1) & 1], _UNVOICED_STATE
    for state in range(previous_candidate_count):
        if final_scores[state] > final_scores[path_state]:
            path_state = state
    path = np.zeros(frame_count, np.float32)
    for frame_index in range(frame_count - 1, -1, -1):
        if path_state < _UNVOICED_STATE:
            path[frame_index] = periods[frame_index, path_state]
        path_state = backpointers[frame_index, path_state]
    return path
