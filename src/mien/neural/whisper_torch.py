"""The encoder on PyTorch."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from mien.encoders.encoder import MIN_GATE, EncoderSpec
from mien.encoders.pooling import pool_blocks
from mien.encoders.whisper_layers import HEAD_WIDTH, apply_layers


def embed_batch(spec: EncoderSpec, weights: Mapping[str, Tensor], log_mels: Tensor) -> tuple[Tensor, Tensor]:
    """Run the encoder in the precision of `log_mels`, which has the shape (batch, frames, 80).

    Returns
    -------
    embeddings : Tensor of shape (batch, features)
        The blocks of `spec`.
    gate_logits : Tensor of shape (batch, output frames)
    """
    operators = _TorchOperators({name: weight.to(log_mels.dtype) for name, weight in weights.items()})
    outputs = apply_layers(operators, spec.architecture, log_mels)
    activations = [block.select_activations(outputs).float() for block in spec.blocks]
    gate_logits = outputs.gate_logits.float()
    pooled = pool_blocks(spec.blocks, activations, gate_logits.sigmoid() + MIN_GATE)
    return torch.hstack(pooled), gate_logits[..., 0]


class _TorchOperators:
    """`Operators` on tensors."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self._weights = weights

    def apply_linear(self, values: Tensor, name: str) -> Tensor:
        return functional.linear(values, self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias"))

    def apply_layer_norm(self, values: Tensor, name: str | None) -> Tensor:
        weight, bias = self._weights.get(f"{name}.weight"), self._weights.get(f"{name}.bias")
        return functional.layer_norm(values, values.shape[2:], weight, bias)

    def apply_gelu(self, values: Tensor) -> Tensor:
        return functional.gelu(values)

    def add_sequences(self, left: Tensor, right: Tensor) -> Tensor:
        return left + right

    def unfold_frames(self, values: Tensor, stride: int) -> Tensor:
        padded = functional.pad(values, (0, 0, 1, 1))
        return torch.cat([padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]], 2)

    def get_position_embeddings(self, values: Tensor) -> Tensor:
        return self._weights["embed_positions.weight"][: values.shape[1]]

    def average_frame_pairs(self, values: Tensor) -> Tensor:
        return values.unflatten(1, (-1, 2)).mean(2)

    def apply_attention(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        # On a CPU, PyTorch's fused attention has the slower backward pass.
        queries, keys, values = (
            projection.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for projection in (queries, keys, values)
        )
        scores = queries * HEAD_WIDTH**-0.5 @ keys.transpose(2, 3)
        return (scores.softmax(3) @ values).transpose(1, 2).flatten(2)
