"""Training batches of cropped and augmented speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mien.augmentation.acoustic import apply_random_crop, simulate_recording
from mien.encoders.log_mel import compute_log_mel
from mien.media.audio import SAMPLE_RATE
from mien.runtime.parallel import ordered_map

BATCH_SIZE = 16
_BABBLE_PROBABILITY = 0.3
_CLEAN_PROBABILITY = 0.15
_INTERFERENCE_GAIN_DB = 4.0
# How far voice activity detection can overrun the speech, in silence and in babble.
_MAX_MARGIN_SECONDS = 0.15
_MAX_BABBLE_MARGIN_SECONDS = 0.9


@dataclass(frozen=True, eq=False)
class TrainingClip:
    """A clip's samples at 16 kHz, and the sample range of its speech."""

    samples: np.ndarray
    speech_start: int
    speech_end: int

    @property
    def speech(self) -> np.ndarray:
        return self.samples[self.speech_start : self.speech_end]


@dataclass(frozen=True, eq=False)
class Batch:
    clip_indices: np.ndarray
    log_mels: np.ndarray
    """Shape (clips, frames, 80)."""
    is_target_speech: np.ndarray
    """For each output frame of the encoder, 1 within the clip's own speech and 0 in the margins."""


def iter_batches(clips: Sequence[TrainingClip], seed: int, stride: int) -> Iterator[Batch]:
    """Yield one epoch, without the remainder of the clips. `stride` is the encoder's `total_stride`.

    Clips of similar length share a batch and are cut to the shortest, so that none needs padding.
    """
    rng = np.random.default_rng(seed)
    examples = list(ordered_map(lambda index: _build_example(clips, index, seed), range(len(clips))))
    order = np.argsort([len(log_mel) + rng.uniform(0, 8) for log_mel, _ in examples])
    for indices in rng.permutation(order[len(order) % BATCH_SIZE :].reshape(-1, BATCH_SIZE)):
        log_mels, masks = zip(*(examples[index] for index in indices), strict=True)
        frame_count = min(map(len, log_mels)) // stride * stride
        yield Batch(
            indices,
            np.array([log_mel[:frame_count] for log_mel in log_mels]),
            np.array([mask[:frame_count:stride] for mask in masks]),
        )


def _build_example(clips: Sequence[TrainingClip], index: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the log-mel frames of an augmented copy of a clip, and the mask of its own speech."""
    rng, clip = np.random.default_rng([seed, index]), clips[index]
    speech, babble_sources = apply_random_crop(rng, clip.speech), []
    if rng.random() < _BABBLE_PROBABILITY:
        babble_sources = [
            clips[other].samples for other in rng.integers(len(clips), size=rng.integers(3, 10))
        ]

    max_margin = _MAX_BABBLE_MARGIN_SECONDS if babble_sources and rng.random() < 0.7 else _MAX_MARGIN_SECONDS
    min_margin = -_MAX_MARGIN_SECONDS if len(speech) >= SAMPLE_RATE else 0
    leading, trailing = (rng.uniform(min_margin, max_margin, 2) * SAMPLE_RATE).astype(int)
    is_cropped = len(speech) < len(clip.speech)
    source, start = (speech, 0) if is_cropped else (clip.samples, clip.speech_start)
    start += SAMPLE_RATE
    samples = np.pad(source, SAMPLE_RATE)[start - leading : start + len(speech) + trailing]
    start_fraction, end_fraction = np.array([leading, leading + len(speech)]) / len(samples)

    if babble_sources or rng.random() > _CLEAN_PROBABILITY:
        samples = simulate_recording(rng, samples, babble_sources, _INTERFERENCE_GAIN_DB)
    log_mel = compute_log_mel(samples)
    fractions = (np.arange(len(log_mel)) + 0.5) / len(log_mel)
    return log_mel, ((fractions > start_fraction) & (fractions < end_fraction)).astype(np.float32)
