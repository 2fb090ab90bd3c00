"""`profile`: the level, dispersion, rate of change and trend of the papers' contours, for `classic`.

The papers' means and variances over all frames mix speech with pauses and ignore frame order. These
statistics use only active (non-silent) frames, and are invariant to gain.
"""

import numpy as np
from scipy import fft

from mien.dsp.framing import SHORT_TIME_FRAMING, Framing
from mien.feature_sets.clip import Clip
from mien.feature_sets.concatenation import find_nearest_indices
from mien.feature_sets.definitions.contours import build_numbered_names, get_contour
from mien.feature_sets.feature_set import FeatureSet
from mien.voice.descriptors.band_energy import BAND_EDGES_HZ, band_energies
from mien.voice.descriptors.duration import detect_active_frames, find_true_runs
from mien.voice.descriptors.eac import EAC_FRAMING, eac
from mien.voice.descriptors.energy import compute_floored_log, teager_energy
from mien.voice.descriptors.mfcc import htk_mfcc, mfcc
from mien.voice.descriptors.modulation import MODULATION_FREQUENCIES_HZ, modulation_spectrum
from mien.voice.descriptors.pitch import track_pitch
from mien.voice.descriptors.rasta_plp import rasta_plp
from mien.voice.descriptors.zero_crossings import zero_crossing_rate

_DYNAMIC_RANGE = 14  # 60 dB in natural-log energy; lower levels are background noise
_LAG_EDGES = np.geomspace(4, 512, 21).round().astype(int)
_PITCH_LAG_FRAMES = (1, 3, 8, 20)
_DEFAULT_LOG2_PITCH = 7.5  # 181 Hz, for a clip without voiced frames
_BAND_NAMES = tuple(f"{low}_{high}hz" for low, high in BAND_EDGES_HZ)
_CONTOUR_NAMES = (
    *("pitch", "pitch_relative", "pitch_distance", "pitch_jitter"),
    *(f"pitch_{kind}_{lag}0ms" for kind in ("slope", "speed") for lag in _PITCH_LAG_FRAMES),
    *(f"energy_{band}" for band in ("full", *_BAND_NAMES)),
    *(f"share_{band}" for band in _BAND_NAMES),
    *("teager", "zcr", "periodicity"),
    *build_numbered_names("mfcc", 1, 12),
    *build_numbered_names("mel", 1, 20),
    *build_numbered_names("rasta_plp", 1, 21),
    *(f"eac_{lag}" for lag in _LAG_EDGES[:-1]),
)
_STATISTIC_NAMES = (
    *("voiced", "unvoiced", "low", "high", "log_sd"),
    *("delta_low", "delta_high", "delta_log_sd", "course1", "course2", "course3"),
)
_COLUMNS = (
    *build_numbered_names("melody", 1, 8),
    *("melody_start", "melody_end", "melody_peak_time"),
    *("log_seconds", "voiced_share", "sounding_share", "voiced_runs_per_second"),
    *(
        f"modulation_b{band}_{frequency}hz"
        for band in range(1, 9)
        for frequency in MODULATION_FREQUENCIES_HZ[::2]
    ),
    *(f"{name}_{statistic}" for name in _CONTOUR_NAMES for statistic in _STATISTIC_NAMES),
)


def _extract_row(clip: Clip) -> np.ndarray:
    pitch_hz = get_contour(clip, track_pitch)[0]
    log_energies = get_contour(clip, band_energies)
    is_voiced = pitch_hz > 0
    is_active = detect_active_frames(log_energies[:, 0]) | is_voiced
    log2_pitch = np.log2(pitch_hz[is_voiced]) if is_voiced.any() else np.array([_DEFAULT_LOG2_PITCH])
    relative_pitch = np.clip(log2_pitch - np.median(log2_pitch), -0.8, 0.8)
    contours = np.vstack(
        [
            _compute_pitch_contours(log2_pitch, relative_pitch, is_voiced),
            _compute_energy_contours(clip),
            _compute_spectral_contours(clip, len(pitch_hz)),
        ],
        dtype="f",
    )
    duration = len(pitch_hz) * SHORT_TIME_FRAMING.hop / SHORT_TIME_FRAMING.sample_rate
    modulation_db = get_contour(clip, modulation_spectrum)[:, :, ::2]
    return np.concatenate(
        [
            [section.mean() if len(section) else 0 for section in np.array_split(relative_pitch, 8)],
            [
                relative_pitch[:10].mean(),
                relative_pitch[-15:].mean(),
                relative_pitch.argmax() / len(relative_pitch),
            ],
            [np.log(duration), is_voiced.mean(), is_active.mean(), len(find_true_runs(is_voiced)) / duration],
            np.maximum(modulation_db - modulation_db.max(), -70).mean(axis=0).ravel(),
            np.column_stack(_compute_statistics(contours, is_voiced, is_active)).ravel(),
        ]
    )


def _compute_pitch_contours(
    log2_pitch: np.ndarray, relative_pitch: np.ndarray, is_voiced: np.ndarray
) -> np.ndarray:
    """Compute contours on the voiced frames, and interpolate them linearly across the others."""
    voiced_indices = np.flatnonzero(is_voiced) if is_voiced.any() else np.zeros(1)

    def compute_slope(lag: int) -> np.ndarray:
        lagged_pitch = np.interp(voiced_indices - lag, voiced_indices, relative_pitch)
        limit = 0.1 * lag**0.7
        return np.clip(relative_pitch - lagged_pitch, -limit, limit)

    slopes = np.array([compute_slope(lag) for lag in _PITCH_LAG_FRAMES])
    jitter = np.log(np.abs(np.diff(slopes[0], prepend=0)) + 0.001)
    rows = (
        log2_pitch,
        relative_pitch,
        np.abs(relative_pitch),
        jitter,
        *slopes,
        *np.log(np.abs(slopes) + 0.002),
    )
    return np.array([np.interp(np.arange(len(is_voiced)), voiced_indices, row) for row in rows])


def _compute_energy_contours(clip: Clip) -> np.ndarray:
    log_energies = get_contour(clip, band_energies).T
    relative_energies = _normalize_to_peak(log_energies)
    teager = compute_floored_log(get_contour(clip, teager_energy)) - log_energies[0]
    other_contours = teager, get_contour(clip, zero_crossing_rate), get_contour(clip, track_pitch)[1]
    return np.vstack([relative_energies, relative_energies[1:] - relative_energies[0], *other_contours])


def _compute_spectral_contours(clip: Clip, frame_count: int) -> np.ndarray:
    def align_frames(rows: np.ndarray, framing: Framing) -> np.ndarray:
        return rows[
            :,
            find_nearest_indices(
                SHORT_TIME_FRAMING.compute_frame_times(frame_count),
                framing.compute_frame_times(rows.shape[1]),
            ),
        ]

    log_mel = _normalize_to_peak(fft.idct(get_contour(clip, mfcc), norm="ortho").T * np.log(10) / 10)
    lag_bands = (
        np.add.reduceat(get_contour(clip, eac), _LAG_EDGES[:-1], axis=1).T / np.diff(_LAG_EDGES)[:, None]
    )
    return np.vstack(
        [
            get_contour(clip, htk_mfcc).T / 10,
            align_frames(log_mel, Framing.from_seconds(0.040, 0.020)),
            get_contour(clip, rasta_plp).T,
            align_frames(np.sqrt(lag_bands / (lag_bands[9:].mean() + 1e-12)), EAC_FRAMING),
        ]
    )


def _normalize_to_peak(log_energies: np.ndarray) -> np.ndarray:
    return np.maximum(
        log_energies - _compute_trimmed_range(log_energies.max(axis=0), 0.05)[1], -_DYNAMIC_RANGE
    )


def _compute_statistics(
    contours: np.ndarray, is_voiced: np.ndarray, is_active: np.ndarray
) -> list[np.ndarray]:
    """Compute the `_STATISTIC_NAMES` of each row of `contours`, whose shape is (contours, frames)."""
    padded = np.pad(contours, ((0, 0), (1, 1)), "edge")
    deltas = padded[:, 2:] - padded[:, :-2]
    voiced_contours = _select_frames(contours, is_voiced)
    voiced_means = voiced_contours.mean(axis=1)
    statistics = [voiced_means, _select_frames(contours, is_active & ~is_voiced).mean(axis=1)]
    for rows in (_select_frames(contours, is_active), _select_frames(deltas, is_active)):
        statistics += [*_compute_trimmed_range(rows, 0.03), np.log(rows.std(axis=1) + 1e-3)]
    voiced_count = voiced_contours.shape[1]
    dct_basis = np.cos(np.pi * np.outer((1, 2, 3), np.arange(voiced_count) + 0.5) / voiced_count)
    return [*statistics, *(dct_basis @ (voiced_contours.T - voiced_means) / voiced_count)]


def _select_frames(rows: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return the frames that `mask` selects, or all frames if it selects none."""
    return rows[:, mask] if mask.any() else rows


def _compute_trimmed_range(rows: np.ndarray, trim_fraction: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's minimum and maximum after discarding `trim_fraction` of its values at each end."""
    sorted_rows, trim_count = np.sort(rows), round(trim_fraction * (rows.shape[-1] - 1))
    return sorted_rows[..., trim_count], sorted_rows[..., -1 - trim_count]


PROFILE_SET = FeatureSet(
    "profile",
    "voice",
    version=1,
    columns=tuple(f"profile_{name}" for name in _COLUMNS),
    extract_row=_extract_row,
)
