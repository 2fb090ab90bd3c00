"""Fingerprints for near-duplicate detection, robust to gain, resampling, lossy coding and padding."""

import hashlib

import numpy as np

FINGERPRINT_WORD_COUNT = 8
"""The number of uint64 words in a fingerprint. Model files store fingerprints, so their format is fixed."""
_MAX_HAMMING_DISTANCE = 112  # of 512 bits; an actor's two takes of a sentence differ in 130 or more
_WINDOW_LENGTH, _HOP_LENGTH = 1024, 256
_BAND_COUNT, _SLOT_COUNT = 64, 8
_FIRST_BIN = 12  # 190 Hz; each band is two bins, or 31 Hz, which resolves the harmonics of a voice
_BLOCK_FRAME_COUNT = 2048


def compute_audio_fingerprint(samples: np.ndarray) -> np.ndarray:
    """Compute the fingerprint of 16 kHz mono `samples`, of shape (8,), after Haitsma and Kalker 2002.

    Each bit is the sign of the difference in log energy across adjacent bands and time slots. The slots hold
    equal fractions of the cumulative amplitude, so that surrounding silence has no effect.
    """
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _WINDOW_LENGTH), _WINDOW_LENGTH)[
        ::_HOP_LENGTH
    ]
    window = np.hanning(_WINDOW_LENGTH).astype(np.float32)
    blocks = []
    for start in range(0, len(frames), _BLOCK_FRAME_COUNT):
        spectrum = np.fft.rfft(frames[start : start + _BLOCK_FRAME_COUNT] * window)[:, _FIRST_BIN:][
            :, : 2 * _BAND_COUNT + 2
        ]
        power = np.abs(spectrum).astype(np.float64) ** 2
        blocks.append(power[:, ::2] + power[:, 1::2])
    band_power = np.vstack(blocks)
    band_totals = band_power.sum(axis=0)
    if np.quantile(band_totals, 0.75) <= 1e-4 * band_totals.max():  # pure tones share empty bands
        return compute_exact_fingerprint(samples)
    amplitudes = np.sqrt(band_power.sum(axis=1))
    frame_weights = np.maximum(amplitudes - 0.03 * amplitudes.max(), 0) + 1e-30
    slot_positions = (np.cumsum(frame_weights) - frame_weights / 2) / frame_weights.sum() * (_SLOT_COUNT + 2)
    # Slots overlap as triangles, so that a small shift in time moves their energies only a little.
    slot_weights = np.maximum(1 - np.abs(slot_positions - np.arange(1, _SLOT_COUNT + 2)[:, None]), 0)
    differences = np.diff(np.diff(np.log(slot_weights @ band_power + 1e-30), axis=0), axis=1)
    return np.packbits(differences > 0).view("<u8")


def compute_exact_fingerprint(values: np.ndarray) -> np.ndarray:
    """Compute a fingerprint of shape (8,) that matches only a byte-identical array."""
    return np.frombuffer(hashlib.shake_256(values.tobytes()).digest(8 * FINGERPRINT_WORD_COUNT), "<u8")


def find_duplicates(fingerprints: np.ndarray) -> np.ndarray:
    """Return, for each row of `fingerprints`, the index of the first row of the same recording.

    A row without an earlier duplicate gets its own index. Only rows that agree in a 16-bit key are
    compared, which keeps the search nearly linear in the number of rows.
    """
    _, unique_rows, inverse = np.unique(fingerprints, axis=0, return_index=True, return_inverse=True)
    first_rows = unique_rows[inverse.ravel()]
    octets = np.ascontiguousarray(fingerprints[unique_rows]).view(np.uint8).astype(np.uint16)
    for keys in np.hstack([octets << 8 | np.roll(octets, shift, axis=1) for shift in (1, 8)]).T:
        left, right = unique_rows[_find_equal_pairs(keys)]
        is_unmerged = first_rows[left] != first_rows[right]
        left, right = left[is_unmerged], right[is_unmerged]
        is_duplicate = (
            np.bitwise_count(fingerprints[left] ^ fingerprints[right]).sum(axis=1) <= _MAX_HAMMING_DISTANCE
        )
        left, right = left[is_duplicate], right[is_duplicate]
        # Vectorized union-find: link each pair's roots, then compress the paths.
        while (first_rows[left] != first_rows[right]).any():
            roots = first_rows[left], first_rows[right]
            np.minimum.at(first_rows, np.maximum(*roots), np.minimum(*roots))
            while (first_rows != first_rows[first_rows]).any():
                first_rows = first_rows[first_rows]
    return first_rows


def match_fingerprints(fingerprints: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `fingerprints` that duplicate one of the fingerprints `references`."""
    references = references.reshape(-1, FINGERPRINT_WORD_COUNT)
    return find_duplicates(np.vstack([references, fingerprints]))[len(references) :] < len(references)


def _find_equal_pairs(keys: np.ndarray) -> np.ndarray:
    """Return index pairs with equal keys, shape (2, pairs), pairing each key with at most 8 successors."""
    order = np.argsort(keys, kind="stable")
    sorted_keys, pairs = keys[order], []
    for distance in range(1, 9):
        matches = np.flatnonzero(sorted_keys[:-distance] == sorted_keys[distance:])
        pairs.append(np.array([order[matches], order[matches + distance]]))
    return np.hstack(pairs)
