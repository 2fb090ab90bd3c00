"""Face tracking in a video file, and its fusion with the file's scored utterances."""

import math
from array import array
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from mien.analysis.audiovisual.fusion import CONTEXT_SECONDS, MAX_UTTERANCE_LATENCY_SECONDS, AudiovisualFuser
from mien.analysis.recording_info import RecordingInfo
from mien.analysis.result_iterator import ResultIterator
from mien.analysis.scoring import ScoredUtterance
from mien.analysis.settings import AnalysisSettings
from mien.face.track import LAYOUTS, TRACKING_FPS, check_layout
from mien.face.tracker import FaceTracker
from mien.media.source import get_source_name
from mien.media.video import VideoSource, open_video
from mien.media.video_frame import Frame
from mien.runtime.parallel import ContextThreadPoolExecutor, ProgressCallback
from mien.timeline.segment import Segment
from mien.timeline.turn import Turn

type FrameLandmarks = tuple[float, dict[str, np.ndarray]]
"""A frame's timestamp in seconds, and the landmarks of each face in it."""
type AdvanceVideo = Callable[[float], Iterator[float]]
"""Passes frames to the fuser up to the given time, and yields the time reached after each batch."""

_FRAMES_PER_BATCH = 15
_PREFETCHED_BATCH_COUNT = 30


def compute_face_box(landmarks: np.ndarray, frame: Frame) -> tuple[float, ...]:
    """Compute the (left, top, right, bottom) of `landmarks`, as fractions of the size of `frame`."""
    coordinates = landmarks[:, :2] / frame.size
    return (*coordinates.min(axis=0).tolist(), *coordinates.max(axis=0).tolist())


def fuse_video(
    source: Any,
    utterances: Iterator[ScoredUtterance],
    settings: AnalysisSettings,
    turns: Sequence[Turn] | None,
    jobs: int,
    progress: ProgressCallback | None,
) -> Generator[Segment, None, RecordingInfo]:
    """Track the faces in a video, and fuse them with its speech.

    Parameters
    ----------
    source : path or binary file object
    utterances : iterator of ScoredUtterance
        The pipeline's results for the same file. They are read lazily.
    settings : AnalysisSettings
    turns : sequence of Turn, or None
        Speaker turns, sorted by start. If given, face-only segments have the turns' times too.
    jobs : int
        Number of threads. With more than one, tracking runs concurrently with the audio pipeline.
    progress : callable or None
        Called with the seconds of video processed and the expected duration.

    Yields
    ------
    Segment
        One for each utterance, fused if its speaker is visible, and the face-only segments. Each depends
        only on the utterances up to it.

    Returns
    -------
    RecordingInfo
        The video's duration, warnings and face boxes, and its segments given the whole recording.
    """
    check_layout(settings.model.heads["face"].layout, LAYOUTS[468], get_source_name(source))
    fuser = AudiovisualFuser(settings.model, settings.emotions, is_revisable=True)
    if fuser.ignores_faces:
        for scored in utterances:
            yield scored.segment
        warning = "face analysis was skipped: the face head has only one of the requested emotions"
        return RecordingInfo(warnings=(warning,), face_boxes={})

    streamed_segments = []
    with open_video(source, max_seconds=settings.max_seconds, jobs=jobs) as video:
        frames = ResultIterator(_track_faces(video))
        with closing(_Prefetcher(frames, is_threaded=jobs > 1)) as prefetcher:

            def advance_video(time: float) -> Iterator[float]:
                while fuser.last_frame_time < time and (batch := prefetcher.read_batch()):
                    for frame_time, landmarks_by_face in batch:
                        fuser.process_frame(frame_time, landmarks_by_face)
                    yield fuser.last_frame_time
                    if progress:
                        progress(fuser.last_frame_time, video.expected_seconds)

            if turns:
                segments = _fuse_by_turn(fuser, advance_video, utterances, turns)
            else:
                segments = _fuse_by_utterance(fuser, advance_video, utterances)
            for segment in segments:
                streamed_segments.append(segment)
                yield segment
        info = frames.get_result()
    if not turns:
        for segment in fuser.finalize_segments(math.inf):
            streamed_segments.append(replace(segment, end=min(segment.end, info.duration)))
            yield streamed_segments[-1]
    return replace(info, revised_segments=tuple(fuser.revise_segments(streamed_segments)))


def _fuse_by_utterance(
    fuser: AudiovisualFuser, advance_video: AdvanceVideo, utterances: Iterable[ScoredUtterance]
) -> Iterator[Segment]:
    """Yield each utterance's segment, and the face-only segments as they become final."""
    for scored in utterances:
        utterance = scored.utterance
        for time in advance_video(utterance.end + CONTEXT_SECONDS):
            # An utterance on another channel can arrive later although it started earlier.
            yield from fuser.finalize_segments(min(time, utterance.start - MAX_UTTERANCE_LATENCY_SECONDS))
        yield fuser.fuse_utterance(scored)
    for time in advance_video(math.inf):
        yield from fuser.finalize_segments(time)


def _fuse_by_turn(
    fuser: AudiovisualFuser,
    advance_video: AdvanceVideo,
    utterances: Iterator[ScoredUtterance],
    turns: Sequence[Turn],
) -> Iterator[Segment]:
    """Yield for each turn its voice segment, if it has speech, and a segment for every other face."""
    pending = next(utterances, None)
    for turn_index, turn in enumerate(turns):
        for _ in advance_video(turn.end + CONTEXT_SECONDS):
            fuser.discard_before(turn.start)
        speaking_face = None
        if pending and pending.utterance.turn_index == turn_index:
            segment = fuser.fuse_utterance(pending)
            yield segment
            speaking_face = segment.face
            pending = next(utterances, None)
        yield from fuser.build_turn_segments(turn.start, turn.end, speaking_face=speaking_face)
    for time in advance_video(math.inf):
        fuser.discard_before(time)


def _track_faces(video: VideoSource) -> Generator[FrameLandmarks, None, RecordingInfo]:
    """Yield the landmarks of each frame, and return the video's duration, warnings and face boxes."""
    tracker = FaceTracker()
    face_boxes: dict[str, array] = {}
    for frame in video.iter_frames(TRACKING_FPS):
        landmarks_by_face = tracker.process_frame(frame)
        for face_id, landmarks in landmarks_by_face.items():
            box = compute_face_box(landmarks, frame)
            face_boxes.setdefault(face_id, array("f")).extend((frame.time, *box))
        yield frame.time, landmarks_by_face
    return RecordingInfo(video.decoded_seconds, tuple(video.warnings), face_boxes=face_boxes)


class _Prefetcher:
    """Reads frames in batches; if `is_threaded`, ahead of the caller in a background thread."""

    def __init__(self, frames: Iterator[FrameLandmarks], *, is_threaded: bool) -> None:
        self._frames = frames
        self._executor = ContextThreadPoolExecutor(1)  # its thread starts on the first submission
        batch_count = _PREFETCHED_BATCH_COUNT if is_threaded else 0
        self._futures = deque(self._executor.submit(self._load_batch) for _ in range(batch_count))

    def read_batch(self) -> list[FrameLandmarks]:
        """Return the next batch, which is empty at the end of the video."""
        if not self._futures:
            return self._load_batch()
        self._futures.append(self._executor.submit(self._load_batch))
        return self._futures.popleft().result()

    def close(self) -> None:
        """Cancel the queued batches and wait for the running one, so that the file can be closed."""
        self._executor.shutdown(cancel_futures=True)

    def _load_batch(self) -> list[FrameLandmarks]:
        """Decode and track the next batch in the calling thread."""
        return list(islice(self._frames, _FRAMES_PER_BATCH))
