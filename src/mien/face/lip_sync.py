"""Lip synchrony: the correlation of lip motion with the band envelopes of an utterance."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.dsp.smoothing import apply_gaussian_filter
from mien.face.alignment import align_landmarks
from mien.face.track import FaceTrack
from mien.media.audio import SAMPLE_RATE

_WINDOW_SAMPLES, _HOP_SAMPLES = 640, 400
_HOP_SECONDS = _HOP_SAMPLES / SAMPLE_RATE
_BAND_EDGE_BINS = np.array([300, 550, 900, 1400, 2100, 3200]) * _WINDOW_SAMPLES // SAMPLE_RATE
# Lip opening correlates with the level of the second formant, and lip spreading with its frequency.
# These weights, and those in `_compute_lip_features`, are canonical vectors fitted on the Javanese corpus.
_BAND_WEIGHTS = np.array([[-0.7, 0.15, 0.1, 0.85, 1.0], [-0.3, -0.65, -0.55, 0.05, 1.0]]).T
_HIGH_PASS_SIGMA_SECONDS = 0.12  # slower variation is expression or phrasing, not syllables
_SPEAKER_CORRELATIONS = np.array([0.46, 0.14])  # means for the true speaker: opening, spreading
_NULL_VARIANCE = 0.11  # of the correlation with unrelated speech over one second
_MIN_LIP_MOTION = 0.005  # standard deviation in face units; tracking jitter is smaller

VIDEO_DELAYS = np.arange(-9, 8) * _HOP_SECONDS
"""Candidate lags of the video behind the audio, in seconds."""

type LipSync = Mapping[str, np.ndarray]
"""For each face that is visible during an utterance, the log-likelihood ratio per delay that it speaks."""


def compute_lip_sync(faces: Mapping[str, FaceTrack], start: float, samples: np.ndarray) -> LipSync:
    """Score how well the lips of each face match one utterance.

    Parameters
    ----------
    faces : mapping of str to FaceTrack
        The candidates, by track name.
    start : float
        Start of the utterance in seconds, on the time axis of the face tracks.
    samples : np.ndarray, shape (sample_count,)
        Mono audio at 16 kHz.

    Returns
    -------
    mapping of str to np.ndarray
        Log-likelihood ratios with the shape of `VIDEO_DELAYS`; negative infinity for static lips. A face
        that is visible for less than half of the utterance is omitted.
    """
    if not faces or len(samples) < 4 * _WINDOW_SAMPLES:
        return {}
    times, audio_features = _compute_audio_features(samples)
    scores = {name: _score_track(track, start + times, audio_features) for name, track in faces.items()}
    return {name: log_ratios for name, log_ratios in scores.items() if log_ratios is not None}


def _compute_audio_features(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return frame times in seconds, and predictors of lip opening and spreading of shape (frames, 2)."""
    window = np.hanning(_WINDOW_SAMPLES).astype(np.float32)
    frames = sliding_window_view(samples, _WINDOW_SAMPLES)[::_HOP_SAMPLES] * window
    power = np.abs(np.fft.rfft(frames)[:, : _BAND_EDGE_BINS[-1]]) ** 2
    band_power = np.add.reduceat(power, _BAND_EDGE_BINS[:-1], axis=1).astype(np.float64)
    loudness = (band_power / (band_power.mean(axis=0) + 1e-20)) ** 0.25
    times = (np.arange(len(frames)) * _HOP_SAMPLES + _WINDOW_SAMPLES / 2) / SAMPLE_RATE
    return times, _apply_high_pass(apply_gaussian_filter(loudness @ _BAND_WEIGHTS, 0.02 / _HOP_SECONDS))


def _compute_lip_features(track: FaceTrack, times: np.ndarray) -> np.ndarray:
    """Interpolate lip opening and spreading at `times` plus each delay, to shape (frames, delays, 2)."""
    points = align_landmarks(track.points).points
    lip_drop = points[:, [56, 57, 58, 65, 66, 67], 1].mean(axis=1) - points[:, 33, 1]
    mouth_width = points[:, 54, 0] - points[:, 48, 0]
    opening, spreading = lip_drop + 0.4 * mouth_width, mouth_width - 0.3 * lip_drop
    delayed_times = times[:, None] + VIDEO_DELAYS
    contours = [np.interp(delayed_times, track.times, contour) for contour in (opening, spreading)]
    return _apply_high_pass(np.stack(contours, axis=2))


def _score_track(track: FaceTrack, times: np.ndarray, audio_features: np.ndarray) -> np.ndarray | None:
    """Compute the log-likelihood ratio per delay, or return None if the face is mostly absent."""
    track = track.select_time_range(times[0] - 0.5, times[-1] + 0.5)
    if len(track) < 2:
        return None
    nearest_indices = np.interp(times, track.times, np.arange(len(track))).round().astype(int)
    is_visible = np.abs(track.times[nearest_indices] - times) < 0.15
    if is_visible.mean() < 0.5:
        return None
    lip_features = _compute_lip_features(track, times)[is_visible]
    if lip_features[..., 0].std() < _MIN_LIP_MOTION:
        return np.full(len(VIDEO_DELAYS), -np.inf)
    audio_features = audio_features[is_visible, None]
    norms = np.sqrt((lip_features**2).sum(axis=0) * (audio_features**2).sum(axis=0) + 1e-20)
    correlations = (lip_features * audio_features).sum(axis=0) / norms
    # The log-likelihood ratio of two Gaussians of equal variance, with means _SPEAKER_CORRELATIONS and 0.
    precision = is_visible.sum() * _HOP_SECONDS / _NULL_VARIANCE
    return precision * ((correlations - _SPEAKER_CORRELATIONS / 2) @ _SPEAKER_CORRELATIONS)


def _apply_high_pass(features: np.ndarray) -> np.ndarray:
    return features - apply_gaussian_filter(features, _HIGH_PASS_SIGMA_SECONDS / _HOP_SECONDS)
