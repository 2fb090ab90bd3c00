"""Conversion of audio that browsers cannot decode, such as GSM and ADPCM, for playback."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from mien.media.audio import SAMPLE_RATE, open_audio
from mien.runtime.parallel import ProgressCallback


def write_playable_audio(file: BinaryIO, path: Path, max_seconds: float, progress: ProgressCallback) -> None:
    """Decode `file`, and write it to `path` as 16 kHz FLAC. More than two channels are averaged."""
    import soundfile

    with open_audio(file, max_seconds=max_seconds) as audio:
        channel_count = 2 if audio.channel_count == 2 else 1
        with soundfile.SoundFile(path, "w", SAMPLE_RATE, channel_count, format="FLAC") as output:
            for block in audio.iter_blocks():
                progress(audio.decoded_seconds, audio.expected_seconds)
                samples = block.T if channel_count == 2 else block.mean(axis=0)
                output.write(np.clip(samples, -1, 1))
