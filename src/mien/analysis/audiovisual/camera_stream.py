"""Face tracking in live camera frames, and its fusion with a live stream's scored utterances."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mien.analysis.audiovisual.fusion import MAX_UTTERANCE_LATENCY_SECONDS, AudiovisualFuser
from mien.analysis.audiovisual.score_fusion import fuse_segment
from mien.analysis.audiovisual.video_file import compute_face_box
from mien.analysis.scoring import ScoredUtterance
from mien.errors import InputError, UsageError
from mien.face.track import LAYOUTS, check_layout
from mien.face.tracker import FaceTracker
from mien.media.video_frame import Frame
from mien.models.model import Model
from mien.timeline.segment import Segment, sort_segments
from mien.timeline.timeline import Timeline

_SOURCE_NAME = "<camera>"
_INTERIM_INTERVAL_SECONDS = 0.5


class CameraStream:
    """Runs the fusion stage on live input. Times are in seconds from the start of the audio stream.

    An utterance's segment is returned immediately. A face-only segment becomes final once no utterance
    can overlap it any more; until then, interim segments are returned twice per second.

    Parameters
    ----------
    model : Model
        Must have a face head.
    emotions : tuple of str, optional
        Labels to which the probabilities are restricted.

    Attributes
    ----------
    face_boxes : dict of str to tuple of float
        The (left, top, right, bottom) of each face in the last frame, as fractions of the frame size.
    """

    def __init__(self, model: Model, emotions: tuple[str, ...] | None = None) -> None:
        if "face" not in model.heads:
            raise UsageError(f"{model.name} has no face head, which camera frames require")
        check_layout(model.heads["face"].layout, LAYOUTS[468], _SOURCE_NAME)
        self._model = model
        self._tracker = FaceTracker()
        self._fuser = AudiovisualFuser(model, emotions)
        self._last_interim_time = -math.inf
        self.face_boxes: dict[str, tuple[float, ...]] = {}

    def process_frame(self, image: np.ndarray, time: float) -> list[Segment]:
        """Track the faces in the next frame.

        Parameters
        ----------
        image : np.ndarray of uint8, shape (height, width, 3)
            RGB pixels.
        time : float
            Timestamp in seconds. A frame that is not later than the previous one is ignored.

        Returns
        -------
        list of Segment
            Final face-only segments, followed by interim ones.
        """
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or min(image.shape[:2]) < 2:
            raise InputError(
                _SOURCE_NAME,
                "image must be uint8 of shape (height, width, 3) and at least 2 x 2 pixels, "
                f"got {image.dtype} of shape {image.shape}",
            )
        if not self._fuser.last_frame_time < time < math.inf:
            return []
        frame = Frame.from_rgb(image, time)
        landmarks_by_face = self._tracker.process_frame(frame)
        self.face_boxes = {
            face_id: compute_face_box(landmarks, frame) for face_id, landmarks in landmarks_by_face.items()
        }
        self._fuser.process_frame(time, landmarks_by_face)
        if time - self._last_interim_time < _INTERIM_INTERVAL_SECONDS:
            return []
        self._last_interim_time = time
        final_segments = self._fuser.finalize_segments(time - MAX_UTTERANCE_LATENCY_SECONDS)
        return final_segments + self._fuser.get_interim_segments()

    def fuse_utterance(self, scored: ScoredUtterance) -> list[Segment]:
        """Return the segment of a final or interim utterance, fused if a visible face speaks it."""
        return [self._fuser.fuse_utterance(scored)]

    def close(self) -> list[Segment]:
        """End the stream, and return the remaining face-only segments."""
        return self._fuser.finalize_segments(math.inf)

    def fuse_timeline(self, timeline: Timeline, streamed_segments: Iterable[Segment]) -> Timeline:
        """Add the faces of the streamed segments to the final timeline of the audio.

        Parameters
        ----------
        timeline : Timeline
            The result of `Stream.build_timeline`.
        streamed_segments : iterable of Segment
            The final segments that this object returned.

        Returns
        -------
        Timeline
            With the face-only segments. Where diarization divided a fused utterance, the part at its
            midpoint keeps the face.
        """
        face_segments = [segment for segment in streamed_segments if "face" in segment.sources]
        segments = [segment for segment in face_segments if not segment.by_source]
        fused_segments = sorted(
            (segment for segment in face_segments if segment.by_source), key=_get_midpoint
        )
        for segment in timeline.segments:
            first_index = bisect_left(fused_segments, segment.start, key=_get_midpoint)
            end_index = bisect_left(fused_segments, segment.end, key=_get_midpoint)
            matches = [
                fused for fused in fused_segments[first_index:end_index] if fused.channel == segment.channel
            ]
            if matches:
                by_source = {"voice": segment.scores, "face": matches[0].by_source["face"]}
                segments.append(fuse_segment(replace(segment, face=matches[0].face), by_source, self._model))
            else:
                segments.append(segment)
        return replace(timeline, segments=sort_segments(segments))


def _get_midpoint(segment: Segment) -> float:
    """Return the time at the center of `segment`, in seconds."""
    return (segment.start + segment.end) / 2
