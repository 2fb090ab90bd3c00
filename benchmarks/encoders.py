"""Speed of mien's full pipeline compared with larger encoders alone, on one core.

Requires torch and transformers. The reference models have random weights, which do not affect their speed.
Whisper pads every clip to 30 s.
"""

from timing import limit_cores, print_result, time_call

# isort: split
import numpy as np
import torch
import transformers
from clips import read_clips, read_manifest
from transformers.models.whisper.modeling_whisper import WhisperEncoder

import mien
from mien.media.audio import SAMPLE_RATE

WHISPER_LARGE_CONFIG = {
    "d_model": 1280,
    "encoder_layers": 32,
    "encoder_attention_heads": 20,
    "encoder_ffn_dim": 5120,
}


def time_analysis(model: str, clips: list[np.ndarray]) -> float:
    analyzer = mien.Analyzer(model, jobs=1)
    return time_call(lambda: [analyzer.analyze(clip, SAMPLE_RATE) for clip in clips], 3)


def main() -> None:
    torch.set_num_threads(1)
    clips = read_clips(read_manifest("emodb").sample(20, random_state=0))
    duration = sum(map(len, clips)) / SAMPLE_RATE
    wav2vec2 = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config()).eval()
    whisper = WhisperEncoder(transformers.WhisperConfig(num_mel_bins=128, **WHISPER_LARGE_CONFIG)).eval()
    with limit_cores(1), torch.inference_mode():
        mien_speeds = {name: duration / time_analysis(name, clips) for name in ("default", "fast")}
        wav2vec2_speed = duration / time_call(
            lambda: [wav2vec2(torch.from_numpy(clip)[None]) for clip in clips], 2
        )
        window_seconds = time_call(lambda: whisper(torch.randn(1, 128, 3000)))
    for name, model, speed in (
        ("wav2vec2-base", wav2vec2, wav2vec2_speed),
        ("Whisper large v3, full 30 s windows", whisper, 30 / window_seconds),
        ("Whisper large v3, one clip per window", whisper, duration / len(clips) / window_seconds),
    ):
        million_parameters = sum(parameter.numel() for parameter in model.parameters()) / 1e6
        print_result(f"{name} ({million_parameters:.0f} M parameters)", speed, "x real time")
        for mien_model, mien_speed in mien_speeds.items():
            print_result(f"  speedup of {mien_model}", mien_speed / speed, "x")


if __name__ == "__main__":
    main()
