"""The feature sets of Cheng's paper: two fractal patterns, and the four screening features."""

import numpy as np

from mien.dsp.framing import SHORT_TIME_FRAMING
from mien.feature_sets.clip import Clip
from mien.feature_sets.definitions.contours import get_contour, get_zero_mean_samples
from mien.feature_sets.feature_set import FeatureSet, Frames
from mien.media.audio import SAMPLE_RATE
from mien.voice.descriptors.cepstral_pitch import cepstral_pitch
from mien.voice.descriptors.energy import compute_floored_log, log_energy, teager_energy
from mien.voice.descriptors.fractal import FRACTAL_METHODS, fractal_pattern
from mien.voice.descriptors.zero_crossings import zero_crossing_rate

_FRACTAL_COLUMNS = tuple(
    f"fractal_{name}_{subband}{level}"
    for name in FRACTAL_METHODS
    for subband in "ad"
    for level in range(1, 7)
)
_HIGUCHI_LEVEL_COUNT = 5
_HIGUCHI_COLUMNS = tuple(
    f"higuchi_{subband}{level}" for subband in "ad" for level in range(1, _HIGUCHI_LEVEL_COUNT + 1)
)
_SCREENING_FRAME_COLUMNS = tuple(f"screening_{name}" for name in ("pitch", "zcr", "log_energy", "teager"))
_SCREENING_COLUMNS = tuple(
    f"{column}_{name}" for column in _SCREENING_FRAME_COLUMNS for name in ("mean", "sd", "max")
)


def _extract_fractal_row(clip: Clip) -> np.ndarray:
    return get_contour(clip, fractal_pattern).ravel()


def _extract_higuchi_row(clip: Clip) -> np.ndarray:
    """Compute the pattern with the parameters that docs/papers.md selects for Cheng's classifier."""
    samples = get_zero_mean_samples(clip)
    return fractal_pattern(
        samples, SAMPLE_RATE, wavelet="db8", levels=_HIGUCHI_LEVEL_COUNT, kmax=3, methods=("higuchi",)
    ).ravel()


def _extract_screening_frames(clip: Clip) -> Frames:
    log_energies = get_contour(clip, log_energy)
    pitch_hz = get_contour(clip, cepstral_pitch)
    log_teager_energies = compute_floored_log(get_contour(clip, teager_energy))
    return Frames(
        SHORT_TIME_FRAMING.compute_frame_times(len(log_energies)),
        np.column_stack([pitch_hz, get_contour(clip, zero_crossing_rate), log_energies, log_teager_energies]),
    )


def _extract_screening_row(clip: Clip) -> np.ndarray:
    pitch_hz, *other_contours = _extract_screening_frames(clip).values.T.astype(np.float64)
    contours = (pitch_hz[pitch_hz > 0] if pitch_hz.any() else pitch_hz, *other_contours)
    return np.array([(values.mean(), values.std(), values.max()) for values in contours]).ravel()


CHENG_SETS = {
    "fractal": FeatureSet("fractal", "voice", 1, _FRACTAL_COLUMNS, _extract_fractal_row),
    "higuchi": FeatureSet("higuchi", "voice", 1, _HIGUCHI_COLUMNS, _extract_higuchi_row),
    "screening": FeatureSet(
        "screening",
        "voice",
        1,
        _SCREENING_COLUMNS,
        _extract_screening_row,
        _SCREENING_FRAME_COLUMNS,
        _extract_screening_frames,
    ),
}
