"""The passes over one recording's audio: diarization, then the pipeline.

Speakers and their usual voices are known only at the end of a recording. The final segments therefore come
from a pipeline pass that follows diarization. A caller that needs results earlier gets them from a causal
pass before those two, whose scores are cached, so that only utterances with new boundaries are scored again.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from mien.analysis.audio_reader import AudioReader, open_audio_reader
from mien.analysis.audio_spool import AudioSpool
from mien.analysis.baseline import BaselineSpec, compute_recording_baselines
from mien.analysis.pipeline import Pipeline, VoiceResult
from mien.analysis.recording_info import RecordingInfo
from mien.analysis.result_iterator import ResultIterator
from mien.analysis.scoring import ScoredUtterance, UtteranceScorer
from mien.analysis.settings import AnalysisSettings
from mien.analysis.speaker_assignment import ChannelLayout, SpeakerTurns
from mien.diarization.diarizer import MIN_AUTO_SECONDS, diarize_audio
from mien.errors import AssetError, UsageError
from mien.media.file_adapters import open_independent_reader
from mien.media.source import Source, is_pipe
from mien.runtime.blas import limit_blas_threads
from mien.runtime.parallel import ProgressCallback, ordered_map
from mien.timeline.turn import Turn

_DIARIZATION_PROGRESS_FRACTION = 0.3


class VoiceAnalysis:
    """Analyses the audio of one recording. Call `iter_utterances` at most once, and then `build_result`.

    Parameters
    ----------
    source : path, binary file object or np.ndarray
    sample_rate : int or None
        Sample rate of an array, in Hz.
    settings : AnalysisSettings
    baseline_spec : BaselineSpec
    turns : sequence of Turn
        The turns that the user gave for this recording, sorted by start.
    jobs : int
        Number of threads.
    scorer : UtteranceScorer, optional
        The scorer of an earlier pass over the same audio.
    """

    def __init__(
        self,
        source: Source,
        sample_rate: int | None,
        settings: AnalysisSettings,
        baseline_spec: BaselineSpec,
        turns: Sequence[Turn] = (),
        *,
        jobs: int,
        scorer: UtteranceScorer | None = None,
    ) -> None:
        self._source, self._sample_rate = source, sample_rate
        self._settings, self._baseline_spec, self._jobs = settings, baseline_spec, jobs
        self._turns = SpeakerTurns(given=turns)
        self._scorer = scorer or UtteranceScorer(settings.model)
        self._layout: ChannelLayout | None = None
        self._spool: AudioSpool | None = None
        self._pipeline: Pipeline | None = None
        self._needs_final_pass = True
        self._warnings: list[str] = []

    def iter_utterances(
        self, progress: ProgressCallback | None, *, is_causal: bool, diarizes_first: bool
    ) -> Generator[ScoredUtterance, None, RecordingInfo]:
        """Run the pipeline over the recording.

        Parameters
        ----------
        progress : callable or None
            Called with the seconds processed and the expected duration.
        is_causal : bool
            Whether the yielded scores are adapted to the preceding speech, for a caller that shows them.
        diarizes_first : bool
            Whether the utterances need their final speakers and boundaries. A pipe cannot provide them.

        Yields
        ------
        ScoredUtterance

        Returns
        -------
        RecordingInfo
        """
        is_seekable = not is_pipe(self._source)
        if self._baseline_spec.time_ranges and not is_seekable:
            raise UsageError(
                "baseline must be a file for a pipe, which cannot be read twice; got a time range"
            )
        # A time range selects speech by speaker, so it needs the speakers too.
        diarizes_first = is_seekable and (diarizes_first or bool(self._baseline_spec.time_ranges))
        with self._open_pipeline_input(progress, diarizes_first=diarizes_first) as (reader, pass_progress):
            layout = reader.channel_layout
            blocks = ResultIterator(reader.iter_blocks(pass_progress))
            pipeline_blocks: Iterator[np.ndarray] = blocks
            if not is_seekable and needs_spool(self._settings, layout.channel_count, self._turns):
                self._spool = AudioSpool(layout.channel_count)
                pipeline_blocks = map(self._spool.write_block, blocks)
            # On a pipe, a thread pool would withhold a finished result until more audio arrives.
            self._pipeline = self._build_pipeline(
                layout, self._jobs if is_seekable else 1, is_causal=is_causal
            )
            yield from self._pipeline.process_blocks(pipeline_blocks)
            info = blocks.get_result()
        yield from self._pipeline.finish_recording(info.duration)
        is_diarization_pending = not diarizes_first and self._requires_diarization(layout, info.duration)
        is_layout_provisional = not is_seekable and self._spool is not None and layout.channel_count > 1
        self._needs_final_pass = is_diarization_pending or is_layout_provisional
        return info

    def build_result(self) -> VoiceResult:
        """Return the final segments, running the passes that `iter_utterances` has not run."""
        if self._needs_final_pass:
            if self._spool is not None:
                self._source, self._layout = self._spool.file, None
            with limit_blas_threads():
                for _ in self.iter_utterances(None, is_causal=False, diarizes_first=True):
                    pass
        if self._spool is not None:
            self._spool.file.close()
        assert self._pipeline is not None
        result = self._pipeline.build_result()
        return replace(result, warnings=(*self._warnings, *self._check_speaker_count(), *result.warnings))

    def _open_reader(self) -> AbstractContextManager[AudioReader]:
        """Open the source for another pass. The channel layout is detected in the first one."""
        source = open_independent_reader(self._source)
        return open_audio_reader(source, self._sample_rate, self._settings, self._layout)

    @contextmanager
    def _open_pipeline_input(
        self, progress: ProgressCallback | None, *, diarizes_first: bool
    ) -> Iterator[tuple[AudioReader, ProgressCallback | None]]:
        """Diarize if that is requested and required, and provide a reader and callback for the pipeline."""
        with self._open_reader() as reader:
            self._layout = layout = reader.channel_layout
            if not (
                diarizes_first and self._requires_diarization(layout, reader.peek_seconds(MIN_AUTO_SECONDS))
            ):
                yield reader, progress
                return
            self._find_speakers(reader, _scale_progress(progress, 0, _DIARIZATION_PROGRESS_FRACTION))
        with self._open_reader() as reader:
            yield reader, _scale_progress(progress, _DIARIZATION_PROGRESS_FRACTION, 1)

    def _requires_diarization(self, layout: ChannelLayout, seconds: float) -> bool:
        """Return whether a recording of at least `seconds` may have speakers that nothing else separates."""
        speaker_count = self._settings.speaker_count
        if speaker_count == 1 or layout.is_split or self._turns.are_speakers_given:
            return False
        return speaker_count is not None or seconds >= MIN_AUTO_SECONDS

    def _find_speakers(self, reader: AudioReader, progress: ProgressCallback | None) -> None:
        """Diarize the downmix, and keep the turns if there are several speakers."""
        blocks = (reader.channel_layout.downmix_block(block)[0] for block in reader.iter_blocks(progress))
        try:
            turns = diarize_audio(blocks, self._settings.speaker_count, jobs=self._jobs)
        except AssetError as error:
            if self._settings.speakers is not None:
                raise
            self._warnings.append(f"diarization was skipped: {error}")
            return
        if len({turn.speaker for turn in turns}) > 1:
            self._turns = replace(self._turns, diarized=turns)

    def _build_pipeline(self, layout: ChannelLayout, jobs: int, *, is_causal: bool) -> Pipeline:
        """Build the pipeline, after a pass up to the last baseline time range if there is one."""
        baselines = self._baseline_spec.file_baselines
        if self._baseline_spec.time_ranges:
            with self._open_reader() as reader:
                baselines = compute_recording_baselines(
                    reader, self._baseline_spec, self._settings, self._turns
                )
        return Pipeline(
            self._settings,
            layout,
            baselines,
            self._scorer,
            turns=self._turns,
            map_function=partial(ordered_map, jobs=jobs),
            is_causal=is_causal,
        )

    def _check_speaker_count(self) -> list[str]:
        """Return a warning if a given number of speakers above 1 was not used."""
        speaker_count, layout = self._settings.speaker_count, self._layout
        if speaker_count in (None, 1) or layout is None:
            return []
        if self._turns.are_speakers_given:
            return [f"speakers={speaker_count} was not used, because segments names the speakers"]
        if layout.is_split and layout.channel_count != speaker_count:
            return [f"speakers={speaker_count} was not used, because the channels are split by speaker"]
        return []


def needs_spool(settings: AnalysisSettings, channel_count: int, turns: SpeakerTurns) -> bool:
    """Return whether the speakers or channel layout of a stream can depend on audio that is yet to arrive."""
    if channel_count > 1:
        return settings.channels != "split"
    return settings.speaker_count != 1 and not turns.are_speakers_given


def _scale_progress(progress: ProgressCallback | None, start: float, end: float) -> ProgressCallback | None:
    """Build the callback of a pass that covers the fractions `start` to `end` of the whole analysis."""
    if progress is None:
        return None

    def report_progress(seconds: float, total: float | None) -> None:
        duration = total or seconds
        progress(end * duration - (end - start) * (duration - seconds), total)

    return report_progress
