"""A speech embedding: the first layers of Whisper's encoder (Radford et al. 2022), pooled over time."""

import hashlib
import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from mien.assets.cache import get_or_build_graph
from mien.assets.registry import ASSETS
from mien.encoders.log_mel import HOP_LENGTH, compute_log_mel
from mien.encoders.pooling import Block, pool_blocks
from mien.encoders.weight_deltas import apply_weight_deltas
from mien.encoders.whisper_layers import Architecture
from mien.encoders.whisper_onnx import build_encoder_graph
from mien.encoders.whisper_weights import Weights, load_whisper_weights
from mien.media.audio import SAMPLE_RATE
from mien.runtime.onnx_graph import create_session

ENCODER_VERSION = 1
"""The `FeatureSet.version` of the encoder sets. It is also part of the cached graph's name."""

MAX_INPUT_SAMPLES = 8 * SAMPLE_RATE
MIN_GATE = 1e-3
"""Added to each frame's weight, so that the weights of a chunk never sum to zero."""


@dataclass(frozen=True)
class EncoderSpec:
    """Everything that determines an embedding.

    Attributes
    ----------
    asset_name : str
        The asset that holds the pretrained weights.
    architecture : Architecture
    blocks : tuple of Block
        The statistics that are concatenated to the embedding.
    deltas_path : Path or None
        The fine-tuned weight deltas, or None for the pretrained weights.
    min_chunk_samples, max_chunk_samples : int
        Shorter speech is repeated. Longer speech is split into equal chunks, whose embeddings are averaged.
        An embedding depends on the input's duration, which correlates with sadness in acted corpora.
    """

    asset_name: str
    architecture: Architecture
    blocks: tuple[Block, ...]
    deltas_path: Path | None = None
    min_chunk_samples: int = 5 * SAMPLE_RATE // 4
    max_chunk_samples: int = 4 * SAMPLE_RATE

    @property
    def frame_seconds(self) -> float:
        """The hop between the last layer's frames."""
        return self.architecture.total_stride * HOP_LENGTH / SAMPLE_RATE

    @cached_property
    def weights_digest(self) -> str:
        """16 hexadecimal digits that identify the weights. Computing them downloads nothing."""
        digest = ASSETS[self.asset_name].sha256[:16]
        if self.deltas_path is None:
            return digest
        return hashlib.sha256(digest.encode() + self.deltas_path.read_bytes()).hexdigest()[:16]

    def load_weights(self) -> Weights:
        """Return the float32 weights by name, downloading the pretrained ones if necessary."""
        weights = load_whisper_weights(self.asset_name)
        return weights if self.deltas_path is None else apply_weight_deltas(weights, self.deltas_path)


class Encoder:
    """A thread-safe int8 speech encoder. Every method takes mono float32 `samples` at 16 kHz."""

    def __init__(self, spec: EncoderSpec) -> None:
        self._spec = spec
        self._min_input_samples = 2 * spec.architecture.total_stride * HOP_LENGTH  # a trend needs two frames
        structure_digest = hashlib.sha256(repr((spec.architecture, spec.blocks)).encode()).hexdigest()[:8]
        graph = get_or_build_graph(
            f"encoder-{ENCODER_VERSION}-{spec.weights_digest}-{structure_digest}",
            lambda: build_encoder_graph(spec.load_weights(), spec.architecture, spec.blocks),
        )
        self._session = create_session(graph)

    def compute_embedding(self, samples: np.ndarray) -> np.ndarray:
        """Compute the concatenated blocks of the spec, as a vector."""
        samples = np.tile(samples, math.ceil(self._spec.min_chunk_samples / max(1, len(samples))))
        chunk_count = max(1, math.ceil(len(samples) / self._spec.max_chunk_samples))
        return np.mean([self._embed_chunk(chunk) for chunk in np.array_split(samples, chunk_count)], axis=0)

    def compute_frames(self, samples: np.ndarray) -> np.ndarray:
        """Compute the normalized output of the last layer, of shape (frames, width)."""
        chunk_starts = np.arange(0, max(1, len(samples) - self._min_input_samples + 1), MAX_INPUT_SAMPLES)
        return np.vstack([self._run_layers(chunk)[-2][0] for chunk in np.split(samples, chunk_starts[1:])])

    def _run_layers(self, samples: np.ndarray) -> list[np.ndarray]:
        mel = compute_log_mel(np.pad(samples, (0, max(0, self._min_input_samples - len(samples)))))
        frame_count = len(mel) - len(mel) % self._spec.architecture.total_stride
        return self._session.run(None, {"mel": mel[None, :frame_count]})

    def _embed_chunk(self, samples: np.ndarray) -> np.ndarray:
        *activations, _, gate_logits = self._run_layers(samples)
        gate = (1 + np.tanh(gate_logits / 2)) / 2  # the logistic function, without overflow
        return np.hstack(pool_blocks(self._spec.blocks, activations, gate + MIN_GATE))[0]


@cache
def load_encoder(spec: EncoderSpec) -> Encoder:
    """Load the encoder of `spec` once per process."""
    return Encoder(spec)
