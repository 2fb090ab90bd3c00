"""The embeddings of the encoders, as feature sets."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from mien.encoders.encoder import ENCODER_VERSION, MAX_INPUT_SAMPLES, EncoderSpec, load_encoder
from mien.encoders.pooling import Block
from mien.encoders.registry import ENCODER_SPECS
from mien.encoders.weight_deltas import read_training_provenance
from mien.feature_sets.clip import Clip
from mien.feature_sets.feature_set import FeatureSet, Frames
from mien.vad.segmenter import find_speech


def build_encoder_set(name: str) -> FeatureSet:
    """Build the feature set of `ENCODER_SPECS[name]`, without loading its encoder."""
    spec = ENCODER_SPECS[name]
    return FeatureSet(
        name,
        "voice",
        version=ENCODER_VERSION,
        columns=_build_column_names(name, spec.blocks),
        extract_row=partial(embed_clip, spec),
        frame_columns=_build_column_names(name, [Block("layer", spec.architecture.layer_count)]),
        extract_frames=partial(_extract_frames, spec),
        weights_digest=spec.weights_digest,
        detects_speech=True,
        read_provenance=partial(read_training_provenance, spec.deltas_path) if spec.deltas_path else None,
    )


def embed_clip(spec: EncoderSpec, clip: Clip) -> np.ndarray:
    """Average the embeddings of the speech chunks of `clip`, weighted by duration."""
    chunks = clip.get_or_compute("speech_chunks", partial(_find_speech_chunks, clip))
    lengths = np.array([len(chunk) for chunk in chunks], np.float32)
    return (
        lengths / lengths.sum() @ np.array([load_encoder(spec).compute_embedding(chunk) for chunk in chunks])
    )


def _find_speech_chunks(clip: Clip) -> list[np.ndarray]:
    """Merge consecutive utterances up to the encoder's input length. A clip without any is one chunk."""
    assert clip.samples is not None
    if clip.is_trimmed:
        return [clip.samples]
    sample_ranges: list[list[int]] = []
    for utterance in find_speech(clip.samples):
        end = utterance.start_sample + len(utterance.samples)
        if sample_ranges and end - sample_ranges[-1][0] <= MAX_INPUT_SAMPLES:
            sample_ranges[-1][1] = end
        else:
            sample_ranges.append([utterance.start_sample, end])
    return [clip.samples[start:end] for start, end in sample_ranges] or [clip.samples]


def _extract_frames(spec: EncoderSpec, clip: Clip) -> Frames:
    assert clip.samples is not None
    values = load_encoder(spec).compute_frames(clip.samples)
    return Frames((np.arange(len(values)) + 0.5) * spec.frame_seconds, values)


def _build_column_names(set_name: str, blocks: Iterable[Block]) -> tuple[str, ...]:
    prefix, width = set_name.replace("-", "_"), ENCODER_SPECS[set_name].architecture.width
    return tuple(f"{prefix}_{block}_{index}" for block in blocks for index in range(block.get_size(width)))
