"""Reading any recording as validated blocks of 16 kHz audio."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import tee

import numpy as np

from mien.errors import InputError, LimitExceededError, UsageError
from mien.media.channel_analysis import ChannelAnalyzer
from mien.media.channels import apply_downmix, downmix_to_mono
from mien.media.decoded_audio import DecodedAudio
from mien.media.decoders import decode_array, decode_file
from mien.media.source import Source, can_seek, get_source_name, open_binary
from mien.storage.large_arrays import concatenate_blocks

SAMPLE_RATE = 16000
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 8000, 384000
MAX_CHANNELS = 64
MAX_SECONDS = 24 * 3600
_MAX_AMPLITUDE = 2.0**32  # float samples may hold unscaled 32-bit PCM; a greater value is invalid
_MAX_CODEC_PADDING_SECONDS = 0.15
_FILE_LOOKAHEAD_SECONDS, _PIPE_LOOKAHEAD_SECONDS = 120, 20


def validate_duration(name: str, seconds: float, max_seconds: float) -> None:
    """Raise `LimitExceededError` for the input `name` if `seconds` exceeds `max_seconds`."""
    if seconds > max_seconds:
        raise LimitExceededError(name, f"is longer than the limit of {max_seconds / 3600:g} hours")


class AudioPreprocessor:
    """Validates audio blocks, replaces non-finite samples with 0, and resamples to 16 kHz.

    The concatenated output does not depend on the block boundaries of the input.

    Parameters
    ----------
    name : str
        Name of the input, for error messages.
    sample_rate : int
        Input sample rate in Hz, from `MIN_SAMPLE_RATE` to `MAX_SAMPLE_RATE`.
    channel_count : int
        Number of channels, from 1 to `MAX_CHANNELS`.
    max_seconds : float
        Limit on the total input duration.
    """

    def __init__(
        self, name: str, sample_rate: int, channel_count: int, max_seconds: float = MAX_SECONDS
    ) -> None:
        if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
            raise InputError(
                name,
                f"sample rate must be between {MIN_SAMPLE_RATE} and {MAX_SAMPLE_RATE} Hz, "
                f"got {sample_rate} Hz",
            )
        if not 1 <= channel_count <= MAX_CHANNELS:
            raise InputError(
                name, f"channel count must be between 1 and {MAX_CHANNELS}, got {channel_count} channels"
            )
        self.name, self.max_seconds = name, max_seconds
        self.sample_rate, self.channel_count = sample_rate, channel_count
        self.sample_count = 0
        """Number of input samples per channel that were processed."""
        self.invalid_count = 0
        """Number of values, over all channels, that were replaced with 0."""
        self._resampler = None
        if sample_rate != SAMPLE_RATE:
            import soxr

            self._resampler = soxr.ResampleStream(sample_rate, SAMPLE_RATE, channel_count)

    def process_block(self, block: np.ndarray, *, is_last: bool = False) -> np.ndarray:
        """Convert a float32 `block` of shape (samples, channels) to shape (channels, samples) at 16 kHz."""
        self.sample_count += len(block)
        validate_duration(self.name, self.sample_count / self.sample_rate, self.max_seconds)
        # The negated comparison is also true for NaN.
        if block.size and not max(block.max(), -block.min()) <= _MAX_AMPLITUDE:
            is_valid = np.abs(block) <= _MAX_AMPLITUDE
            self.invalid_count += block.size - int(is_valid.sum())
            block = np.where(is_valid, block, np.float32(0))
        if self._resampler is not None:
            block = self._resampler.resample_chunk(np.ascontiguousarray(block), last=is_last)
        return np.ascontiguousarray(block.T)

    def flush_resampler(self) -> np.ndarray:
        """Return the samples that remain in the resampler, with shape (channels, samples)."""
        return self.process_block(np.zeros((0, self.channel_count), np.float32), is_last=True)


class AudioSource:
    """An open recording. The decoded duration and `warnings` are final once its blocks are exhausted."""

    def __init__(self, name: str, decoded: DecodedAudio, max_seconds: float, *, seekable: bool) -> None:
        self.name = name
        self.expected_seconds = decoded.header_duration or decoded.estimated_duration
        self.seekable = seekable
        """Whether the source can be read a second time, unlike a pipe."""
        self.is_exhausted = False
        """Whether the last block has been decoded."""
        self.warnings: list[str] = []
        self._decoded = decoded
        self._preprocessor = AudioPreprocessor(name, decoded.sample_rate, decoded.channel_count, max_seconds)
        validate_duration(name, decoded.header_duration or 0, max_seconds)
        self._blocks = self._iter_decoded_blocks()
        self.channel_count = decoded.channel_count
        if 1 < len(decoded.stream_channel_counts) < decoded.channel_count:
            self._downmix_streams()

    @property
    def decoded_seconds(self) -> float:
        """Duration decoded so far."""
        return self._preprocessor.sample_count / self._preprocessor.sample_rate

    def iter_blocks(self) -> Iterator[np.ndarray]:
        """Yield float32 blocks of shape (channels, samples) at 16 kHz."""
        return self._blocks

    def read_channels(self) -> np.ndarray:
        """Decode all blocks into shape (channels, samples). A long recording is file-backed."""
        return concatenate_blocks(block.T for block in self.iter_blocks()).T

    def peek_blocks(self) -> Iterator[np.ndarray]:
        """Yield the blocks of the first 120 s, or 20 s of a pipe, which `iter_blocks` then yields again."""
        lookahead, self._blocks = tee(self._blocks)
        max_samples = SAMPLE_RATE * (_FILE_LOOKAHEAD_SECONDS if self.seekable else _PIPE_LOOKAHEAD_SECONDS)
        sample_count = 0
        for block in lookahead:
            yield block
            sample_count += block.shape[1]
            if sample_count >= max_samples:
                return

    def _downmix_streams(self) -> None:
        """Reduce each audio stream to one channel, unless its own channels have separate speakers."""
        channel_counts = self._decoded.stream_channel_counts
        boundaries = np.cumsum(channel_counts)[:-1]
        analyzers = [ChannelAnalyzer(count) for count in channel_counts]
        for block in self.peek_blocks():
            for analyzer, samples in zip(analyzers, np.split(block, boundaries), strict=True):
                analyzer.add_block(samples)
        stream_weights = [
            None if analyzer.has_separate_speakers() else analyzer.compute_downmix_weights()
            for analyzer in analyzers
        ]

        def downmix_block(block: np.ndarray) -> np.ndarray:
            streams = zip(np.split(block, boundaries), stream_weights, strict=True)
            return np.vstack(
                [
                    samples if weights is None else apply_downmix(samples, weights)
                    for samples, weights in streams
                ]
            )

        self.channel_count = len(downmix_block(np.zeros((self.channel_count, 1), np.float32)))
        self._blocks = map(downmix_block, self._blocks)

    def _iter_decoded_blocks(self) -> Iterator[np.ndarray]:
        """Yield the validated and resampled blocks of all channels."""
        try:
            for block in self._decoded.blocks:
                yield self._preprocessor.process_block(block)
        except OSError as error:
            raise InputError.from_os_error(self.name, error) from error
        if (last_block := self._preprocessor.flush_resampler()).size:
            yield last_block
        self.is_exhausted = True
        self._check_integrity()

    def _check_integrity(self) -> None:
        """Raise if no valid sample was decoded; otherwise warn of invalid samples and truncation."""
        header_duration = self._decoded.header_duration or 0
        invalid_count = self._preprocessor.invalid_count
        if not self.decoded_seconds:
            is_truncated = header_duration or self._decoded.decode_errors
            cause = "truncated: no audio could be decoded" if is_truncated else "contains no samples"
            raise InputError(self.name, cause)
        if invalid_count == self._preprocessor.sample_count * self._decoded.channel_count:
            raise InputError(self.name, "every sample is NaN or infinite")
        self.warnings += self._decoded.warnings
        if invalid_count:
            self.warnings.append(f"{invalid_count} samples are NaN or infinite, and were read as silence")
        if header_duration - self.decoded_seconds > _MAX_CODEC_PADDING_SECONDS:
            self.warnings.append(f"truncated: read {self.decoded_seconds:.1f} s of {header_duration:.1f} s")
        elif self._decoded.decode_errors:
            self.warnings.append(f"truncated or damaged: read {self.decoded_seconds:.1f} s")


@contextmanager
def open_audio(
    source: Source, sample_rate: int | None = None, *, max_seconds: float = MAX_SECONDS
) -> Iterator[AudioSource]:
    """Open a recording for decoding block by block.

    Parameters
    ----------
    source : path, binary file object or np.ndarray
        The recording. An array has shape (samples,), (samples, channels) or (channels, samples).
    sample_rate : int, optional
        Sample rate of an array in Hz. Ignored for a file.
    max_seconds : float
        A longer recording raises `LimitExceededError`.

    Yields
    ------
    AudioSource
        The open recording.
    """
    name = get_source_name(source)
    with ExitStack() as stack:
        if isinstance(source, np.ndarray):
            if sample_rate is None:
                raise UsageError("rate is required for an array: pass its sample rate, such as rate=16000")
            decoded, seekable = decode_array(source, int(sample_rate), name), True
        else:
            file = stack.enter_context(open_binary(source))
            decoded, seekable = decode_file(file, name), can_seek(file)
        stack.callback(decoded.close)
        yield AudioSource(name, decoded, max_seconds, seekable=seekable)


def read_audio(
    source: Source,
    sample_rate: int | None = None,
    *,
    max_seconds: float = MAX_SECONDS,
    channel: int | None = None,
) -> tuple[np.ndarray, list[str]]:
    """Decode a whole recording to mono.

    Parameters
    ----------
    source, sample_rate, max_seconds
        As for `open_audio`.
    channel : int, optional
        One-based index of the only channel to return, counted across all audio streams. It equals the
        speaker label of a split recording. By default, the channels are downmixed.

    Returns
    -------
    samples : np.ndarray
        Float32 of shape (samples,) at 16 kHz. A long recording is file-backed; see `storage.large_arrays`.
    warnings : list of str
        Messages about truncation, wrong headers and invalid samples.
    """
    with open_audio(source, sample_rate, max_seconds=max_seconds) as audio:
        if channel is None:
            return downmix_to_mono(audio.read_channels()), audio.warnings
        if not 1 <= channel <= audio.channel_count:
            raise InputError(
                audio.name, f"channel must be between 1 and {audio.channel_count}, got {channel}"
            )
        return concatenate_blocks(block[channel - 1] for block in audio.iter_blocks()), audio.warnings
