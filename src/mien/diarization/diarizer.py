"""The streaming diarizer: local segmentation and embedding per window, then clustering."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from mien.diarization.clustering import Chunks, cluster_speakers
from mien.diarization.embedding import HOP_LENGTH, compute_embeddings, compute_mel_power
from mien.diarization.segmentation import LOCAL_SPEAKER_COUNT, WINDOW_LENGTH, compute_local_activity
from mien.errors import UsageError
from mien.media.audio import SAMPLE_RATE
from mien.runtime.blas import limit_blas_threads
from mien.runtime.parallel import ordered_map, resolve_job_count
from mien.timeline.turn import Turn

MIN_AUTO_SECONDS = 8.0
"""Without a speaker count, a shorter recording is assumed to have one speaker."""

_MIN_SECONDS = 1.0
_FRAME_RATE = SAMPLE_RATE // HOP_LENGTH
_MIN_LOCAL_FRAMES = 10
_MIN_EXCLUSIVE_FRAMES = 20
_MAX_CHUNK_GAP_FRAMES = 25
_MIN_CHUNK_WEIGHT_SECONDS = 0.02  # of a chunk that is overlapped throughout
_MAX_GAP_SECONDS = 0.8
_WINDOWS_PER_JOB = 4


@dataclass(frozen=True)
class LocalSpeaker:
    """One speaker within one window, as chunks of at most 1.6 s of exclusive speech.

    Attributes
    ----------
    intervals : np.ndarray of shape (chunk_count, 2)
        Start and end of each chunk, in seconds from the start of the recording. They are equal for a chunk
        in the last window's context, which the previous window covers.
    embeddings, arousals, durations : np.ndarray
        One row per chunk; see `Chunks`.
    """

    intervals: np.ndarray
    embeddings: np.ndarray
    arousals: np.ndarray
    durations: np.ndarray


@dataclass(frozen=True)
class _Window:
    index: int
    samples: np.ndarray
    context_length: int = 0  # leading samples that belong to the previous window


class Diarizer:
    """Finds who speaks when in a mono recording that is supplied in blocks.

    The result depends on neither the block sizes nor `jobs`. Audio is discarded once it is processed.

    Parameters
    ----------
    speaker_count : int, optional
        Number of speakers. By default it is estimated. With 1, no model is loaded.
    jobs : int or None, default 1
        Number of threads; None for the number of available cores.
    """

    def __init__(self, speaker_count: int | None = None, *, jobs: int | None = 1) -> None:
        if speaker_count is not None and speaker_count < 1:
            raise UsageError(f"speaker_count must be 1 or more, got {speaker_count}")
        self._speaker_count = speaker_count
        self._job_count = resolve_job_count(jobs)
        self._sample_count = 0
        self._buffer = np.empty(WINDOW_LENGTH, np.float32)  # circular: the latest samples
        self._pending_windows: list[_Window] = []
        self._local_speakers: list[LocalSpeaker] = []

    def process_audio(self, block: np.ndarray) -> None:
        """Add the next samples.

        Parameters
        ----------
        block : np.ndarray of shape (sample_count,)
            Mono audio at 16 kHz, of any length.
        """
        if block.ndim != 1:
            raise UsageError(f"block must have shape (sample_count,), got {block.shape}")
        while len(block):
            window_index, offset = divmod(self._sample_count, WINDOW_LENGTH)
            length = min(len(block), WINDOW_LENGTH - offset)
            self._buffer[offset : offset + length] = block[:length]
            self._sample_count += length
            block = block[length:]
            if offset + length == WINDOW_LENGTH and self._speaker_count != 1:
                self._pending_windows.append(_Window(window_index, self._buffer.copy()))
            if len(self._pending_windows) >= _WINDOWS_PER_JOB * self._job_count:
                self._process_pending_windows()

    def build_turns(self) -> list[Turn]:
        """Mark the end of the audio, and return the speaker turns. Call this once.

        Returns
        -------
        list of Turn
            Sorted by start, with speakers "1", "2", ... in order of first appearance. Turns of different
            speakers can overlap. If `speaker_count` is 1, or the recording is too short to diarize, one
            turn covers the whole recording. Otherwise the list is empty if no speech is found.
        """
        duration = self._sample_count / SAMPLE_RATE
        min_seconds = MIN_AUTO_SECONDS if self._speaker_count is None else _MIN_SECONDS
        if self._speaker_count == 1 or duration < min_seconds:
            return [Turn(0.0, duration, "1")] if duration else []
        return assign_speakers(self.flush_local_speakers(), self._speaker_count)

    def flush_local_speakers(self) -> list[LocalSpeaker]:
        """Mark the end of the audio, and return the input of `assign_speakers`. `build_turns` calls this."""
        window_index, offset = divmod(self._sample_count, WINDOW_LENGTH)
        if offset and window_index:
            # The network needs context, so the last window extends back into the previous one.
            context_length = (WINDOW_LENGTH - offset) // HOP_LENGTH * HOP_LENGTH
            samples = np.concatenate([self._buffer[WINDOW_LENGTH - context_length :], self._buffer[:offset]])
            self._pending_windows.append(_Window(window_index, samples, context_length))
        elif offset:
            self._pending_windows.append(_Window(window_index, self._buffer[:offset]))
        self._process_pending_windows()
        return self._local_speakers

    def _process_pending_windows(self) -> None:
        results = ordered_map(_extract_local_speakers, self._pending_windows, jobs=self._job_count)
        self._local_speakers += chain.from_iterable(results)
        self._pending_windows = []


def diarize_audio(
    blocks: Iterable[np.ndarray], speaker_count: int | None = None, *, jobs: int | None = 1
) -> list[Turn]:
    """Return the speaker turns of consecutive `blocks` of 16 kHz mono audio; see `Diarizer`."""
    diarizer = Diarizer(speaker_count, jobs=jobs)
    for block in blocks:
        diarizer.process_audio(block)
    return diarizer.build_turns()


def assign_speakers(local_speakers: Sequence[LocalSpeaker], speaker_count: int | None) -> list[Turn]:
    """Cluster `local_speakers`, and convert their intervals to the turns of `Diarizer.build_turns`."""
    if not local_speakers:
        return []
    chunk_counts = [len(speaker.intervals) for speaker in local_speakers]
    chunks = Chunks(
        embeddings=np.concatenate([speaker.embeddings for speaker in local_speakers]),
        arousals=np.concatenate([speaker.arousals for speaker in local_speakers]),
        durations=np.concatenate([speaker.durations for speaker in local_speakers]),
        local_indices=np.repeat(np.arange(len(local_speakers)), chunk_counts),
    )
    with limit_blas_threads():
        labels = cluster_speakers(chunks, speaker_count).tolist()
    intervals = np.concatenate([speaker.intervals for speaker in local_speakers]).tolist()
    return merge_intervals(
        (start, end, label) for (start, end), label in zip(intervals, labels, strict=True) if end > start
    )


def merge_intervals(intervals: Iterable[tuple[float, float, int]]) -> list[Turn]:
    """Convert (start, end, label) to sorted turns, joining a label's intervals across short gaps."""
    turns: list[Turn] = []
    names: dict[int, str] = {}
    latest_indices: dict[int, int] = {}
    for start, end, label in sorted(intervals):
        name = names.setdefault(label, str(len(names) + 1))
        index = latest_indices.get(label)
        # A gap in which another speaker starts stays open, so that filling it adds no overlap.
        max_gap = _MAX_GAP_SECONDS if index == len(turns) - 1 else 0.0
        if index is not None and start - turns[index].end <= max_gap:
            turns[index] = Turn(turns[index].start, max(end, turns[index].end), name)
        else:
            latest_indices[label] = len(turns)
            turns.append(Turn(start, end, name))
    return turns


def _extract_local_speakers(window: _Window) -> list[LocalSpeaker]:
    """Segment `window`, and embed each local speaker who is active after its context."""
    activity = compute_local_activity(window.samples, HOP_LENGTH)
    context_frames = window.context_length // HOP_LENGTH
    first_frame = window.index * WINDOW_LENGTH // HOP_LENGTH
    is_exclusive = activity.sum(axis=1) == 1
    mel_power = compute_mel_power(window.samples)
    speakers = []
    for column in range(LOCAL_SPEAKER_COUNT):
        frames = np.flatnonzero(activity[:, column])
        if len(frames) < _MIN_LOCAL_FRAMES or frames[-1] < context_frames:
            continue
        # The network can give two speakers one label, so no chunk spans a pause.
        runs = np.split(frames, np.flatnonzero(np.diff(frames) > _MAX_CHUNK_GAP_FRAMES) + 1)
        results = [_embed_run(run, is_exclusive, mel_power) for run in runs]
        bounds, embeddings, arousals, durations = map(np.concatenate, zip(*results, strict=True))
        intervals = (first_frame + np.maximum(bounds - context_frames, 0)) / _FRAME_RATE
        speakers.append(LocalSpeaker(intervals, embeddings, arousals, durations))
    return speakers


def _embed_run(frames: np.ndarray, is_exclusive: np.ndarray, mel_power: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the frame bounds, embeddings, arousals and durations of the chunks of the indices `frames`."""
    exclusive_frames = frames[is_exclusive[frames]]
    embedded_frames = exclusive_frames if len(exclusive_frames) >= _MIN_EXCLUSIVE_FRAMES else frames
    embeddings, arousals = compute_embeddings(mel_power[embedded_frames])
    chunk_count = len(embeddings)
    inner_edges = embedded_frames[len(embedded_frames) // chunk_count * np.arange(1, chunk_count)]
    bounds = np.column_stack([[frames[0], *inner_edges], [*inner_edges, frames[-1] + 1]])
    duration = len(exclusive_frames) / chunk_count / _FRAME_RATE + _MIN_CHUNK_WEIGHT_SECONDS
    return bounds, embeddings, arousals, np.full(chunk_count, duration)
