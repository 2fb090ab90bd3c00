"""Decoding of a container's audio streams with FFmpeg."""

import math
import os
import re
from collections.abc import Generator, Iterator
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, BinaryIO

from mien.errors import InputError
from mien.media.decoded_audio import DecodedAudio, compute_block_size
from mien.media.frame_converter import FrameConverter, merge_frames
from mien.media.source import can_seek, open_container
from mien.media.streams import get_start_time, read_matroska_duration, select_default_stream
from mien.media.wav_parts import WavParser

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

_MAX_PROBE_PACKETS = 500


def decode_audio_stream(
    container: InputContainer,
    *,
    sample_rate: int | None = None,
    max_channel_count: int | None = None,
    low_latency: bool = False,
) -> DecodedAudio | None:
    """Decode the default audio stream of a container, aligned with the container's video.

    Sample 0 is at the container's start time. A late start and timestamp gaps are filled with silence,
    and corrupt packets are skipped.

    Parameters
    ----------
    container : av.container.InputContainer
        An open container, which the caller closes. Nothing else may demultiplex it.
    sample_rate : int, optional
        Output sample rate in Hz. The default is the stream's own.
    max_channel_count : int, optional
        A stream with more channels is downmixed to this number.
    low_latency : bool
        Yield a block per decoded frame, instead of blocks of up to 8 s.

    Returns
    -------
    DecodedAudio or None
        None if the container has no decodable audio stream.
    """
    streams = [stream for stream in container.streams.audio if _has_known_format(stream)]
    if not streams:
        return None
    stream = select_default_stream(streams)
    channel_count = min(stream.cctx.channels, max_channel_count or stream.cctx.channels)
    decode_errors: list[str] = []
    frames = _decode_packets(_iter_packets(container, [stream], decode_errors), [stream], decode_errors)
    return _convert_frames(
        frames,
        sample_rate or stream.cctx.rate,
        (channel_count,),
        decode_errors,
        start_time=get_start_time(container),
        low_latency=low_latency,
    )


def decode_with_ffmpeg(file: BinaryIO, name: str) -> DecodedAudio:
    """Decode every audio stream of a container, at the highest of their sample rates."""
    import av

    container = open_container(file, name)
    decode_errors: list[str] = []
    streams, packets = _probe_streams(container, decode_errors)
    if not streams:
        cause = "its audio is too damaged to decode" if container.streams.audio else "has no audio stream"
        container.close()
        raise InputError(name, cause)
    decoded = _convert_frames(
        _decode_packets(packets, streams, decode_errors),
        max(stream.cctx.rate for stream in streams),
        tuple(stream.cctx.channels for stream in streams),
        decode_errors,
        start_time=get_start_time(container),
        low_latency=not can_seek(file),
    )
    decoded.close = container.close
    for number, stream in enumerate(container.streams.audio, 1):
        if stream not in streams:
            decoded.warnings.append(f"audio stream {number} could not be decoded, and was skipped")
    if can_seek(file):
        decoded.estimated_duration = container.duration / av.time_base if container.duration else None
        durations = [_read_header_duration(container, stream, file) for stream in streams]
        decoded.header_duration = max(filter(None, durations), default=None)
        if container.format.name == "ogg" and _has_truncated_ogg_page(file):
            decoded.decode_errors.append("truncated page")
    return decoded


def decode_wav_parts(file: BinaryIO, name: str) -> DecodedAudio:
    """Decode WAV input to its end, in the sample rate and channel count of its first part."""
    parser = WavParser(file)
    decode_errors: list[str] = []

    def iter_frames() -> Generator[tuple[int, AudioFrame]]:
        for part in parser.iter_parts():
            with open_container(part, name, "wav") as container:
                streams = [stream for stream in container.streams.audio if _has_known_format(stream)]
                if not streams:
                    raise InputError(name, "its audio is too damaged to decode")
                packets = _iter_packets(container, streams, decode_errors)
                for index, frame in _decode_packets(packets, streams, decode_errors):
                    frame.pts = None  # each part's timestamps start at 0
                    yield index, frame

    def iter_checked_frames() -> Iterator[tuple[int, AudioFrame]]:
        yield from frames
        if parser.is_truncated:
            decode_errors.append("truncated data chunk")
        if parser.has_wrong_size:
            decoded.warnings.append(
                "the WAV header declares too small a data size; read to the end of the audio"
            )

    frames = iter_frames()
    first_item = next(frames, None)
    if first_item is None:
        raise InputError(name, "contains no samples")
    _, first_frame = first_item
    decoded = _convert_frames(
        chain([first_item], iter_checked_frames()),
        first_frame.sample_rate,
        (first_frame.layout.nb_channels,),
        decode_errors,
        start_time=0,
        low_latency=not can_seek(file),
    )
    decoded.close = frames.close
    return decoded


def _has_known_format(stream: AudioStream) -> bool:
    """Return whether `stream` has a decoder, a sample rate and a channel count."""
    return bool(stream.cctx and stream.cctx.rate and stream.cctx.channels)


def _probe_streams(
    container: InputContainer, decode_errors: list[str]
) -> tuple[list[AudioStream], Iterator[Packet]]:
    """Return the decodable audio streams and their packets.

    FFmpeg probes a pipe only briefly, so the format of an MPEG-TS stream may be unknown until it is decoded.
    """
    streams = [stream for stream in container.streams.audio if stream.cctx]
    if not streams:
        return [], iter(())
    lookahead, packets = tee(_iter_packets(container, streams, decode_errors))
    probed_streams = [stream for stream in streams if not _has_known_format(stream)]
    for packet in islice(lookahead, _MAX_PROBE_PACKETS if probed_streams else 0):
        if packet.stream in probed_streams:
            _decode_packet(packet, [])
        if all(map(_has_known_format, streams)):
            break
    for stream in probed_streams:
        stream.cctx.flush_buffers()
    streams = list(filter(_has_known_format, streams))
    return streams, (packet for packet in packets if packet.stream in streams)


def peek_bytes(file: BinaryIO, size: int, *, from_end: bool = False) -> bytes:
    """Read the first or last `size` bytes, and restore the file position that FFmpeg relies on."""
    position = file.tell()
    file.seek(max(0, file.seek(0, os.SEEK_END) - size) if from_end else 0)
    data = file.read(size)
    file.seek(position)
    return data


def _has_truncated_ogg_page(file: BinaryIO) -> bool:
    """Compare the last page with the length that it declares (RFC 3533); Ogg stores no total length."""
    page = peek_bytes(file, 1 << 16, from_end=True).rpartition(b"OggS\x00")[2]
    header_size = 22  # after the capture pattern and version; its last byte is the segment count
    if len(page) < header_size:
        return True
    payload_offset = header_size + page[header_size - 1]
    return len(page) < payload_offset + sum(page[header_size:payload_offset])


def _read_header_duration(container: InputContainer, stream: AudioStream, file: BinaryIO) -> float | None:
    """Return the declared audio duration in seconds, or None where FFmpeg estimates it from the bit rate."""
    format_name = container.format.name
    if "matroska" in format_name:
        return read_matroska_duration(container, stream)
    if format_name == "mp3" and not re.search(rb"\x00(Xing|Info|VBRI)\x00", peek_bytes(file, 1 << 20)):
        return None
    is_exact = format_name in ("mp3", "flac", "aiff", "avi") or "mp4" in format_name
    if is_exact and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return None


def _iter_packets(
    container: InputContainer, streams: list[AudioStream], decode_errors: list[str]
) -> Iterator[Packet]:
    """Yield the packets of `streams`, and append a failure to `decode_errors`."""
    import av

    try:
        yield from container.demux(*streams)
    except av.FFmpegError:
        decode_errors.append("corrupt container")


def _decode_packet(packet: Packet, decode_errors: list[str]) -> list[AudioFrame]:
    """Return the frames of `packet`, or none if it is corrupt, which is appended to `decode_errors`."""
    import av

    try:
        return list(packet.decode())
    except av.FFmpegError:
        decode_errors.append("corrupt packet")
        return []


def _decode_packets(
    packets: Iterator[Packet], streams: list[AudioStream], decode_errors: list[str]
) -> Iterator[tuple[int, AudioFrame]]:
    """Yield each decodable frame with the index of its stream in `streams`.

    Where the container stores no timestamp, FFmpeg extrapolates one at the stream's initial sample rate.
    After a change of rate, such timestamps are wrong, and are removed.
    """
    stream_indices = [stream.index for stream in streams]
    initial_rates = [stream.cctx.rate for stream in streams]
    has_rate_changed = [False] * len(streams)
    next_timestamps = [math.inf] * len(streams)
    for packet in packets:
        index = stream_indices.index(packet.stream_index)
        is_extrapolated = False
        if packet.pts is not None:
            is_extrapolated = abs(packet.pts - next_timestamps[index]) <= 1
            next_timestamps[index] = packet.pts + (packet.duration or 0)
        for frame in _decode_packet(packet, decode_errors):
            has_rate_changed[index] |= frame.sample_rate != initial_rates[index]
            if is_extrapolated and has_rate_changed[index]:
                frame.pts = None
            yield index, frame


def _convert_frames(
    frames: Iterator[tuple[int, AudioFrame]],
    sample_rate: int,
    channel_counts: tuple[int, ...],
    decode_errors: list[str],
    *,
    start_time: float,
    low_latency: bool,
) -> DecodedAudio:
    """Join the `frames` of streams with `channel_counts` into blocks at `sample_rate` Hz."""
    warnings: list[str] = []
    converters = [FrameConverter(sample_rate, count, start_time, warnings) for count in channel_counts]
    block_size = compute_block_size(sample_rate, sum(channel_counts))
    return DecodedAudio(
        sample_rate,
        sum(channel_counts),
        merge_frames(frames, converters, block_size, low_latency=low_latency),
        decode_errors=decode_errors,
        warnings=warnings,
        stream_channel_counts=channel_counts,
    )
