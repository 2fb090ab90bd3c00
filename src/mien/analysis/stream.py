"""Analysis of live audio that arrives in chunks."""

import numpy as np

from mien.analysis.audio_spool import AudioSpool
from mien.analysis.baseline import BaselineSpec
from mien.analysis.live_channels import AdaptivePipeline
from mien.analysis.pipeline import Pipeline, VoiceResult
from mien.analysis.scoring import ScoredUtterance, UtteranceScorer
from mien.analysis.settings import AnalysisSettings
from mien.analysis.speaker_assignment import NO_TURNS, ChannelLayout
from mien.analysis.voice_analysis import VoiceAnalysis, needs_spool
from mien.errors import InputError, UsageError
from mien.media.audio import SAMPLE_RATE, AudioPreprocessor
from mien.media.decoded_audio import convert_to_float32
from mien.timeline.segment import Segment, sort_segments
from mien.timeline.timeline import Timeline

_SOURCE_NAME = "<stream>"
_INTERIM_INTERVAL_SECONDS = 0.9  # chunks of up to 0.1 s then give at least one interim result per second
_PCM_DTYPE = np.dtype("<i2")


class Stream:
    """Analyses live audio, and returns each segment when its utterance ends. Created by `Analyzer.live`.

    The segments of `feed` and `close` depend only on the audio so far, and are not diarized.
    `build_timeline` gives the timeline that the same audio gives as a file.
    """

    def __init__(
        self,
        settings: AnalysisSettings,
        baseline_spec: BaselineSpec,
        sample_rate: int,
        channel_count: int,
        *,
        interim: bool,
        jobs: int,
    ) -> None:
        self._preprocessor = AudioPreprocessor(_SOURCE_NAME, sample_rate, channel_count, settings.max_seconds)
        self._channel_count = channel_count
        self._settings, self._baseline_spec, self._jobs = settings, baseline_spec, jobs
        self._scorer = UtteranceScorer(settings.model)
        self._spool = AudioSpool(channel_count) if needs_spool(settings, channel_count, NO_TURNS) else None
        baselines = baseline_spec.file_baselines
        self._pipeline: Pipeline | AdaptivePipeline
        if channel_count == 1 or settings.channels == "split":
            layout = ChannelLayout.from_channel_count(channel_count, is_split=True)
            self._pipeline = Pipeline(settings, layout, baselines, self._scorer)
        else:
            self._pipeline = AdaptivePipeline(settings, channel_count, baselines, self._scorer)
        self._reports_interim = interim
        self._last_interim_times: dict[str | None, float] = {}
        self._incomplete_frame = b""
        self._is_closed = False
        self._timeline: Timeline | None = None

    @property
    def seconds(self) -> float:
        """Duration of the audio received so far, in seconds."""
        return self._preprocessor.sample_count / self._preprocessor.sample_rate

    def feed(self, chunk: np.ndarray | bytes) -> list[Segment]:
        """Analyse the next chunk of audio.

        Parameters
        ----------
        chunk : np.ndarray of shape (samples,) or (samples, channels), or bytes
            Samples at the stream's rate. Bytes are interleaved 16-bit little-endian PCM, and may end
            within a sample.

        Returns
        -------
        list of Segment
            The segments that have ended, followed by any interim segments, whose `final` is False.
        """
        return [scored.segment for scored in self.process_audio(chunk)]

    def close(self) -> list[Segment]:
        """End the stream. Further calls return an empty list.

        Returns
        -------
        list of Segment
            The final segments of the speech that was in progress.
        """
        return [scored.segment for scored in self.process_audio(None)]

    def build_timeline(self) -> Timeline:
        """End the stream, diarize it, and adapt the scores to all of each speaker's speech.

        Returns
        -------
        Timeline
            The result that the same audio gives as a file, without the waveform.
        """
        if self._timeline is None:
            self.close()
            result = self._build_voice_result()
            segments = sort_segments(result.segments)
            warnings = (*result.warnings, *self._baseline_spec.check_speakers(segments))
            self._timeline = Timeline(
                _SOURCE_NAME, self.seconds, self._settings.model.name, segments, warnings
            )
        return self._timeline

    def process_audio(self, chunk: np.ndarray | bytes | None) -> list[ScoredUtterance]:
        """Act as `feed`, or for None as `close`, but return the results with their samples, for fusion."""
        if chunk is None:
            return self._finish_stream()
        if self._is_closed:
            raise UsageError("cannot feed a chunk: the stream is closed")
        block = self._preprocessor.process_block(self._decode_chunk(chunk))
        results = self._process_block(block)
        if self._reports_interim:
            results += self._compute_interim_results()
        return results

    def _process_block(self, block: np.ndarray) -> list[ScoredUtterance]:
        """Pass a 16 kHz block to the spool and the pipeline."""
        if self._spool is not None:
            self._spool.write_block(block)
        return list(self._pipeline.process_blocks([block]))

    def _build_voice_result(self) -> VoiceResult:
        """Compute the final segments, from the spooled audio if the causal ones may have other speakers."""
        if self._spool is None:
            assert isinstance(self._pipeline, Pipeline)
            return self._pipeline.build_result()
        with self._spool.file as file:
            if self.seconds < 1 / SAMPLE_RATE:
                return VoiceResult([])
            return VoiceAnalysis(
                file, None, self._settings, self._baseline_spec, jobs=self._jobs, scorer=self._scorer
            ).build_result()

    def _finish_stream(self) -> list[ScoredUtterance]:
        """Flush the resampler and the pipeline, once."""
        if self._is_closed:
            return []
        self._is_closed = True
        results = self._process_block(self._preprocessor.flush_resampler())
        results += self._pipeline.finish_recording(self.seconds)
        return results

    def _compute_interim_results(self) -> list[ScoredUtterance]:
        """Score the open utterances whose interim interval has elapsed."""
        results = []
        for utterance in self._pipeline.get_open_utterances():
            interval_start = max(utterance.start, self._last_interim_times.get(utterance.speaker, 0))
            if self.seconds - interval_start >= _INTERIM_INTERVAL_SECONDS:
                self._last_interim_times[utterance.speaker] = self.seconds
                results.append(self._pipeline.score_open_utterance(utterance))
        return results

    def _decode_chunk(self, chunk: np.ndarray | bytes) -> np.ndarray:
        """Convert a chunk to float32 of shape (samples, channels), buffering an incomplete PCM frame."""
        channel_count = self._channel_count
        if isinstance(chunk, bytes | bytearray | memoryview):
            pcm = self._incomplete_frame + bytes(chunk)
            complete_size = len(pcm) - len(pcm) % (_PCM_DTYPE.itemsize * channel_count)
            self._incomplete_frame = pcm[complete_size:]
            chunk = np.frombuffer(pcm[:complete_size], _PCM_DTYPE).reshape(-1, channel_count)
        try:
            samples = np.asarray(chunk)
        except ValueError as error:
            raise InputError(
                _SOURCE_NAME, "chunk must be an array or bytes, got a ragged sequence"
            ) from error
        if samples.ndim == 1:
            samples = samples[:, None]
        if samples.dtype.kind not in "fiu" or samples.shape[1:] != (channel_count,):
            raise InputError(
                _SOURCE_NAME,
                f"chunk must be real numbers of shape (samples, {channel_count}), "
                f"got {samples.dtype} of shape {np.shape(chunk)}",
            )
        return convert_to_float32(samples)
