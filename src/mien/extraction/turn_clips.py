"""Division of a recording into one clip per speaker turn."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mien.feature_sets.clip import Clip
from mien.media.audio import SAMPLE_RATE, open_audio
from mien.media.channel_analysis import FILE_MAX_SHARED_SECONDS, ChannelAnalyzer
from mien.media.channels import downmix_to_mono
from mien.media.source import Source, get_source_name
from mien.storage.files import StrPath
from mien.storage.large_arrays import is_constant, iter_blocks, map_blocks
from mien.timeline.turn import Turn
from mien.vad.turn_channels import MAX_EVIDENCE_SAMPLES, ActiveChannelSelector
from mien.voice.phone_labels import crop_phones, read_phones

_CHANNEL_ANALYSIS_BLOCK_SAMPLES = 8 * SAMPLE_RATE


class TurnClipLoader:
    """Decodes a recording once, and cuts it at the boundaries of its turns.

    Parameters
    ----------
    source : path-like, file object or np.ndarray
        The recording.
    turns : sequence of Turn
        Sorted by start time.
    sample_rate, phones, landmarks, modalities, max_seconds
        As for `load_clip`.
    """

    def __init__(
        self,
        source: Source,
        turns: Sequence[Turn],
        *,
        sample_rate: int | None,
        phones: StrPath | None,
        landmarks: StrPath | None,
        modalities: Collection[str],
        max_seconds: float,
    ) -> None:
        self._source, self._name = source, get_source_name(source)
        self._landmarks, self._modalities = landmarks, modalities
        self._turns = turns
        self._recording_warnings: list[str] = []
        self._turn_warning_counts: Counter[str] = Counter()
        if "voice" not in modalities:
            return
        from mien.formats.turn_source import check_turn_times  # the turn readers would slow down start-up

        with open_audio(source, sample_rate, max_seconds=max_seconds) as audio:
            self._channels = audio.read_channels()
        duration = self._channels.shape[1] / SAMPLE_RATE
        self._recording_warnings += [*audio.warnings, *check_turn_times(turns, self._name, duration)]
        self._turns = [replace(turn, end=min(turn.end, duration)) for turn in turns if turn.start < duration]
        self._phones = None if phones is None else read_phones(phones)
        has_separate_speakers = _has_separate_speakers(self._channels)
        self._channel_selector = ActiveChannelSelector(self._turns) if has_separate_speakers else None
        self._downmix = None if has_separate_speakers else downmix_to_mono(self._channels)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The defects of the recording and of its turns. Complete once `iter_clips` is exhausted."""
        turn_warnings = [
            f"{count} of {len(self._turns)} turns {text}" for text, count in self._turn_warning_counts.items()
        ]
        return (*dict.fromkeys(self._recording_warnings), *turn_warnings)

    def iter_clips(self) -> Iterator[tuple[Turn, Clip]]:
        """Yield each turn, clipped to the recording, with its clip. A turn without a face is omitted."""
        for turn_index, turn in enumerate(self._turns):
            clip = self._cut_audio(turn_index) if "voice" in self._modalities else Clip(self._name)
            if "face" in self._modalities:
                from mien.face.track_loader import NoFaceError, load_track

                try:
                    face = load_track(
                        self._source,
                        start=turn.start,
                        end=turn.end,
                        landmarks=self._landmarks,
                        samples=clip.samples,
                    )
                except NoFaceError:
                    self._turn_warning_counts["show no face, and were omitted"] += 1
                    continue
                self._recording_warnings += face.warnings
                clip = replace(clip, face=face)
            yield turn, clip

    def _cut_audio(self, turn_index: int) -> Clip:
        """Build the clip of a turn's samples and phones. It has at least one sample."""
        turn = self._turns[turn_index]
        start_index = min(round(turn.start * SAMPLE_RATE), self._channels.shape[1] - 1)
        sample_range = slice(start_index, max(start_index + 1, round(turn.end * SAMPLE_RATE)))
        samples = map_blocks(np.copy, self._select_signal(turn_index, sample_range)[sample_range])
        if is_constant(samples):
            self._turn_warning_counts["are silent"] += 1
        phones = None
        if self._phones is not None:
            phones = crop_phones(self._phones, turn.start, turn.end) or None
            if phones is None:
                self._turn_warning_counts["have no phone labels, so their durations are estimated"] += 1
        return Clip(self._name, samples, phones=phones)

    def _select_signal(self, turn_index: int, sample_range: slice) -> np.ndarray:
        """Return the turn's own channel, else its active channel if speakers are separate, else the mix."""
        channel = self._turns[turn_index].channel
        if channel is not None and channel <= len(self._channels):
            return self._channels[channel - 1]
        if self._channel_selector is not None:
            evidence = self._channels[:, sample_range][:, :MAX_EVIDENCE_SAMPLES]
            return self._channels[self._channel_selector.select_channel(turn_index, evidence)]
        assert self._downmix is not None
        return self._downmix


def _has_separate_speakers(channels: np.ndarray) -> bool:
    """Return whether `channels`, of shape (channels, samples), carry different speech."""
    if len(channels) == 1:
        return False
    analyzer = ChannelAnalyzer(len(channels))
    blocks = iter_blocks(channels.T, frames_per_block=_CHANNEL_ANALYSIS_BLOCK_SAMPLES)
    analyzer.read_blocks((block.T for block in blocks), FILE_MAX_SHARED_SECONDS)
    return analyzer.has_separate_speakers()
