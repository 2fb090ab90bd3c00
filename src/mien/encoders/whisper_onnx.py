"""The encoder's layers as an ONNX graph with int8 weights."""

from collections.abc import Sequence

import numpy as np

from mien.encoders.log_mel import MEL_BAND_COUNT
from mien.encoders.pooling import Block
from mien.encoders.whisper_layers import HEAD_WIDTH, Architecture, apply_layers
from mien.encoders.whisper_weights import Weights
from mien.runtime.onnx_graph import GraphBuilder

# Seven bits: with all eight, CPUs that have AVX2 but no VNNI saturate their 16-bit accumulators.
_MAX_QUANTIZED_WEIGHT = 63


def build_encoder_graph(weights: Weights, architecture: Architecture, blocks: Sequence[Block]) -> bytes:
    """Build an ONNX model of `mel`, which has the shape (1, frames, 80).

    Its outputs are the activations for each of `blocks`, the last layer's output, and the gate's logits.
    """
    graph = _Int8Operators(weights, architecture.width)
    outputs = apply_layers(graph, architecture, "mel")
    tensors = [*(block.select_activations(outputs) for block in blocks), outputs.states[-1]]
    # The outputs of a graph need distinct names, and several blocks can read one tensor.
    output_names = [graph.add_node("Identity", tensor) for tensor in tensors]
    return graph.serialize({"mel": [1, "frames", MEL_BAND_COUNT]}, [*output_names, outputs.gate_logits])


class _Int8Operators(GraphBuilder):
    """`Operators` that append ONNX nodes. Their values are the names of node outputs."""

    def __init__(self, weights: Weights, width: int) -> None:
        super().__init__()
        self._weights = weights
        self._width = width

    def apply_linear(self, values: str, name: str) -> str:
        matrix = self._weights[f"{name}.weight"]
        bias = self._weights.get(f"{name}.bias", np.zeros(len(matrix), np.float32))
        scales = np.abs(matrix).max(axis=1) / _MAX_QUANTIZED_WEIGHT + np.float32(1e-12)
        quantized = np.round(matrix / scales[:, None]).astype(np.int8).T
        zero_points = np.zeros(len(scales), np.int8)
        return self.add_contrib_node("DynamicQuantizeMatMul", values, quantized, scales, zero_points, bias)

    def apply_layer_norm(self, values: str, name: str | None) -> str:
        if name is None:
            return self.add_node("LayerNormalization", values, np.ones(self._width, np.float32))
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.add_node("LayerNormalization", values, scale, bias)

    def apply_gelu(self, values: str) -> str:
        return self.add_contrib_node("Gelu", values)

    def add_sequences(self, left: str, right: str) -> str:
        return self.add_node("Add", left, right)

    def unfold_frames(self, values: str, stride: int) -> str:
        return self.add_unfold(values, stride)

    def get_position_embeddings(self, values: str) -> str:
        frame_count = self.add_node("Shape", values, start=1, end=2)
        return self.add_node("Slice", self._weights["embed_positions.weight"], [0], frame_count, [0])

    def average_frame_pairs(self, values: str) -> str:
        frame_pairs = self.add_node("Reshape", values, [1, -1, 2, self._width])
        return self.add_node("ReduceMean", frame_pairs, axes=[2], keepdims=0)

    def apply_attention(self, queries: str, keys: str, values: str) -> str:
        head_count = self._width // HEAD_WIDTH
        return self.add_contrib_node("MultiHeadAttention", queries, keys, values, num_heads=head_count)
