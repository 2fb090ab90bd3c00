"""The first two stages of the pipeline: segmentation into utterances, and speaker assignment.

One object runs both, because a change of speaker is also an utterance boundary.
"""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from operator import itemgetter
from typing import Protocol, Self

import numpy as np

from mien.analysis.speaker_changes import SpeakerSplitter
from mien.media.audio import SAMPLE_RATE
from mien.media.channels import apply_downmix
from mien.timeline.turn import Turn
from mien.vad.segmenter import SpeechSegmenter
from mien.vad.turn_channels import MAX_EVIDENCE_SAMPLES, ActiveChannelSelector
from mien.vad.utterance import Utterance


@dataclass(frozen=True, eq=False)
class ChannelLayout:
    """How the channels of a recording relate to its speakers.

    Attributes
    ----------
    downmix_weights : np.ndarray, shape (channel_count,)
        Weight of each channel in the mono downmix.
    is_split : bool
        Whether each of several channels carries its own speaker.
    """

    downmix_weights: np.ndarray
    is_split: bool

    @classmethod
    def from_channel_count(cls, channel_count: int, *, is_split: bool) -> Self:
        """Build a layout with equal downmix weights. A single channel is never split."""
        return cls(np.full(channel_count, 1 / channel_count, np.float32), is_split and channel_count > 1)

    @property
    def channel_count(self) -> int:
        """Number of channels in the recording."""
        return len(self.downmix_weights)

    def downmix_block(self, block: np.ndarray) -> np.ndarray:
        """Mix a block of shape (channel_count, sample_count) to shape (1, sample_count)."""
        return apply_downmix(block, self.downmix_weights)[None]


@dataclass(frozen=True, eq=False)
class SpeakerTurns:
    """What is known about who speaks when in one recording. Both sequences are sorted by start.

    Attributes
    ----------
    given : sequence of Turn
        The user's turns. Speech outside them is ignored.
    diarized : sequence of Turn
        The turns from diarization, if it found several speakers. They divide and label the speech.
    """

    given: Sequence[Turn] = ()
    diarized: Sequence[Turn] = ()

    @property
    def are_speakers_given(self) -> bool:
        """Whether the given turns name a speaker or a channel."""
        return any(turn.speaker or turn.channel for turn in self.given)

    def label_given_turns(self) -> SpeakerTurns:
        """Return the given turns alone, each with its main diarized speaker, so that none is divided."""
        if not self.diarized:
            return self
        splitter = SpeakerSplitter(self.diarized)
        return SpeakerTurns(
            [replace(turn, speaker=splitter.find_main_speaker(turn.start, turn.end)) for turn in self.given]
        )


NO_TURNS = SpeakerTurns()


class SpeakerAssigner(Protocol):
    """Converts consecutive blocks of audio into utterances with speaker labels."""

    def process_audio(self, block: np.ndarray) -> list[Utterance]:
        """Take a 16 kHz block of shape (channel_count, sample_count), and return the completed utterances."""
        ...

    def flush_utterances(self) -> list[Utterance]:
        """Mark the end of the audio, and return the remaining utterances."""
        ...

    def get_open_utterances(self) -> list[Utterance]:
        """Return the utterances in progress that can be given an interim result."""
        ...

    def get_channel_number(self, utterance: Utterance) -> int | None:
        """Return the one-based channel of a returned utterance, or None for mono or a downmix."""
        ...


def build_speaker_assigner(layout: ChannelLayout, turns: SpeakerTurns, detector: str) -> SpeakerAssigner:
    """Build the assigner for one recording.

    Parameters
    ----------
    layout : ChannelLayout
    turns : SpeakerTurns
        Without turns, speakers are assigned by channel.
    detector : {"silero", "voicing"}
        The frame-level speech detector.
    """
    splitter = SpeakerSplitter(turns.diarized) if turns.diarized else None
    if turns.given:
        return TurnSpeakerAssigner(layout, turns.given, detector, splitter)
    return ChannelSpeakerAssigner(layout, detector, splitter)


class ChannelSpeakerAssigner:
    """A `SpeakerAssigner` that labels split channels "1", "2" and so on, and a downmix by `splitter`."""

    def __init__(self, layout: ChannelLayout, detector: str, splitter: SpeakerSplitter | None) -> None:
        self._layout, self._splitter = layout, splitter
        self._segmenter = SpeechSegmenter(layout.channel_count if layout.is_split else 1, detector)

    def process_audio(self, block: np.ndarray) -> list[Utterance]:
        """Return the utterances that end in `block`."""
        if not self._layout.is_split:
            block = self._layout.downmix_block(block)
        return self._assign_speakers(self._segmenter.process_audio(block))

    def flush_utterances(self) -> list[Utterance]:
        """Mark the end of the audio, and return the remaining utterances."""
        return self._assign_speakers(self._segmenter.flush_utterances())

    def get_open_utterances(self) -> list[Utterance]:
        """Return the utterance in progress on each channel."""
        return self._assign_speakers(self._segmenter.get_open_utterances())

    def get_channel_number(self, utterance: Utterance) -> int | None:
        """Return the one-based channel of `utterance`, or None unless the channels are split."""
        return utterance.channel + 1 if self._layout.is_split else None

    def _assign_speakers(self, utterances: list[Utterance]) -> list[Utterance]:
        """Label each utterance with its one-based channel number if the channels are split, else by turns."""
        if not self._layout.is_split:
            return _split_by_speaker(utterances, self._splitter)
        return [replace(utterance, speaker=str(utterance.channel + 1)) for utterance in utterances]


@dataclass(eq=False)
class _OpenTurn:
    """A turn that has started, with the audio that is not yet segmented and its own VAD state."""

    turn_index: int
    turn: Turn
    start_sample: int
    end_sample: int
    blocks: list[np.ndarray] = field(default_factory=list)
    segmenter: SpeechSegmenter | None = None
    utterances: list[Utterance] = field(default_factory=list)
    word_offset: int = 0


class TurnSpeakerAssigner:
    """A `SpeakerAssigner` that runs the VAD within each of the given turns.

    A turn is segmented on the channel that it names, else on the active channel if the layout is split,
    else on the downmix. Turns may overlap. Utterances are returned in the order of their turns, with
    `turn_index` and `text` set.
    """

    def __init__(
        self, layout: ChannelLayout, turns: Sequence[Turn], detector: str, splitter: SpeakerSplitter | None
    ) -> None:
        self._layout, self._detector, self._splitter = layout, detector, splitter
        self._future_turns = deque(enumerate(turns))
        self._open_turns: deque[_OpenTurn] = deque()
        self._channel_selector = ActiveChannelSelector(turns)
        self._channels_by_turn: dict[int | None, int] = {}
        self._sample_count = 0

    def process_audio(self, block: np.ndarray) -> list[Utterance]:
        """Return the completed utterances of every turn whose predecessors have ended."""
        block_start = self._sample_count
        self._sample_count += block.shape[1]
        self._open_started_turns()
        for open_turn in self._open_turns:
            if open_turn.end_sample > block_start:
                start_index = max(0, open_turn.start_sample - block_start)
                open_turn.blocks.append(block[:, start_index : open_turn.end_sample - block_start].copy())
        return self._collect_utterances(self._sample_count)

    def flush_utterances(self) -> list[Utterance]:
        """Mark the end of the audio, and return the utterances of the turns that are still open."""
        return self._collect_utterances(math.inf)

    def get_open_utterances(self) -> list[Utterance]:
        """Return an empty list, because a turn gets no interim result."""
        return []

    def get_channel_number(self, utterance: Utterance) -> int | None:
        """Return the one-based channel of the utterance's turn, or None for mono or a downmix."""
        return utterance.channel + 1 if utterance.turn_index in self._channels_by_turn else None

    def _open_started_turns(self) -> None:
        """Open the turns that start in the audio received so far."""
        while self._future_turns:
            turn_index, turn = self._future_turns[0]
            start_sample, end_sample = round(turn.start * SAMPLE_RATE), round(turn.end * SAMPLE_RATE)
            if start_sample >= self._sample_count:
                return
            self._future_turns.popleft()
            if end_sample > start_sample:
                self._open_turns.append(_OpenTurn(turn_index, turn, start_sample, end_sample))

    def _collect_utterances(self, sample_count: float) -> list[Utterance]:
        """Segment the turns up to the first that ends after `sample_count` samples."""
        utterances = []
        while self._open_turns:
            open_turn = self._open_turns[0]
            has_ended = open_turn.end_sample <= sample_count
            self._segment_turn(open_turn, has_ended=has_ended)
            utterances += _release_utterances(open_turn, has_ended=has_ended)
            if not has_ended:
                break
            self._open_turns.popleft()
        return utterances

    def _segment_turn(self, open_turn: _OpenTurn, *, has_ended: bool) -> None:
        """Run the VAD over the turn's buffered audio, once its channel is known."""
        turn_index, channel_count = open_turn.turn_index, self._layout.channel_count
        if open_turn.segmenter is None:
            channel_number = open_turn.turn.channel
            if channel_number and channel_count > 1 and channel_number <= channel_count:
                self._channels_by_turn[turn_index] = channel_number - 1
            elif self._layout.is_split:
                if not has_ended and self._sample_count - open_turn.start_sample < MAX_EVIDENCE_SAMPLES:
                    return
                samples = np.concatenate(open_turn.blocks, axis=1)[:, :MAX_EVIDENCE_SAMPLES]
                self._channels_by_turn[turn_index] = self._channel_selector.select_channel(
                    turn_index, samples
                )
            open_turn.segmenter = SpeechSegmenter(1, self._detector)
        channel = self._channels_by_turn.get(turn_index)
        utterances = []
        for block in open_turn.blocks:
            mono_block = (
                self._layout.downmix_block(block) if channel is None else block[channel : channel + 1]
            )
            utterances += open_turn.segmenter.process_audio(mono_block)
        open_turn.blocks.clear()
        if has_ended:
            utterances += open_turn.segmenter.flush_utterances()
        for utterance in utterances:
            shifted = utterance.shift_by(open_turn.start_sample)
            labelled = replace(
                shifted, channel=channel or 0, speaker=open_turn.turn.speaker, turn_index=turn_index
            )
            open_turn.utterances += _split_by_speaker([labelled], self._splitter)


def _split_by_speaker(utterances: list[Utterance], splitter: SpeakerSplitter | None) -> list[Utterance]:
    """Divide and label `utterances` by the diarized turns, if there are any."""
    if splitter is None:
        return utterances
    return [part for utterance in utterances for part in splitter.split_utterance(utterance)]


def _release_utterances(open_turn: _OpenTurn, *, has_ended: bool) -> list[Utterance]:
    """Remove the turn's utterances, and return each with its nearest words, or else the turn's whole text."""
    turn, pending = open_turn.turn, open_turn.utterances
    if not turn.words:
        open_turn.utterances = []
        return [replace(utterance, text=turn.text) for utterance in pending]
    # The words of a pause are divided at its midpoint, so an utterance waits for its successor.
    boundaries = [(first.end + second.start) / 2 for first, second in pairwise(pending)]
    if has_ended and pending:
        boundaries.append(math.inf)
    separator = " " if " " in (turn.text or " ") else ""  # Chinese and Japanese are aligned by character
    released = []
    for utterance, boundary in zip(pending, boundaries, strict=False):
        first_index = open_turn.word_offset
        open_turn.word_offset = bisect_left(turn.words, boundary, first_index, key=itemgetter(0))
        words = [word for _, word in turn.words[first_index : open_turn.word_offset]]
        released.append(replace(utterance, text=separator.join(words) or None))
    del pending[: len(released)]
    return released
