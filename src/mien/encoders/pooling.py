"""Gated pooling of the encoder's activations over time, on NumPy arrays or PyTorch tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mien.encoders.whisper_layers import LayerOutputs


@dataclass(frozen=True)
class Block:
    """One statistic over time of one layer, which is a contiguous block of an embedding.

    Attributes
    ----------
    statistic : {"layer", "trend", "hidden", "rms"}
        The mean or the linear trend of the layer's output, or the mean or the root mean square of its
        feed-forward activations.
    layer_number : int
        Counted from 1.
    """

    statistic: Literal["layer", "trend", "hidden", "rms"]
    layer_number: int

    def __str__(self) -> str:
        return f"{self.statistic}{self.layer_number}"

    @property
    def uses_hidden_units(self) -> bool:
        return self.statistic in ("hidden", "rms")

    def get_size(self, width: int) -> int:
        """Return the number of values, for an encoder of the given `width`."""
        return 4 * width if self.uses_hidden_units else width

    def select_activations[Values](self, outputs: LayerOutputs[Values]) -> Values:
        return (outputs.hidden_units if self.uses_hidden_units else outputs.states)[self.layer_number - 1]


def pool_blocks(blocks: Sequence[Block], activations: Sequence[Any], gate: Any) -> list[Any]:
    """Compute each block from its activations, weighting the frames by `gate`.

    Parameters
    ----------
    blocks : sequence of Block
    activations : sequence of arrays of shape (batch, frames, units)
        One for each block. The frame count is a multiple of that of `gate`.
    gate : array of shape (batch, frames, 1)
        Non-negative weights of the last layer's frames.

    Returns
    -------
    list of arrays of shape (batch, units)
    """
    weights = gate.swapaxes(1, 2)
    weights = weights / weights.sum(2)[..., None]
    pooled = []
    for block, values in zip(blocks, activations, strict=True):
        if block.statistic == "rms":
            pooled.append(_average_frames(values * values, weights) ** 0.5)
        elif block.statistic == "trend":
            preceding_weight = weights.cumsum(2) - weights
            positions = 2 * preceding_weight / preceding_weight[..., -1:] - 1
            pooled.append(_average_frames(values, positions * weights))
        else:
            pooled.append(_average_frames(values, weights))
    return pooled


def _average_frames(values: Any, weights: Any) -> Any:
    """Average `values` over time. `weights` has the shape (batch, 1, groups of frames)."""
    batch_size, _, unit_count = values.shape
    sums = weights @ values.reshape(batch_size, weights.shape[2], -1)
    return sums.reshape(batch_size, -1, unit_count).mean(1)
