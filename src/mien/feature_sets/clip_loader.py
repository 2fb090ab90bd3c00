"""Loading of a clip from a recording, and trimming of its silence."""

import os
import threading
from collections.abc import Collection
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from mien.errors import InputError
from mien.feature_sets.clip import Clip
from mien.media.audio import SAMPLE_RATE, read_audio
from mien.media.source import Source, get_source_name
from mien.storage.files import StrPath
from mien.vad.segmenter import find_speech_range
from mien.voice.phone_labels import crop_phones, read_phones

type DecodedAudio = tuple[np.ndarray, list[str]]
"""Samples, and the decoder's warnings."""

MAX_CLIP_SECONDS = 4 * 3600  # some feature sets hold a clip's samples and frames in memory
_MAX_CACHED_BYTES = 1 << 29  # 2.3 hours of audio
_END_TOLERANCE_SECONDS = 0.15  # codecs and rounded times overshoot by less


class _DecodedAudioCache:
    """A thread-safe LRU cache, so that many time ranges of one file cost one decoding pass."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._futures: dict[tuple[str, int, int, int | None], Future[DecodedAudio]] = {}

    def read_file(self, path: StrPath, channel: int | None) -> DecodedAudio:
        try:
            status = Path(path).stat()
        except OSError as error:
            raise InputError.from_os_error(path, error) from error
        key = (str(Path(path).resolve()), status.st_size, status.st_mtime_ns, channel)
        new_future: Future[DecodedAudio] = Future()
        with self._lock:
            future = self._futures.pop(key, new_future)
            self._futures[key] = future  # the most recently used entry is last
        if future is new_future:
            try:
                future.set_result(read_audio(path, channel=channel))
            except BaseException as error:
                with self._lock:
                    del self._futures[key]
                future.set_exception(error)
                raise
            self._evict_oldest()
        return future.result()

    def _evict_oldest(self) -> None:
        with self._lock:
            sizes = {key: future.result()[0].nbytes for key, future in self._futures.items() if future.done()}
            total_size = sum(sizes.values())
            for key in list(sizes)[:-1]:
                if total_size <= _MAX_CACHED_BYTES:
                    break
                total_size -= sizes[key]
                del self._futures[key]


_audio_cache = _DecodedAudioCache()


def load_clip(
    source: Source,
    *,
    sample_rate: int | None = None,
    start: float | None = None,
    end: float | None = None,
    channel: int | None = None,
    phones: StrPath | None = None,
    landmarks: StrPath | None = None,
    modalities: Collection[str] = ("voice",),
    max_seconds: float = MAX_CLIP_SECONDS,
) -> Clip:
    """Load a recording, or a time range of it.

    Parameters
    ----------
    source : path-like, file object or ndarray
        The recording.
    sample_rate : int, optional
        Sample rate of an array, in Hz.
    start, end : float, optional
        The time range, in seconds.
    channel : int, optional
        The audio channel, numbered from 1. By default, all channels are mixed.
    phones, landmarks : path-like, optional
        Files with the phone labels and the facial landmarks of the whole recording.
    modalities : collection of {"voice", "face"}
        The modalities to load.
    max_seconds : float
        Limit on the duration of the audio. A time range of a path has the decoder's default limit.

    Returns
    -------
    Clip
        Its `warnings` list the recording's defects.
    """
    name = get_source_name(source)
    samples, phone_labels, face = None, None, None
    warnings: list[str] = []
    if "voice" in modalities:
        has_time_range = start is not None or end is not None
        if has_time_range and isinstance(source, str | os.PathLike):
            samples, decoder_warnings = _audio_cache.read_file(name, channel)
        else:
            samples, decoder_warnings = read_audio(
                source, sample_rate, max_seconds=max_seconds, channel=channel
            )
        warnings += decoder_warnings
        duration = len(samples) / SAMPLE_RATE
        if has_time_range:
            samples = _slice_samples(name, samples, start or 0.0, end)
            if end is not None and end > duration + _END_TOLERANCE_SECONDS:
                warnings.append(f"ends at {duration:.2f} s, before the end of the time range at {end:g} s")
        if phones is not None:
            phone_labels = (
                crop_phones(read_phones(phones), start or 0.0, min(end or duration, duration)) or None
            )
            if phone_labels is None:
                warnings.append(f"{phones} labels no phone in it, so durations are estimated from the audio")
    if "face" in modalities:
        from mien.face.track_loader import load_track

        face = load_track(source, start=start, end=end, landmarks=landmarks, samples=samples)
        warnings = list(dict.fromkeys([*warnings, *face.warnings]))
    return Clip(name, samples, phones=phone_labels, face=face, warnings=tuple(warnings))


def trim_silence(clip: Clip) -> Clip:
    """Return the audio of `clip` without leading and trailing silence, as `analyze` passes it to a model."""
    assert clip.samples is not None
    start, end = find_speech_range(clip.samples, "voicing")
    return Clip(clip.name, clip.samples[start:end], is_trimmed=True)


def _slice_samples(name: str, samples: np.ndarray, start: float, end: float | None) -> np.ndarray:
    start_index = max(0, round(start * SAMPLE_RATE))
    end_index = None if end is None else max(0, round(end * SAMPLE_RATE))
    selected = samples[start_index:end_index]
    if not len(selected):
        end_text = "its end" if end is None else f"{end:g} s"
        duration = len(samples) / SAMPLE_RATE
        raise InputError(
            name, f"has no audio from {start:g} s to {end_text}; its duration is {duration:.2f} s"
        )
    return selected.copy()  # a view would keep the whole recording in memory
