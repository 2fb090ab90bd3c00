"""The first layers of Whisper's encoder (Radford et al. 2022), defined once for ONNX Runtime and PyTorch."""

from dataclasses import dataclass
from typing import Any, Protocol

HEAD_WIDTH = 64
_CONVOLUTION_STRIDE = 2  # from 100 log-mel frames per second to 50


@dataclass(frozen=True)
class Architecture:
    """The part of a Whisper encoder that runs, and its frame rates."""

    width: int
    layer_count: int
    downsampled_layers: tuple[int, ...]
    """Indices of the layers before which adjacent frames are averaged, which halves the frame rate."""

    @property
    def total_stride(self) -> int:
        """Log-mel frames per output frame. The input length must be a multiple of it."""
        return _CONVOLUTION_STRIDE * 2 ** len(self.downsampled_layers)


@dataclass(frozen=True)
class LayerOutputs[Values]:
    """Activations of shape (batch, frames, units). Each layer has its own frame rate."""

    states: list[Values]
    """Output of each layer, normalized to zero mean and unit variance per frame."""
    hidden_units: list[Values]
    """Activations of each layer's feed-forward block."""
    gate_logits: Values
    """Log-odds that a frame of the last layer belongs to the target speaker."""


class Operators(Protocol):
    """Operators on sequences of shape (batch, frames, units). `name` selects the weights."""

    def apply_linear(self, values: Any, name: str) -> Any: ...
    def apply_layer_norm(self, values: Any, name: str | None) -> Any: ...
    def apply_gelu(self, values: Any) -> Any: ...
    def add_sequences(self, left: Any, right: Any) -> Any: ...
    def unfold_frames(self, values: Any, stride: int) -> Any: ...
    def get_position_embeddings(self, values: Any) -> Any: ...
    def average_frame_pairs(self, values: Any) -> Any: ...
    def apply_attention(self, queries: Any, keys: Any, values: Any) -> Any: ...


def apply_layers(operators: Operators, architecture: Architecture, log_mel: Any) -> LayerOutputs:
    """Run the encoder on log-mel frames of shape (batch, frames, 80)."""
    linear, normalize, gelu = operators.apply_linear, operators.apply_layer_norm, operators.apply_gelu
    state = gelu(linear(operators.unfold_frames(log_mel, 1), "conv1"))
    state = gelu(linear(operators.unfold_frames(state, _CONVOLUTION_STRIDE), "conv2"))
    state = operators.add_sequences(state, operators.get_position_embeddings(state))
    states, hidden_units = [], []
    for index in range(architecture.layer_count):
        if index in architecture.downsampled_layers:
            state = operators.average_frame_pairs(state)
        layer = f"layers.{index}"
        inputs = normalize(state, f"{layer}.self_attn_layer_norm")
        projections = (linear(inputs, f"{layer}.self_attn.{role}_proj") for role in "qkv")
        attended = linear(operators.apply_attention(*projections), f"{layer}.self_attn.out_proj")
        state = operators.add_sequences(state, attended)
        hidden_units.append(gelu(linear(normalize(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")))
        state = operators.add_sequences(state, linear(hidden_units[-1], f"{layer}.fc2"))
        states.append(normalize(state, None))
    return LayerOutputs(states, hidden_units, linear(states[-1], "gate"))
