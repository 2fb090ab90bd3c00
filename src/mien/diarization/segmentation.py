"""pyannote's segmentation network, which labels up to three local speakers within one window."""

from functools import cache
from typing import Any

import numpy as np

from mien.assets.cache import fetch_asset, get_or_build_graph
from mien.assets.registry import ASSETS
from mien.diarization.lstm import quantize_lstm_inputs
from mien.runtime.onnx_graph import GraphBuilder, create_session

WINDOW_LENGTH = 160_000
LOCAL_SPEAKER_COUNT = 3

_GRAPH_VERSION = 1  # increment when `_build_graph` changes, to invalidate the cached graph
_FRAME_HOP = 270
_RECEPTIVE_FIELD = 991
_HIDDEN_SIZE = 128
# The local speakers that are active in each output class.
_POWERSET = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], bool)


def compute_local_activity(samples: np.ndarray, hop_length: int) -> np.ndarray:
    """Detect the local speakers of one window.

    Parameters
    ----------
    samples : np.ndarray of float32, shape (sample_count,)
        Mono audio at 16 kHz, of at most `WINDOW_LENGTH` samples.
    hop_length : int
        Samples per output frame.

    Returns
    -------
    np.ndarray of bool, shape (sample_count // hop_length, 3)
        Whether each local speaker is active. The columns are unrelated between windows.
    """
    logits = _load_session().run(None, {"samples": samples[None, None]})[0][:, 0]
    centers = np.arange(len(samples) // hop_length) * hop_length + hop_length // 2
    nearest_indices = np.round((centers - _RECEPTIVE_FIELD // 2) / _FRAME_HOP).astype(int)
    return _POWERSET[logits.argmax(axis=1).take(nearest_indices, mode="clip")]


@cache
def _load_session() -> Any:
    """Load the ONNX Runtime session, building and caching the graph on first use."""
    cache_key = f"speaker-segmentation-{_GRAPH_VERSION}-{ASSETS['speaker-segmentation'].sha256[:16]}"
    return create_session(get_or_build_graph(cache_key, _build_graph))


def _build_graph() -> bytes:
    """Build a serialized ONNX graph from the published weights, with the LSTM layers quantized."""
    import onnx

    published = onnx.load_from_string(fetch_asset("speaker-segmentation")).graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in published.initializer}
    graph = GraphBuilder()

    def get_parameters(layer: str) -> tuple[np.ndarray, np.ndarray]:
        return weights[f"sincnet.{layer}.weight"], weights[f"sincnet.{layer}.bias"]

    def add_pooling(inputs: str, layer: str) -> str:
        pooled = graph.add_node("MaxPool", inputs, kernel_shape=[3], strides=[3])
        return graph.add_node(
            "LeakyRelu", graph.add_node("InstanceNormalization", pooled, *get_parameters(layer))
        )

    activations = graph.add_node("InstanceNormalization", "samples", *get_parameters("wav_norm1d"))
    sinc_filters = weights["/sincnet/conv1d.0/Concat_2_output_0"]
    activations = graph.add_node("Abs", graph.add_node("Conv", activations, sinc_filters, strides=[10]))
    activations = add_pooling(activations, "norm1d.0")
    for index in (1, 2):
        activations = graph.add_node("Conv", activations, *get_parameters(f"conv1d.{index}"))
        activations = add_pooling(activations, f"norm1d.{index}")

    activations = graph.add_node("Transpose", activations, perm=[2, 0, 1])
    for node in published.node:
        if node.op_type == "LSTM":
            inputs = quantize_lstm_inputs(*(weights[name] for name in node.input[1:4]))
            steps = graph.add_contrib_node(
                "DynamicQuantizeLSTM",
                activations,
                *inputs,
                hidden_size=_HIDDEN_SIZE,
                direction="bidirectional",
            )
            activations = graph.add_node("Reshape", steps, [-1, 1, 2 * _HIDDEN_SIZE])

    def add_dense_layer(inputs: str, matrix_number: int, layer: str) -> str:
        product = graph.add_node("MatMul", inputs, weights[f"onnx::MatMul_{matrix_number}"])
        return graph.add_node("Add", product, weights[f"{layer}.bias"])

    activations = graph.add_node("LeakyRelu", add_dense_layer(activations, 915, "linear.0"))
    activations = graph.add_node("LeakyRelu", add_dense_layer(activations, 916, "linear.1"))
    return graph.serialize({"samples": [1, 1, "n"]}, [add_dense_layer(activations, 917, "classifier")])
