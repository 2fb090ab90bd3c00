"""Analysis of one file, pipe or array, from its source to its timeline."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from mien.analysis.audiovisual.score_fusion import replace_voice_scores
from mien.analysis.baseline import BaselineSpec
from mien.analysis.recording_info import RecordingInfo
from mien.analysis.result_iterator import ResultIterator
from mien.analysis.scoring import ScoredUtterance
from mien.analysis.settings import AnalysisSettings
from mien.analysis.voice_analysis import VoiceAnalysis
from mien.errors import InputError
from mien.formats.turn_source import check_turn_times
from mien.media.file_adapters import open_independent_reader
from mien.media.source import Source, get_source_name, has_video
from mien.runtime.blas import limit_blas_threads
from mien.runtime.parallel import ProgressCallback
from mien.timeline.segment import Segment, sort_segments
from mien.timeline.timeline import Timeline
from mien.timeline.turn import Turn


class FileAnalysis(Iterator[Segment]):
    """Iterator over one recording's segments, each yielded when it is ready. Created by `Analyzer.stream`.

    The yielded segments depend on the audio so far. `build_timeline` revises them given the whole recording.

    Parameters
    ----------
    source : path, binary file object or np.ndarray
    sample_rate : int or None
        Sample rate of an array, in Hz.
    settings : AnalysisSettings
    baseline_spec : BaselineSpec
    jobs : int
        Number of threads.
    is_only_recording : bool
        Whether no other recording shares `settings.turns`, which may then give it any name.
    name : str, optional
        The recording's name in the timeline and in errors; by default, that of `source`.
    progress : callable, optional
        Called with the seconds decoded and the expected duration.
    """

    def __init__(
        self,
        source: Source,
        sample_rate: int | None,
        settings: AnalysisSettings,
        baseline_spec: BaselineSpec,
        *,
        jobs: int,
        is_only_recording: bool = True,
        name: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        self._source, self._sample_rate = open_independent_reader(source, name), sample_rate
        self._settings, self._baseline_spec = settings, baseline_spec
        self._name = name or get_source_name(source)
        self._jobs, self._progress = jobs, progress
        self._turns: Sequence[Turn] = ()
        self._turn_warnings: tuple[str, ...] = ()
        if settings.turns:
            selection = settings.turns.select_turns(self._name, is_only_recording=is_only_recording)
            self._turns, self._turn_warnings = selection.turns, selection.warnings
            if settings.channels == "mix":
                self._turns = [replace(turn, channel=None) for turn in self._turns]
        self._yielded_segments: list[Segment] = []
        self._voice_analysis: VoiceAnalysis | None = None
        self._is_incremental = True
        self._segments = ResultIterator(self._analyze_recording())

    def __next__(self) -> Segment:
        try:
            segment = next(self._segments)
        except InputError as error:
            if error.file != get_source_name(self._source):
                raise
            raise type(error)(self._name, error.cause) from None
        self._yielded_segments.append(segment)
        return segment

    def build_timeline(self) -> Timeline:
        """Analyse the rest of the recording.

        Returns
        -------
        Timeline
            The complete result, including the segments that have already been yielded.
        """
        self._is_incremental = False  # if no segment has been requested, this avoids the causal pass
        with limit_blas_threads():
            for _ in self:
                pass
        info = self._segments.get_result()
        segments: Sequence[Segment] = info.revised_segments or self._yielded_segments
        if self._voice_analysis is not None:
            voice_result = self._voice_analysis.build_result()
            info = info.with_warnings(*voice_result.warnings)
            if info.face_boxes is None:
                segments = voice_result.segments
            else:
                segments = replace_voice_scores(segments, voice_result.segments, self._settings.model)
        info = info.with_warnings(*self._baseline_spec.check_speakers(segments))
        model_name = self._settings.model.name
        return Timeline(
            self._name,
            info.duration,
            model_name,
            sort_segments(segments),
            info.warnings,
            info.waveform,
            info.face_boxes,
        )

    def _analyze_recording(self) -> Generator[Segment, None, RecordingInfo]:
        """Analyse the recording, and check the turns against its duration."""
        info = yield from self._analyze_modalities()
        return info.with_warnings(
            *self._turn_warnings, *check_turn_times(self._turns, self._name, info.duration)
        )

    def _analyze_modalities(self) -> Generator[Segment, None, RecordingInfo]:
        """Analyse the modalities that are both requested and present."""
        if self._settings.uses_modality("face") and has_video(self._source):
            return (yield from self._analyze_video())
        if not self._settings.uses_modality("voice"):
            raise InputError(self._name, "has no video stream, which face analysis requires")
        utterances = ResultIterator(
            self._analyze_audio(self._progress, diarizes_first=not self._is_incremental)
        )
        for scored in utterances:
            yield scored.segment
        return utterances.get_result()

    def _analyze_audio(
        self, progress: ProgressCallback | None, *, diarizes_first: bool
    ) -> Generator[ScoredUtterance, None, RecordingInfo]:
        """Run the pipeline over the decoded audio, and keep its state if that succeeds."""
        analysis = VoiceAnalysis(
            self._source, self._sample_rate, self._settings, self._baseline_spec, self._turns, jobs=self._jobs
        )
        info = yield from analysis.iter_utterances(
            progress, is_causal=self._is_incremental, diarizes_first=diarizes_first
        )
        self._voice_analysis = analysis
        return info

    def _analyze_video(self) -> Generator[Segment, None, RecordingInfo]:
        """Fuse the faces with the voice. If one modality cannot be read, report the other with a warning."""
        from mien.analysis.audiovisual.video_file import fuse_video

        voice_segments: list[Segment] = []
        utterances = ResultIterator(self._try_analyze_audio(voice_segments))
        try:
            video_info = yield from fuse_video(
                open_independent_reader(self._source),
                utterances,
                self._settings,
                self._turns if self._settings.per_turn else None,
                self._jobs,
                self._progress,
            )
        except InputError as error:
            if self._settings.use is not None or not utterances.get_result().was_analyzed:
                raise
            # Fusion may have read utterances ahead, so the missing ones are found by comparison.
            yielded_keys = {
                (segment.start, segment.speaker)
                for segment in self._yielded_segments
                if "voice" in segment.sources
            }
            for segment in voice_segments:
                if (segment.start, segment.speaker) not in yielded_keys:
                    yield segment
            video_info = RecordingInfo(warnings=(f"face analysis was skipped: {error.cause}",), face_boxes={})
        audio_info = utterances.get_result().info
        duration = max(audio_info.duration, video_info.duration)
        info = replace(
            audio_info,
            duration=duration,
            face_boxes=video_info.face_boxes,
            revised_segments=video_info.revised_segments,
        )
        return info.with_warnings(*video_info.warnings)

    def _try_analyze_audio(self, segments: list[Segment]) -> Generator[ScoredUtterance, None, _AudioOutcome]:
        """Analyse a video's audio, appending each result to `segments`. An input error becomes a warning."""
        if not self._settings.uses_modality("voice"):
            return _AudioOutcome(RecordingInfo(), was_analyzed=False)
        # Faces are associated with speakers, and tracking them a second time would be slow.
        utterances = ResultIterator(self._analyze_audio(progress=None, diarizes_first=True))
        try:
            for scored in utterances:
                segments.append(scored.segment)
                yield scored
        except InputError as error:
            info = RecordingInfo(warnings=(f"voice analysis was skipped: {error.cause}",))
            return _AudioOutcome(info, was_analyzed=False)
        return _AudioOutcome(utterances.get_result(), was_analyzed=True)


@dataclass(frozen=True)
class _AudioOutcome:
    """The result of analysing a video's audio, which may be absent, damaged or not requested."""

    info: RecordingInfo
    was_analyzed: bool
