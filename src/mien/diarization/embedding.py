"""Speaker embeddings: Resemblyzer's LSTM encoder, followed by a linear discriminant projection.

The encoder's own output varies with emotion almost as much as with the speaker. The projection, which
`benchmarks/speaker_projection.py` fits on acted speech, attenuates that variation. A separate
axis measures it.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.assets.cache import fetch_asset, get_or_build_graph
from mien.assets.registry import ASSETS
from mien.diarization.lstm import quantize_lstm_inputs
from mien.dsp.filterbanks import build_slaney_filterbank
from mien.dsp.stft import compute_magnitude_spectra
from mien.runtime.onnx_graph import GraphBuilder, create_session

HOP_LENGTH = 160
MEL_BAND_COUNT = 40
HIDDEN_SIZE = 256
PROJECTION_PATH = Path(__file__).with_name("projection.npz")

_GRAPH_VERSION = 1  # increment when `_build_graph` changes, to invalidate the cached graph
_FRAME_LENGTH = 400
_MAX_CHUNK_FRAMES = 160  # the length on which the encoder was trained
_TARGET_MEL_POWER = 0.348  # of speech at -30 dBFS, summed over the bands
_GATE_COUNT = 4
# The checkpoint is a legacy PyTorch file: five pickles, then storages that each start with an int64 length.
# Its checksum is verified, so the offset is constant and nothing is unpickled.
_FIRST_STORAGE_OFFSET = 6667


def compute_mel_power(samples: np.ndarray) -> np.ndarray:
    """Compute the mel power spectrogram of 16 kHz audio, with shape (sample_count // HOP_LENGTH, 40)."""
    frames = sliding_window_view(np.pad(samples, _FRAME_LENGTH // 2), _FRAME_LENGTH)[::HOP_LENGTH]
    magnitudes = compute_magnitude_spectra(frames[: len(samples) // HOP_LENGTH])
    return np.square(magnitudes) @ build_slaney_filterbank(_FRAME_LENGTH, MEL_BAND_COUNT)


def compute_embeddings(mel_power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Embed one speaker's frames from `compute_mel_power`, in equal chunks of at most 1.6 s.

    Returns
    -------
    embeddings : np.ndarray of shape (chunk_count, dimension_count)
        Speaker embeddings with unit length.
    arousals : np.ndarray of shape (chunk_count,)
        Coordinates on the axis along which emotion changes a voice most. The sign is arbitrary.
    """
    mean, matrix, arousal_axis = _load_projection()
    features = compute_speaker_features(mel_power) - mean
    embeddings = features @ matrix
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), features @ arousal_axis


def compute_speaker_features(mel_power: np.ndarray) -> np.ndarray:
    """Compute the input of the projection, which does not depend on the gain.

    Parameters
    ----------
    mel_power : np.ndarray of float32, shape (frame_count, 40)
        One speaker's frames from `compute_mel_power`.

    Returns
    -------
    np.ndarray of float32, shape (chunk_count, 808)
        Resemblyzer's embedding, the time means of its second and third LSTM layers (256 values each), and
        the mean log-mel spectrum, for equal chunks of at most 1.6 s.
    """
    mel_power = mel_power * (_TARGET_MEL_POWER / (mel_power.sum(axis=1).mean() + 1e-20))
    chunk_count = math.ceil(len(mel_power) / _MAX_CHUNK_FRAMES)
    chunk_length = len(mel_power) // chunk_count
    chunks = mel_power[: chunk_count * chunk_length].reshape(chunk_count, chunk_length, MEL_BAND_COUNT)
    inputs = {"mel": np.ascontiguousarray(chunks.transpose(1, 0, 2))}
    return np.hstack([*_load_session().run(None, inputs), np.log(chunks + 1e-6).mean(axis=1)])


@cache
def _load_projection() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Load the mean of the features, the projection matrix and the arousal axis."""
    with np.load(PROJECTION_PATH) as arrays:
        return arrays["mean"], arrays["matrix"].astype(np.float32), arrays["arousal_axis"]


@cache
def _load_session() -> Any:
    """Load the ONNX Runtime session, building and caching the graph on first use."""
    cache_key = f"speaker-embedding-{_GRAPH_VERSION}-{ASSETS['speaker-embedding'].sha256[:16]}"
    return create_session(get_or_build_graph(cache_key, _build_graph))


def _build_graph() -> bytes:
    """Build an ONNX model from `mel`, shape (frames, chunks, 40), to three (chunks, 256) outputs."""
    _, _, linear_bias, linear_matrix, lstm_storage = _read_storages(fetch_asset("speaker-embedding"), 5)
    # cuDNN's layout: the input and recurrent matrices of each layer, then the biases in the same order.
    column_counts = [MEL_BAND_COUNT, *[HIDDEN_SIZE] * 5, *[1] * 6]
    split_indices = np.cumsum(column_counts[:-1]) * _GATE_COUNT * HIDDEN_SIZE
    tensors = [_reorder_gates(values) for values in np.split(lstm_storage, split_indices)]
    matrices, biases = tensors[:6], np.reshape(tensors[6:], (3, 1, -1))

    graph = GraphBuilder()
    sequence, layer_means = "mel", []
    for layer in range(3):
        weights = matrices[2 * layer], matrices[2 * layer + 1], biases[layer]
        if layer == 0:
            # Mel power has too large a dynamic range for 8 bits.
            steps = graph.add_node("LSTM", sequence, *weights, hidden_size=HIDDEN_SIZE)
        else:
            inputs = quantize_lstm_inputs(*weights)
            steps = graph.add_contrib_node("DynamicQuantizeLSTM", sequence, *inputs, hidden_size=HIDDEN_SIZE)
            layer_means.append(graph.add_node("ReduceMean", steps, axes=[0, 1], keepdims=0))
        sequence = graph.add_node("Squeeze", steps, [1])
    last_step = graph.add_node("Squeeze", graph.add_node("Gather", sequence, [-1]), [0])
    linear = graph.add_node("Gemm", last_step, linear_matrix.reshape(HIDDEN_SIZE, -1), linear_bias, transB=1)
    embedding = graph.add_node("LpNormalization", graph.add_node("Relu", linear))
    return graph.serialize({"mel": ["frames", "chunks", MEL_BAND_COUNT]}, [embedding, *layer_means])


def _read_storages(checkpoint: bytes, storage_count: int) -> list[np.ndarray]:
    """Read the first `storage_count` float32 storages of the checkpoint."""
    storages, offset = [], _FIRST_STORAGE_OFFSET
    for _ in range(storage_count):
        length = int.from_bytes(checkpoint[offset : offset + 8], "little")
        storages.append(np.frombuffer(checkpoint, "<f4", length, offset + 8))
        offset += 8 + storages[-1].nbytes
    return storages


def _reorder_gates(values: np.ndarray) -> np.ndarray:
    """Convert flat weights from PyTorch's gate order (i, f, g, o) to ONNX's, with shape (1, 1024, inputs)."""
    return values.reshape(_GATE_COUNT, -1)[[0, 3, 1, 2]].reshape(1, _GATE_COUNT * HIDDEN_SIZE, -1)
