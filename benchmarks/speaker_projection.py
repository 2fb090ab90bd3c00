"""Fit the projection of the speaker embedding, and overwrite the package's copy of it.

It is a linear discriminant analysis of actors who each show several emotions, at full and at telephone
bandwidth. The differences between the corpora and between the bandwidths are treated as noise.
Unacted speakers share an offset from the actors, which would make them similar, so it is projected out.
The arousal axis is the first discriminant of the emotions.
"""

from conversations import Recording, find_speech_bounds, iter_calls, iter_readings, list_actors

# isort: split
from collections.abc import Iterable
from itertools import islice

import numpy as np
import scipy.linalg
import soxr

from mien.diarization.embedding import (
    HIDDEN_SIZE,
    PROJECTION_PATH,
    compute_mel_power,
    compute_speaker_features,
)
from mien.media.audio import SAMPLE_RATE, read_audio

ACTOR_COUNTS = {"cremad": 55, "emozionalmente": 111}
MIN_CLIP_COUNT, MAX_CLIP_COUNT = 5, 30
READING_COUNT = 30
MIN_TURN_SECONDS = 1.5
MARGIN_SAMPLES = 1000
TELEPHONE_RATE = 8000
DIMENSION_COUNT = 96
RIDGE = 1.2  # relative to the mean within-speaker variance of each group of features


def compute_clip_features(samples: np.ndarray) -> np.ndarray:
    """Return the mean features of the chunks of `samples`."""
    return compute_speaker_features(compute_mel_power(samples)).mean(axis=0)


def extract_training_features() -> tuple[np.ndarray, ...]:
    """Return features of shape (clips, bandwidths, 808), and each clip's speaker, corpus and emotion."""
    rows = []
    for corpus, actor_count in ACTOR_COUNTS.items():
        actors = [clips for clips in list_actors(corpus, "train") if len(clips) >= MIN_CLIP_COUNT]
        for clips in actors[:actor_count]:
            for row in clips.sample(min(len(clips), MAX_CLIP_COUNT), random_state=0).itertuples():
                samples, _ = read_audio(row.file)
                onset, offset = find_speech_bounds(samples)
                samples = samples[max(0, onset - MARGIN_SAMPLES) : offset + MARGIN_SAMPLES]
                if len(samples) < SAMPLE_RATE // 2:
                    continue
                narrowband = soxr.resample(samples, SAMPLE_RATE, TELEPHONE_RATE)
                versions = samples, soxr.resample(narrowband, TELEPHONE_RATE, SAMPLE_RATE)
                features = [compute_clip_features(version) for version in versions]
                rows.append((features, f"{corpus}/{row.speaker}", corpus, f"{corpus}/{row.emotion}"))
    return tuple(map(np.array, zip(*rows, strict=True)))


def extract_mean_features(recordings: Iterable[Recording]) -> np.ndarray:
    """Return the mean features of the reference turns of `recordings`."""
    features = []
    for recording in recordings:
        for turn in recording.turns:
            if turn.end - turn.start >= MIN_TURN_SECONDS:
                samples = recording.samples[round(turn.start * SAMPLE_RATE) : round(turn.end * SAMPLE_RATE)]
                features.append(compute_clip_features(samples))
    return np.mean(features, axis=0)


def write_projection(
    features: np.ndarray,
    speakers: np.ndarray,
    corpora: np.ndarray,
    emotions: np.ndarray,
    unacted_means: np.ndarray,
) -> None:
    """Fit the projection on the extracted features, and write it to the package."""
    mean = features.mean(axis=(0, 1))
    speaker_means, domain_means = (
        compute_group_means(features, speakers),
        compute_group_means(features, corpora),
    )
    within = compute_second_moment(features - speaker_means)
    speaker_covariance = compute_second_moment(speaker_means - domain_means)
    matrix = fit_discriminants(speaker_covariance, within + compute_second_moment(domain_means - mean))
    emotion_covariance = compute_second_moment(compute_group_means(features, emotions) - domain_means)
    arousal_axis = fit_discriminants(emotion_covariance, within)[:, -1].astype(np.float32)
    offsets = scipy.linalg.orth(((unacted_means - mean) @ matrix).T)
    matrix = matrix - matrix @ offsets @ offsets.T
    np.savez(PROJECTION_PATH, mean=mean, matrix=matrix.astype(np.float16), arousal_axis=arousal_axis)


def fit_discriminants(between: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Return the leading regularized discriminants of two covariances as columns, in ascending order."""
    groups = np.arange(len(within)) // HIDDEN_SIZE
    ridge = RIDGE * compute_group_means(np.diag(within), groups)
    return scipy.linalg.eigh(between, within + np.diag(ridge))[1][:, -DIMENSION_COUNT:]


def compute_group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Replace each row of `values` with the mean of the rows in its group."""
    means = np.empty_like(values)
    for group in np.unique(groups):
        means[groups == group] = values[groups == group].mean(axis=0)
    return means


def compute_second_moment(vectors: np.ndarray) -> np.ndarray:
    """Return the mean outer product of the vectors along the last axis."""
    rows = vectors.reshape(-1, vectors.shape[-1])
    return (rows.T @ rows).astype(float) / len(rows)


if __name__ == "__main__":
    unacted_sets = iter_calls("development"), islice(iter_readings("development"), READING_COUNT)
    write_projection(*extract_training_features(), np.array(list(map(extract_mean_features, unacted_sets))))
