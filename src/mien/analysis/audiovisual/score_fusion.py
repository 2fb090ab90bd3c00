"""Fusion of a segment's scores by modality. The functions are pure, so revised scores can be fused again."""

from collections.abc import Iterable, Mapping

import numpy as np

from mien.models.fusion import ModalityScores, fuse_log_linear
from mien.models.model import Model
from mien.timeline.schema import Scores
from mien.timeline.segment import Segment


def fuse_segment(segment: Segment, by_source: Mapping[str, Scores], model: Model) -> Segment:
    """Return a copy of `segment` whose scores are the log-linear fusion of `by_source`.

    Parameters
    ----------
    segment : Segment
        Its `scores`, `sources`, `by_source`, `arousal` and `valence` are replaced.
    by_source : mapping of str to mapping
        The probabilities of "voice" and of "face", by label.
    model : Model
        Gives the fusion weights and the order of the labels.

    Returns
    -------
    Segment
    """
    labels = [label for label in model.labels if any(label in scores for scores in by_source.values())]
    modality_scores: dict[str, ModalityScores] = {
        modality: (list(scores), np.array([list(scores.values())])) for modality, scores in by_source.items()
    }
    probabilities = fuse_log_linear(modality_scores, model.fusion, labels)[0]
    fused_scores = dict(zip(labels, probabilities.tolist(), strict=True))
    return segment.replace_scores(fused_scores, sources=tuple(by_source), by_source=by_source)


def replace_voice_scores(
    segments: Iterable[Segment], voice_segments: Iterable[Segment], model: Model
) -> list[Segment]:
    """Give a video's `segments` the scores of the same utterances in `voice_segments`, and fuse again."""
    scores_by_utterance = {(voice.start, voice.end, voice.speaker): voice.scores for voice in voice_segments}
    revised_segments = []
    for segment in segments:
        if "voice" not in segment.sources:
            revised_segments.append(segment)
            continue
        scores = scores_by_utterance[segment.start, segment.end, segment.speaker]
        if segment.by_source:
            revised_segments.append(fuse_segment(segment, {**segment.by_source, "voice": scores}, model))
        else:
            revised_segments.append(segment.replace_scores(scores))
    return revised_segments
