"""The association of speakers with faces over a whole video, which revises the streamed segments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mien.analysis.audiovisual.face_history import MIN_SECONDS_BESIDE_SPEECH, MIN_SEGMENT_SECONDS
from mien.analysis.audiovisual.score_fusion import fuse_segment
from mien.face.active_speaker import ActiveSpeakerDetector
from mien.face.lip_sync import LipSync
from mien.models.model import Model
from mien.timeline.schema import Scores
from mien.timeline.segment import Segment


@dataclass(frozen=True, eq=False)
class UtteranceEvidence:
    """What fusing an utterance with any face requires, without its samples or landmarks.

    Attributes
    ----------
    voice_segment : Segment
        The voice-only result.
    lip_sync : mapping of str to np.ndarray
        The result of `compute_lip_sync`.
    face_scores : mapping of str to mapping
        The probabilities of each face whose lips move.
    streamed_face : str or None
        The speaking face, given only the utterances up to this one.
    """

    voice_segment: Segment
    lip_sync: LipSync
    face_scores: Mapping[str, Scores]
    streamed_face: str | None

    def build_segment(self, face_id: str | None, model: Model) -> Segment:
        """Build the segment fused with the face `face_id`, or for None, return the voice-only segment."""
        if face_id is None:
            return self.voice_segment
        by_source = {"voice": self.voice_segment.scores, "face": self.face_scores[face_id]}
        return fuse_segment(replace(self.voice_segment, face=face_id), by_source, model)


def build_face_segment(
    face_id: str, face_scores: Scores, start: float, end: float, labels: Sequence[str]
) -> Segment:
    """Build a face-only segment over `labels`, of which those missing from `face_scores` get 0."""
    scores = {label: face_scores.get(label, 0.0) for label in labels}
    return Segment(scores, start=start, end=end, sources=("face",), face=face_id)


def associate_faces(
    utterances: Sequence[UtteranceEvidence],
    face_segments: Iterable[Segment],
    model: Model,
    labels: Sequence[str],
) -> list[Segment]:
    """Select the speaking face of each utterance again, given all utterances of its speaker.

    Parameters
    ----------
    utterances : sequence of UtteranceEvidence
        Every utterance of the recording.
    face_segments : iterable of Segment
        The streamed face-only segments.
    model : Model
    labels : sequence of str
        The labels of the analysis.

    Returns
    -------
    list of Segment
        All segments, unsorted. Face-only segments exclude the utterances that their face gained, and
        include those that it lost.
    """
    detector = ActiveSpeakerDetector()
    for utterance in utterances:
        detector.add_utterance(utterance.lip_sync, utterance.voice_segment.speaker)
    segments, face_segments = [], list(face_segments)
    gained_by_face: dict[str | None, list[Segment]] = defaultdict(list)
    for utterance in utterances:
        speech, streamed_face = utterance.voice_segment, utterance.streamed_face
        face_id = detector.find_speaking_face(utterance.lip_sync, speech.speaker, is_added=True)
        segments.append(utterance.build_segment(face_id, model))
        if face_id == streamed_face:
            continue
        gained_by_face[face_id].append(speech)
        if streamed_face is not None and speech.duration >= MIN_SEGMENT_SECONDS:
            scores = utterance.face_scores[streamed_face]
            face_segments.append(build_face_segment(streamed_face, scores, speech.start, speech.end, labels))
    for segment in face_segments:
        segments += _subtract_speech(segment, gained_by_face[segment.face])
    return segments


def _subtract_speech(segment: Segment, speech_segments: Iterable[Segment]) -> Iterator[Segment]:
    """Yield the parts of the face-only `segment` outside `speech_segments`, without short remainders."""
    speech_ranges = sorted(
        (speech.start, speech.end)
        for speech in speech_segments
        if speech.start < segment.end and segment.start < speech.end
    )
    if not speech_ranges:
        yield segment
        return
    start = segment.start
    for onset, offset in [*speech_ranges, (segment.end, segment.end)]:
        if onset - start >= MIN_SECONDS_BESIDE_SPEECH:
            yield replace(segment, start=start, end=onset)
        start = max(start, offset)
