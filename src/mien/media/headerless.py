"""Headerless telephony formats, whose codec and sample rate follow from the file extension."""

from dataclasses import dataclass, field
from pathlib import PurePath


@dataclass(frozen=True)
class HeaderlessFormat:
    """An FFmpeg demuxer for mono audio without a header, and the demuxer's options."""

    demuxer: str
    options: dict[str, str] = field(default_factory=dict)


def _build_pcm_format(demuxer: str, sample_rate: int) -> HeaderlessFormat:
    """Describe mono PCM at `sample_rate` Hz."""
    return HeaderlessFormat(demuxer, {"sample_rate": str(sample_rate), "ch_layout": "mono"})


# The extensions are those of Asterisk, FreeSWITCH and SoX.
HEADERLESS_FORMATS = {
    **dict.fromkeys((".ulaw", ".ul", ".ulw", ".mu", ".mulaw", ".pcmu"), _build_pcm_format("mulaw", 8000)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma"), _build_pcm_format("alaw", 8000)),
    **dict.fromkeys((".sln", ".slin", ".sln8"), _build_pcm_format("s16le", 8000)),
    **{f".sln{khz}": _build_pcm_format("s16le", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln44": _build_pcm_format("s16le", 44100),
    **dict.fromkeys((".g722", ".722"), HeaderlessFormat("g722")),
    ".g723": HeaderlessFormat("g723_1"),
    ".g729": HeaderlessFormat("g729"),
    ".gsm": HeaderlessFormat("gsm"),
}


def get_headerless_format(name: str) -> HeaderlessFormat | None:
    """Return the format that the extension of the filename `name` implies, or None."""
    return HEADERLESS_FORMATS.get(PurePath(name).suffix.lower())
