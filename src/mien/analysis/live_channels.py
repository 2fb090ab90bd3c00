"""Channel handling for live audio, which must decide on separate speakers from the past alone."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import partial

import numpy as np

from mien.analysis.adaptation import SpeakerBaselines
from mien.analysis.pipeline import Pipeline, ScoreFunction
from mien.analysis.scoring import ScoredUtterance, UtterancePrediction, UtteranceScorer
from mien.analysis.settings import AnalysisSettings
from mien.analysis.speaker_assignment import ChannelLayout
from mien.media.channel_analysis import MIN_DOMINANCE_DB, ChannelAnalyzer
from mien.media.channels import apply_downmix
from mien.vad.config import HOP_LENGTH
from mien.vad.utterance import Utterance

_MIN_SUSTAINED_DOMINANCE_DB = 3  # hysteresis, so that a source near the threshold keeps its label


class _Mode(Enum):
    TENTATIVE = auto()  # so far, each utterance was dominant on one channel
    MIXED = auto()
    SEPARATE = auto()


class AdaptivePipeline:
    """Segments both the downmix and each channel, and scores the utterances of whichever fits the audio.

    The methods are those of `Pipeline`, except `build_result`. The results do not depend on the block sizes.

    Parameters
    ----------
    settings : AnalysisSettings
        With `channels="mix"`, only the downmix is segmented.
    channel_count : int
        At least 2.
    baselines : SpeakerBaselines or None
    scorer : UtteranceScorer
    """

    def __init__(
        self,
        settings: AnalysisSettings,
        channel_count: int,
        baselines: SpeakerBaselines | None,
        scorer: UtteranceScorer,
    ) -> None:
        self._analyzer = ChannelAnalyzer(channel_count)
        self._can_split = settings.channels != "mix"
        self._mode = _Mode.TENTATIVE if self._can_split else _Mode.MIXED
        self._mode_start_time = self._decision_time = 0.0
        self._pending_samples = np.zeros((channel_count, 0), np.float32)
        self._mixed_pipeline, self._split_pipeline = (
            Pipeline(
                settings,
                ChannelLayout.from_channel_count(channel_count if is_split else 1, is_split=is_split),
                baselines,
                scorer,
                map_function=partial(self._score_selected, is_split=is_split),
            )
            for is_split in (False, True)
        )

    def process_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[ScoredUtterance]:
        """Process 16 kHz blocks of shape (channel_count, samples), and yield the final results."""
        for block in blocks:
            self._pending_samples = np.concatenate([self._pending_samples, block], axis=1)
            # The VAD advances by whole hops anyway, so this adds no latency.
            while self._pending_samples.shape[1] >= HOP_LENGTH:
                hop, self._pending_samples = np.split(self._pending_samples, [HOP_LENGTH], axis=1)
                yield from self._process_hop(hop)

    def finish_recording(self, duration: float) -> Iterator[ScoredUtterance]:
        """Mark the end of the audio at `duration` seconds, and yield the remaining results."""
        yield from self._process_hop(self._pending_samples)
        yield from self._split_pipeline.finish_recording(duration)
        if self._mode is not _Mode.SEPARATE:
            yield from self._mixed_pipeline.finish_recording(duration)

    def get_open_utterances(self) -> list[Utterance]:
        """Return the utterances in progress that would be selected if they ended now."""
        if self._mode is _Mode.SEPARATE:
            return self._split_pipeline.get_open_utterances()
        mixed_utterances = self._mixed_pipeline.get_open_utterances()
        if self._mode is _Mode.MIXED or not mixed_utterances:
            return mixed_utterances
        channel = self._find_dominant_channel(mixed_utterances[0])
        if channel is None:
            return mixed_utterances
        split_utterances = self._split_pipeline.get_open_utterances()
        return [utterance for utterance in split_utterances if utterance.channel == channel]

    def score_open_utterance(self, utterance: Utterance) -> ScoredUtterance:
        """Compute an interim result for an utterance from `get_open_utterances`."""
        pipeline = self._mixed_pipeline if utterance.speaker is None else self._split_pipeline
        return pipeline.score_open_utterance(utterance)

    def _process_hop(self, hop: np.ndarray) -> Iterator[ScoredUtterance]:
        """Pass `hop` to the pipelines that can still be selected."""
        if self._mode is not _Mode.SEPARATE:
            self._analyzer.add_block(hop)
        if self._can_split:
            yield from self._split_pipeline.process_blocks([hop])
        if self._mode is not _Mode.SEPARATE:
            weights = self._analyzer.compute_downmix_weights()
            # The first channel's sign is fixed, so that a change of the loudest channel inverts nothing.
            downmix = apply_downmix(hop, weights * np.sign(weights[0]))
            yield from self._mixed_pipeline.process_blocks([downmix[None]])

    def _score_selected(
        self, score_function: ScoreFunction, utterances: Iterable[Utterance], *, is_split: bool
    ) -> Iterator[list[UtterancePrediction]]:
        """Score those `utterances` of one pipeline that the current mode selects."""
        for utterance in utterances:
            if self._select_utterance(utterance, is_split=is_split):
                yield score_function(utterance)

    def _select_utterance(self, utterance: Utterance, *, is_split: bool) -> bool:
        """Update the mode with a completed `utterance`, and return whether to report it."""
        midpoint = (utterance.start + utterance.end) / 2
        if self._mode is _Mode.TENTATIVE:
            if self._analyzer.has_separate_speakers():
                self._mode = _Mode.SEPARATE
            elif midpoint > self._decision_time:  # both pipelines get one decision on the same speech
                if self._find_dominant_channel(utterance) is None:
                    self._mode, self._mode_start_time = _Mode.MIXED, self._decision_time
                self._decision_time = utterance.end
        if midpoint <= self._mode_start_time or is_split == (self._mode is _Mode.MIXED):
            return False
        if self._mode is _Mode.TENTATIVE:
            channel = self._analyzer.find_dominant_channel(utterance.start, utterance.end, 0)
            return channel == utterance.channel
        if self._mode is _Mode.MIXED and self._can_split and self._analyzer.has_separate_speakers():
            self._mode, self._mode_start_time = _Mode.SEPARATE, utterance.end
        return True

    def _find_dominant_channel(self, utterance: Utterance) -> int | None:
        """Return the channel that dominates the part of `utterance` after the last decision, or None."""
        min_dominance_db = _MIN_SUSTAINED_DOMINANCE_DB if self._decision_time else MIN_DOMINANCE_DB
        start = max(utterance.start, self._decision_time)
        return self._analyzer.find_dominant_channel(start, utterance.end, min_dominance_db)
