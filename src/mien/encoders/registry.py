"""The encoders, by the name of their feature set.

Stored models depend on these definitions. Other weights, layers or blocks need another name.
"""

from dataclasses import replace
from pathlib import Path

from mien.encoders.encoder import MAX_INPUT_SAMPLES, EncoderSpec
from mien.encoders.pooling import Block
from mien.encoders.whisper_layers import Architecture

# In each embedding, the means of the last three layers come first. Only those transfer to other corpora.
_WHISPER_SMALL = EncoderSpec(
    "whisper-small",
    Architecture(width=768, layer_count=6, downsampled_layers=(0,)),
    (
        Block("layer", 4),
        Block("layer", 5),
        Block("layer", 6),
        Block("trend", 6),
        Block("hidden", 5),
        Block("rms", 3),
    ),
)
_WHISPER_BASE = EncoderSpec(
    "whisper",
    Architecture(width=512, layer_count=4, downsampled_layers=(0, 2)),
    (Block("layer", 2), Block("layer", 3), Block("layer", 4), Block("trend", 4), Block("hidden", 3)),
)
_ENCODER = EncoderSpec(
    "whisper",
    Architecture(width=512, layer_count=4, downsampled_layers=(2,)),
    (*_WHISPER_BASE.blocks, Block("rms", 2)),
    min_chunk_samples=1,
    max_chunk_samples=MAX_INPUT_SAMPLES,
)
_ENCODER_DELTAS_PATH = Path(__file__).with_name("encoder_tuned.npz")

ENCODER_SPECS = {
    "whisper-small": _WHISPER_SMALL,
    "whisper-base": _WHISPER_BASE,
    "encoder": _ENCODER,
    "encoder-tuned": replace(_ENCODER, deltas_path=_ENCODER_DELTAS_PATH),
    "encoder-portable": replace(
        _WHISPER_BASE, architecture=_ENCODER.architecture, deltas_path=_ENCODER_DELTAS_PATH
    ),
}
