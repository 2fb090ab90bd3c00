"""Test utilities for writing recordings in any container, and for comparing segment times."""

import av
import numpy as np
import soxr
from synthetic import SAMPLE_RATE

UTTERANCE_TIME_RANGES = [(0.5, 2.5), (3.5, 5.5), (6.5, 8.5)]
"""Start and end in seconds of each utterance in `synthetic.synthesize_utterances()`."""


def encode_audio(path, samples, container_format, codec, sample_rate=48000, bit_rate=96000):
    """Encode 16 kHz `samples` of shape (samples,) or (samples, 2) with FFmpeg, and return `path`."""
    planes = np.atleast_2d(soxr.resample(samples, SAMPLE_RATE, sample_rate).T)
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(str(path), "w", format=container_format) as container:
        stream = container.add_stream(codec, rate=sample_rate, layout=layout, bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(planes, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts = sample_rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def get_time_ranges(segments):
    """Return the start and end times as an array of shape (segments, 2)."""
    return np.array([(segment.start, segment.end) for segment in segments]).reshape(-1, 2)
