"""Duration features of phones, and phone segmentation of unlabeled audio."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mien.dsp.framing import SHORT_TIME_FRAMING
from mien.storage.large_arrays import map_blocks
from mien.voice.descriptors.energy import log_energy
from mien.voice.descriptors.mfcc import htk_mfcc
from mien.voice.descriptors.pitch import pitch
from mien.voice.phone_labels import Phone

DURATION_FEATURE_NAMES = (
    "voiced",
    "unvoiced",
    "sentence",
    "voiced_phone",
    "unvoiced_phone",
    "voiced_to_unvoiced",
    "voiced_to_unvoiced_phone",
    "phones_per_second",
    "voiced_share",
    "unvoiced_share",
)
_HOP_SECONDS = SHORT_TIME_FRAMING.hop / SHORT_TIME_FRAMING.sample_rate
_ACTIVE_LOG_ENERGY_RANGE = 9.2  # 40 dB below the loudest frame
_NOISE_FLOOR_LOG_ENERGY_MARGIN = 1.4  # 6 dB
_MIN_PAUSE_FRAMES = 12  # a shorter silence is the closure of a stop
_MIN_PHONE_FRAMES = 3
_MIN_CEPSTRAL_DISTANCE = 50


def durations(phones: Sequence[Phone]) -> np.ndarray:
    """Compute ten duration features of an utterance from its phones.

    Parameters
    ----------
    phones : sequence of Phone
        Phones in time order, from `read_phones` or `estimate_phones`.

    Returns
    -------
    np.ndarray of float64, shape (10,)
        The features below. A ratio with a zero denominator, or a mean of no phones, is 0.

        - 0, 1: total voiced and total unvoiced duration, in seconds.
        - 2: sentence duration, from the start of the first phone to the end of the last, in seconds.
        - 3, 4: mean duration of a voiced and of an unvoiced phone, in seconds.
        - 5, 6: voiced-to-unvoiced ratio of the totals, and of the means.
        - 7: phones per second.
        - 8, 9: voiced and unvoiced fraction of the sentence duration.

    References
    ----------
    S. Haq, P. J. B. Jackson and J. Edge, "Audio-visual feature selection and reduction for emotion
    classification", AVSP 2008.
    """
    voiced_durations = [phone.end - phone.start for phone in phones if phone.voiced]
    unvoiced_durations = [phone.end - phone.start for phone in phones if not phone.voiced]
    sentence_duration = phones[-1].end - phones[0].start if phones else 0.0
    voiced_total, unvoiced_total = sum(voiced_durations), sum(unvoiced_durations)
    voiced_mean = _divide_or_zero(voiced_total, len(voiced_durations))
    unvoiced_mean = _divide_or_zero(unvoiced_total, len(unvoiced_durations))
    return np.array(
        [
            voiced_total,
            unvoiced_total,
            sentence_duration,
            voiced_mean,
            unvoiced_mean,
            _divide_or_zero(voiced_total, unvoiced_total),
            _divide_or_zero(voiced_mean, unvoiced_mean),
            _divide_or_zero(len(phones), sentence_duration),
            _divide_or_zero(voiced_total, sentence_duration),
            _divide_or_zero(unvoiced_total, sentence_duration),
        ]
    )


def estimate_phones(signal: np.ndarray, rate: float) -> tuple[Phone, ...]:
    """Segment speech into phone-like units without a transcript.

    Boundaries are placed where the voicing changes and at peaks of spectral change. Voicing is acoustic
    here and phonemic in `read_phones`, so features from the two functions are not comparable.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.

    Returns
    -------
    tuple of Phone
        Units of at least 30 ms in time order, without pauses. Each has `start` and `end` in seconds,
        `voiced`, and an empty `label`.

    See Also
    --------
    read_phones : Read phones from a label file.
    durations : Compute duration features from phones.
    """
    return estimate_phones_from_contours(
        pitch(signal, rate), log_energy(signal, rate), htk_mfcc(signal, rate)
    )


def estimate_phones_from_contours(
    pitch_hz: np.ndarray, log_energies: np.ndarray, cepstra: np.ndarray
) -> tuple[Phone, ...]:
    """Compute `estimate_phones` from the default outputs of `pitch`, `log_energy` and `htk_mfcc`."""
    voiced_mask = pitch_hz > 0
    active_mask = detect_active_frames(log_energies) | voiced_mask
    for start, end in find_true_runs(~active_mask):
        if start > 0 and end < len(log_energies) and end - start < _MIN_PAUSE_FRAMES:
            active_mask[start:end] = True
    change_frames = _find_spectral_changes(cepstra).tolist()
    first_frame_time = float(SHORT_TIME_FRAMING.compute_frame_times(1)[0])
    phones = []
    for is_voiced in (True, False):
        for start, end in find_true_runs(active_mask & (voiced_mask == is_voiced)):
            if end - start < _MIN_PHONE_FRAMES:
                continue
            first = bisect_left(change_frames, start + _MIN_PHONE_FRAMES)
            last = bisect_right(change_frames, end - _MIN_PHONE_FRAMES)
            boundary_frames = (start, *change_frames[first:last], end)
            boundary_times = [(frame - 0.5) * _HOP_SECONDS + first_frame_time for frame in boundary_frames]
            for start_time, end_time in pairwise(boundary_times):
                phones.append(Phone(start_time, end_time, "", is_voiced))
    return tuple(sorted(phones, key=lambda phone: phone.start))


def detect_active_frames(log_energies: np.ndarray) -> np.ndarray:
    """Return a mask of the frames above the noise floor and within 40 dB of the loudest frame."""
    fifth_percentile_index = len(log_energies) // 20
    noise_floor = np.partition(log_energies, fifth_percentile_index)[fifth_percentile_index]
    peak = log_energies.max()
    noise_threshold = min(noise_floor + _NOISE_FLOOR_LOG_ENERGY_MARGIN, (noise_floor + peak) / 2)
    return log_energies > max(peak - _ACTIVE_LOG_ENERGY_RANGE, noise_threshold)


def find_true_runs(mask: np.ndarray) -> list[list[int]]:
    """Return the start index and exclusive end index of each run of true values in `mask`."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()


def _find_spectral_changes(cepstra: np.ndarray) -> np.ndarray:
    """Return the indices of the frames where the cepstral distance across the frame has a local maximum."""
    distances = map_blocks(_compute_cepstral_distances, cepstra, length=5)
    center = distances[2:-2]
    neighbor_max = np.maximum.reduce([distances[:-4], distances[1:-3], distances[3:-1], distances[4:]])
    return np.flatnonzero((center > neighbor_max) & (center > _MIN_CEPSTRAL_DISTANCE)) + 4


def _compute_cepstral_distances(cepstra: np.ndarray) -> np.ndarray:
    """Compute the distance between the first two and the last two of every five consecutive frames."""
    pair_sums = cepstra[1:] + cepstra[:-1]
    return np.sqrt(np.square(pair_sums[3:] - pair_sums[:-3]).sum(axis=1))


def _divide_or_zero(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else 0.0
