"""The analysis pipeline, which files, pipes and live streams share.

=================  ==========================================  =====================
Stage              Implementation                              Output
=================  ==========================================  =====================
segment            `SpeechSegmenter`, run by the assigner      `Utterance`
assign speakers    `SpeakerAssigner`: by channel or by turns   `Utterance`
score, split       `UtteranceScorer`                           `UtterancePrediction`
adapt              `SpeakerAdapter`; per turn, `TurnMerger`    `ScoredUtterance`
fuse (video only)  `AudiovisualFuser`                          `Segment`
=================  ==========================================  =====================

`Pipeline` runs the audio stages. Diarization is an earlier pass, which `VoiceAnalysis` runs. Fusion has a
second input, the video frames, so `fuse_video` and `CameraStream` apply it to the pipeline's output.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from mien.analysis.adaptation import SpeakerAdapter, SpeakerBaselines
from mien.analysis.scoring import ScoredUtterance, UtterancePrediction, UtteranceScorer
from mien.analysis.settings import AnalysisSettings
from mien.analysis.speaker_assignment import NO_TURNS, ChannelLayout, SpeakerTurns, build_speaker_assigner
from mien.analysis.turn_merging import TurnMerger
from mien.timeline.segment import Segment
from mien.vad.utterance import Utterance

type ScoreFunction = Callable[[Utterance], list[UtterancePrediction]]
type MapFunction = Callable[[ScoreFunction, Iterable[Utterance]], Iterator[list[UtterancePrediction]]]


@dataclass(frozen=True)
class VoiceResult:
    """The voice segments given the whole recording, and the warnings from computing them."""

    segments: list[Segment]
    warnings: tuple[str, ...] = ()


class Pipeline:
    """Converts one recording's audio into scored utterances.

    Call `process_blocks` any number of times and then `finish_recording`, exhausting each iterator before
    the next call, and then `build_result`. The results depend neither on the block sizes nor on
    `map_function`.

    Parameters
    ----------
    settings : AnalysisSettings
    layout : ChannelLayout
    baselines : SpeakerBaselines or None
        The speakers' neutral speech. None disables adaptation.
    scorer : UtteranceScorer
    turns : SpeakerTurns, optional
    map_function : callable
        An order-preserving `map` that runs the scoring stage, such as a thread pool's.
    is_causal : bool
        Whether the yielded scores are adapted to the preceding speech. If not, only `build_result` adapts.
    """

    def __init__(
        self,
        settings: AnalysisSettings,
        layout: ChannelLayout,
        baselines: SpeakerBaselines | None,
        scorer: UtteranceScorer,
        *,
        turns: SpeakerTurns = NO_TURNS,
        map_function: MapFunction = map,
        is_causal: bool = True,
    ) -> None:
        if settings.per_turn:
            turns = turns.label_given_turns()
        self._speaker_assigner = build_speaker_assigner(layout, turns, settings.model.detector)
        self._scorer, self._map_function, self._is_causal = scorer, map_function, is_causal
        self._score_utterance = partial(scorer.score_utterance, can_split=not settings.per_turn)
        self._adapter = SpeakerAdapter(settings.voice_head.labels, settings.emotions, baselines)
        self._turn_merger = TurnMerger(turns.given) if turns.given and settings.per_turn else None
        self._given_turns = turns.given
        self._duration = math.inf
        self._segments: list[Segment] = []
        self._turn_indices: list[int | None] = []

    def process_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoredUtterance]:
        """Process the next blocks of audio.

        Parameters
        ----------
        blocks : iterable of np.ndarray, shape (channel_count, sample_count)
            Float32 samples at 16 kHz. They are read lazily.

        Yields
        ------
        ScoredUtterance
            The result for each complete utterance, as soon as it is available.
        """
        return self._process_utterances(
            chain.from_iterable(map(self._speaker_assigner.process_audio, blocks))
        )

    def finish_recording(self, duration: float) -> Iterator[ScoredUtterance]:
        """Mark the end of the audio at `duration` seconds, and yield the remaining results."""
        self._duration = duration
        yield from self._process_utterances(self._speaker_assigner.flush_utterances())
        if self._turn_merger is not None:
            yield from self._turn_merger.close_turn(duration)

    def build_result(self) -> VoiceResult:
        """Return the segments of the yielded results, with scores adapted to all of each speaker's speech."""
        final_scores = self._adapter.compute_final_scores()
        segments = list(map(Segment.replace_scores, self._segments, final_scores, strict=True))
        if self._turn_merger is not None:
            segments = self._turn_merger.merge_segments(segments, self._turn_indices, self._duration)
        scored_indices = set(self._turn_indices)
        silent_count = sum(
            turn.start < self._duration and index not in scored_indices
            for index, turn in enumerate(self._given_turns)
        )
        if not silent_count:
            return VoiceResult(segments)
        return VoiceResult(segments, (f"no speech in {silent_count} of the given turns, which were omitted",))

    def get_open_utterances(self) -> list[Utterance]:
        """Return the utterances in progress."""
        return self._speaker_assigner.get_open_utterances()

    def score_open_utterance(self, utterance: Utterance) -> ScoredUtterance:
        """Compute an interim result for an utterance in progress. It does not affect the final results."""
        return replace(self._adapt_prediction(self._scorer.predict_utterance(utterance)), is_final=False)

    def _adapt_prediction(self, prediction: UtterancePrediction) -> ScoredUtterance:
        """Compute the result that is yielded for `prediction`."""
        if self._is_causal:
            scores = self._adapter.compute_causal_scores(prediction)
        else:
            scores = self._adapter.select_scores(prediction.probabilities)
        channel = self._speaker_assigner.get_channel_number(prediction.utterance)
        return ScoredUtterance(prediction.utterance, scores, channel=channel, ratings=prediction.ratings)

    def _process_utterances(self, utterances: Iterable[Utterance]) -> Iterator[ScoredUtterance]:
        """Run the stages that follow speaker assignment."""
        for prediction in chain.from_iterable(self._map_function(self._score_utterance, utterances)):
            scored = self._adapt_prediction(prediction)
            self._adapter.add_prediction(prediction)
            self._segments.append(scored.segment)
            self._turn_indices.append(prediction.utterance.turn_index)
            if self._turn_merger is None:
                yield scored
            else:
                yield from self._turn_merger.add_utterance(scored, self._duration)
