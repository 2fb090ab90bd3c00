"""Degradations of test clips: codecs, noise and rooms.

Training uses none of these functions. Its augmentation is implemented independently.
"""

import io
from collections.abc import Callable, Sequence
from functools import cache

import av
import numpy as np
import soundfile
import soxr
from scipy import signal

from mien.media.audio import SAMPLE_RATE, read_audio

type Degradation = Callable[[np.ndarray, np.random.Generator, Sequence[np.ndarray]], np.ndarray]
"""Maps a clip, a random generator and other speakers' clips (for babble) to the degraded clip."""

_TELEPHONE_RATE = 8000
_ROOM_SIZE_METERS = np.array([6.0, 5.0, 3.0])
_MICROPHONE_POSITION = np.array([1.1, 1.3, 1.2])
_SPEED_OF_SOUND = 343


def normalize_peak(samples: np.ndarray) -> np.ndarray:
    return (0.7 * samples / (np.abs(samples).max() + 1e-9)).astype(np.float32)


def transcode_audio(samples: np.ndarray, container: str, codec: str, bit_rate: int) -> np.ndarray:
    """Encode `samples` with an FFmpeg codec, and decode them again."""
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(normalize_peak(samples)[None], format="fltp", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        output.mux(stream.encode(frame) + stream.encode(None))
    file.seek(0)
    return read_audio(file)[0]


def _simulate_telephone(samples: np.ndarray) -> np.ndarray:
    band_pass = signal.butter(4, (300, 3400), "bandpass", fs=_TELEPHONE_RATE, output="sos")
    narrowband = signal.sosfilt(band_pass, soxr.resample(samples, SAMPLE_RATE, _TELEPHONE_RATE))
    file = io.BytesIO()
    soundfile.write(file, normalize_peak(narrowband), _TELEPHONE_RATE, "ULAW", format="WAV")
    file.seek(0)
    return soxr.resample(soundfile.read(file, dtype="float32")[0], _TELEPHONE_RATE, SAMPLE_RATE)


def _add_noise(samples: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
    return samples + noise * samples.std() / noise.std() * 10 ** (-snr_db / 20)


def _add_pink_noise(samples: np.ndarray, rng: np.random.Generator, snr_db: float) -> np.ndarray:
    frequencies = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    spectrum = np.fft.rfft(rng.standard_normal(len(samples))) / np.sqrt(np.maximum(frequencies, 50))
    return _add_noise(samples, np.fft.irfft(spectrum, len(samples)), snr_db)


def _add_babble(samples: np.ndarray, rng: np.random.Generator, others: Sequence[np.ndarray]) -> np.ndarray:
    length = len(samples)
    voices = (others[index] for index in rng.integers(len(others), size=6))
    babble = sum(np.roll(np.resize(voice / voice.std(), length), rng.integers(length)) for voice in voices)
    return _add_noise(samples, babble, 10)


@cache
def _compute_room_response(distance: float, reflection: float, position_index: int) -> np.ndarray:
    """Apply the image method (Allen and Berkley 1979) to a source `distance` meters from the microphone."""
    angle = 0.15 + 0.15 * position_index
    source = _MICROPHONE_POSITION + distance * np.array([np.cos(angle), np.sin(angle), 0.1])
    orders = np.arange(-50, 51)
    image_offsets = [
        orders * size + np.where(orders % 2, size - coordinate, coordinate) - microphone
        for size, coordinate, microphone in zip(_ROOM_SIZE_METERS, source, _MICROPHONE_POSITION, strict=True)
    ]
    path_lengths = np.sqrt(sum(offsets**2 for offsets in np.ix_(*image_offsets))).ravel()
    reflection_counts = sum(np.ix_(*[np.abs(orders)] * 3)).ravel()
    delays = np.round((path_lengths - path_lengths.min()) / _SPEED_OF_SOUND * SAMPLE_RATE).astype(int)
    response = np.bincount(delays, reflection**reflection_counts / path_lengths)[: int(0.7 * SAMPLE_RATE)]
    return signal.sosfilt(signal.butter(2, 80, "highpass", fs=SAMPLE_RATE, output="sos"), response)


def _add_reverberation(
    samples: np.ndarray, rng: np.random.Generator, distance: float, reflection: float
) -> np.ndarray:
    response = _compute_room_response(distance, reflection, int(rng.integers(8)))
    return signal.fftconvolve(samples, response)[: len(samples)]


def _simulate_distant_microphone(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    low_pass = signal.butter(1, 4000, fs=SAMPLE_RATE, output="sos")
    return _add_pink_noise(signal.sosfilt(low_pass, _add_reverberation(samples, rng, 3.0, 0.8)), rng, 20)


DEGRADATIONS: dict[str, Degradation] = {
    "telephone": lambda samples, rng, others: _simulate_telephone(samples),
    "mp3": lambda samples, rng, others: transcode_audio(samples, "mp3", "libmp3lame", 16000),
    "opus": lambda samples, rng, others: transcode_audio(samples, "ogg", "libopus", 8000),
    "noise": lambda samples, rng, others: _add_pink_noise(samples, rng, 10),
    "babble": _add_babble,
    "room": lambda samples, rng, others: _add_reverberation(samples, rng, 1.0, 0.88),
    "distant": lambda samples, rng, others: _simulate_distant_microphone(samples, rng),
}
