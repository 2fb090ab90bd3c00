"""The 106 audio features of Haq, Jackson and Edge 2008."""

import numpy as np

from mien.dsp.filterbanks import convert_hz_to_mel
from mien.dsp.framing import SHORT_TIME_FRAMING
from mien.dsp.moments import compute_column_moments
from mien.feature_sets.clip import Clip
from mien.feature_sets.definitions.contours import build_numbered_names, get_contour
from mien.feature_sets.feature_set import FeatureSet, Frames
from mien.storage.large_arrays import map_blocks, map_row_ranges
from mien.voice.descriptors.band_energy import BAND_EDGES_HZ, band_energies
from mien.voice.descriptors.duration import DURATION_FEATURE_NAMES, durations, estimate_phones_from_contours
from mien.voice.descriptors.gaussian_mixture import two_gaussians
from mien.voice.descriptors.mfcc import htk_mfcc
from mien.voice.descriptors.pitch import track_pitch

_BAND_NAMES = ("full", *(f"{low}_{high}hz" for low, high in BAND_EDGES_HZ))
_ENERGY_STATISTICS = ("mean", "sd", "min", "max", "range")
_PITCH_STATISTICS = ("min", "max", "low_mean", "low_sd", "high_mean", "high_sd")
_MFCC_COLUMNS = build_numbered_names("haq_mfcc", 1, 12)
_COLUMNS = (
    *(
        f"haq_pitch_{name}"
        for name in (*_PITCH_STATISTICS, "delta_min", "delta_max", "delta_mean", "delta_sd")
    ),
    "haq_energy_total_mean",
    "haq_energy_total_sd",
    *(
        f"haq_energy_{band}_{kind}{name}"
        for kind in ("", "delta_")
        for band in _BAND_NAMES
        for name in _ENERGY_STATISTICS
    ),
    *(f"haq_duration_{name}" for name in DURATION_FEATURE_NAMES),
    *(f"{cepstrum}_{name}" for name in ("mean", "sd") for cepstrum in _MFCC_COLUMNS),
)


def _extract_row(clip: Clip) -> np.ndarray:
    pitch_hz, log_energies, cepstra = _get_contours(clip)
    phones = clip.phones or estimate_phones_from_contours(pitch_hz, log_energies[:, 0], cepstra)
    mfcc_means, mfcc_variances = compute_column_moments(cepstra)
    return np.concatenate(
        [
            _compute_pitch_statistics(pitch_hz),
            _compute_energy_statistics(log_energies),
            durations(phones),
            mfcc_means,
            np.sqrt(mfcc_variances),
        ]
    )


def _extract_frames(clip: Clip) -> Frames:
    contours = _get_contours(clip)
    values = map_row_ranges(
        lambda rows: np.column_stack([contour[rows] for contour in contours]), len(contours[0]), contours
    )
    return Frames(SHORT_TIME_FRAMING.compute_frame_times(len(values)), values)


def _get_contours(clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return get_contour(clip, track_pitch)[0], get_contour(clip, band_energies), get_contour(clip, htk_mfcc)


def _compute_pitch_statistics(pitch_hz: np.ndarray) -> np.ndarray:
    is_voiced, pitch_mel = pitch_hz > 0, convert_hz_to_mel(pitch_hz.astype(np.float64))
    if not is_voiced.any():
        return np.zeros(10)
    deltas = np.diff(pitch_mel)[is_voiced[1:] & is_voiced[:-1]]  # never across an unvoiced gap
    delta_statistics = [deltas.min(), deltas.max(), deltas.mean(), deltas.std()] if len(deltas) else [0] * 4
    pitch_mel = pitch_mel[is_voiced]
    return np.array(
        [pitch_mel.min(), pitch_mel.max(), *two_gaussians(pitch_mel)[:, 1:].ravel(), *delta_statistics]
    )


def _compute_energy_statistics(log_energies: np.ndarray) -> np.ndarray:
    full_band = log_energies[:, 0].astype(np.float64)
    total_mean = full_band.mean()

    def compute_band_statistics(bands: np.ndarray) -> np.ndarray:
        contours = np.ascontiguousarray(bands, np.float64)
        deltas = np.diff(contours) if len(log_energies) > 1 else np.zeros_like(contours)
        return np.stack([_compute_row_statistics(contours - total_mean), _compute_row_statistics(deltas)], 1)

    statistics = map_blocks(compute_band_statistics, log_energies.T)  # shape (bands, 2, statistics)
    return np.concatenate([(total_mean, full_band.std()), statistics.swapaxes(0, 1).ravel()])


def _compute_row_statistics(rows: np.ndarray) -> np.ndarray:
    minima, maxima = rows.min(axis=1), rows.max(axis=1)
    return np.column_stack([rows.mean(axis=1), rows.std(axis=1), minima, maxima, maxima - minima])


_FRAME_COLUMNS = ("haq_pitch_hz", *(f"haq_energy_{band}" for band in _BAND_NAMES), *_MFCC_COLUMNS)
HAQ_SET = FeatureSet("haq", "voice", 1, _COLUMNS, _extract_row, _FRAME_COLUMNS, _extract_frames)
