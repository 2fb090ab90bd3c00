"""Silero VAD, with its convolutions rewritten as an FFT and matrix products, which are faster."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien.assets.cache import fetch_asset, get_or_build_graph
from mien.assets.registry import ASSETS
from mien.dsp.stft import compute_magnitude_spectra
from mien.runtime.onnx_graph import GraphBuilder, create_session, flatten_conv_kernel
from mien.vad.config import FRAME_LENGTH, VadConfig

_GRAPH_VERSION = 2  # increment when `_build_graph` changes, to invalidate the cached graph
_HIDDEN_SIZE = 128
_STATE_SHAPE = (1, 1, _HIDDEN_SIZE)
_WINDOW_LENGTH, _WINDOW_HOP, _WINDOWS_PER_FRAME = 256, 128, 4
_REFLECTION_LENGTH = 64


class SileroDetector:
    """A `SpeechDetector` that runs Silero VAD.

    Silero gives false negatives on screams. Loud frames with a probability below `config.retry_threshold`
    are resampled to `config.retry_pitch_ratio` times their pitch and scored again, with a separate LSTM
    state. The greater probability is returned.
    """

    def __init__(self, config: VadConfig) -> None:
        self.min_probability_sum = config.silero_min_probability_sum
        self._config = config
        self._network, self._retry_network = SileroNetwork(), SileroNetwork()

    def compute_probabilities(self, frames: np.ndarray, is_loud: np.ndarray) -> np.ndarray:
        """Compute the speech probability of the next frames; see `SpeechDetector`."""
        probabilities = self._network.compute_probabilities(frames)
        needs_retry = is_loud & (probabilities < self._config.retry_threshold)
        if needs_retry.any():
            shifted_frames = frames[needs_retry] @ _build_resampling_matrix(self._config.retry_pitch_ratio)
            retry_probabilities = self._retry_network.compute_probabilities(shifted_frames)
            probabilities[needs_retry] = np.maximum(probabilities[needs_retry], retry_probabilities)
        return probabilities


@cache
def _build_resampling_matrix(pitch_ratio: float) -> np.ndarray:
    """Build the sinc interpolation that expands the central `pitch_ratio` of a frame to its full length."""
    positions = np.arange(FRAME_LENGTH) - (FRAME_LENGTH - 1) / 2
    return np.sinc(positions[:, None] - pitch_ratio * positions).astype(np.float32)


class SileroNetwork:
    """The Silero network and its LSTM state, which persists between calls."""

    def __init__(self) -> None:
        self._hidden_state = self._cell_state = np.zeros(_STATE_SHAPE, np.float32)

    def compute_probabilities(self, frames: np.ndarray) -> np.ndarray:
        """Map frames of shape (frame_count, FRAME_LENGTH) to probabilities of shape (frame_count,)."""
        # The last window extends beyond the frame, which Silero pads by reflection.
        padded_frames = np.hstack([frames, frames[:, -2 : -2 - _REFLECTION_LENGTH : -1]])
        windows = sliding_window_view(padded_frames, _WINDOW_LENGTH, axis=1)[:, ::_WINDOW_HOP]
        inputs = {
            "spectra": compute_magnitude_spectra(windows),
            "hidden": self._hidden_state,
            "cell": self._cell_state,
        }
        probabilities, self._hidden_state, self._cell_state = _load_session().run(None, inputs)
        return probabilities.ravel()


@cache
def _load_session() -> Any:
    """Load the ONNX Runtime session, building and caching the graph on first use."""
    cache_key = f"silero-{_GRAPH_VERSION}-{ASSETS['silero'].sha256[:16]}"
    return create_session(get_or_build_graph(cache_key, _build_graph))


def _build_graph() -> bytes:
    """Build a serialized ONNX graph from the weights of the published model."""
    import onnx

    initializers = onnx.load_from_string(fetch_asset("silero")).graph.initializer
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in initializers}
    graph = GraphBuilder()

    def add_dense_layer(input_name: str, matrix: np.ndarray, layer: str) -> str:
        return graph.add_node("Add", graph.add_node("MatMul", input_name, matrix.T), weights[f"{layer}.bias"])

    activations = "spectra"
    for index, stride in enumerate((1, 2, 2)):
        layer = f"encoder.{index}"
        windows = graph.add_unfold(activations, stride)
        activations = graph.add_node(
            "Relu", add_dense_layer(windows, flatten_conv_kernel(weights[f"{layer}.weight"]), layer)
        )
    # One time step remains, so only the central tap of the last convolution has an input.
    central_tap = weights["encoder.3.weight"][:, :, 1]
    activations = graph.add_node("Relu", add_dense_layer(activations, central_tap, "encoder.3"))

    lstm_weights = [weights[f"onnx::LSTM_{number}"] for number in (209, 210, 211)]
    lstm_inputs = [activations, *lstm_weights, "", "hidden", "cell"]
    state_outputs = ["next_hidden", "next_cell"]
    steps = graph.add_node("LSTM", *lstm_inputs, outputs=["steps", *state_outputs], hidden_size=_HIDDEN_SIZE)
    logits = add_dense_layer(graph.add_node("Relu", steps), weights["output.weight"][:, :, 0], "output")
    input_shapes: dict[str, list[int | str]] = {
        "spectra": ["n", _WINDOWS_PER_FRAME, _WINDOW_LENGTH // 2 + 1],
        "hidden": list(_STATE_SHAPE),
        "cell": list(_STATE_SHAPE),
    }
    return graph.serialize(input_shapes, [graph.add_node("Sigmoid", logits), *state_outputs])
