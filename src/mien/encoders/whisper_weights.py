"""Whisper's pretrained encoder weights, read from the downloaded byte ranges of a safetensors file."""

import json

import numpy as np

from mien.assets.cache import fetch_asset
from mien.assets.registry import ASSETS, HubFile
from mien.runtime.onnx_graph import flatten_conv_kernel

type Weights = dict[str, np.ndarray]

_MAX_POSITIONS = 512
_TENSOR_PREFIX = "model.encoder."


def load_whisper_weights(asset_name: str) -> Weights:
    """Load by name the float32 encoder tensors that the asset `asset_name` holds.

    Convolution kernels are flattened to matrices. The pooling gate is not part of Whisper, and weights all
    frames equally until it is fine-tuned.
    """
    source, content = ASSETS[asset_name].source, fetch_asset(asset_name)
    assert isinstance(source, HubFile)
    header_end = 8 + int.from_bytes(content[:8], "little")
    weights = {}
    for name, entry in json.loads(content[8:header_end]).items():
        if not name.startswith(_TENSOR_PREFIX):
            continue
        start, end = (header_end + offset for offset in entry["data_offsets"])
        if (offset := _find_downloaded_offset(source, start, end)) is not None:
            tensor = np.frombuffer(content, "<f4", (end - start) // 4, offset).reshape(entry["shape"])
            is_kernel = tensor.ndim == 3
            weights[name.removeprefix(_TENSOR_PREFIX)] = flatten_conv_kernel(tensor) if is_kernel else tensor
    positions = weights["embed_positions.weight"][:_MAX_POSITIONS]
    return weights | {
        "embed_positions.weight": positions,
        "gate.weight": np.zeros_like(positions[:1]),
        "gate.bias": np.full(1, 3, np.float32),
    }


def _find_downloaded_offset(source: HubFile, start: int, end: int) -> int | None:
    """Return the local offset of the remote bytes `start` to `end`, or None if they were not downloaded."""
    offset = 0
    for range_start, range_end in source.byte_ranges:
        if range_start <= start and end <= range_end:
            return offset + start - range_start
        offset += range_end - range_start
    return None
