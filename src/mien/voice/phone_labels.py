"""Readers of phone label files, and the voicing of phone symbols."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mien.errors import InputError
from mien.storage.files import StrPath
from mien.storage.text import read_text

PHONE_LABEL_SUFFIXES = (".textgrid", ".lablaut", ".lab", ".phones")
_PAUSE_LABELS = frozenset(("", "sil", "sp", "spn", "pau", "epi", "brth", "silence", "pause", "noise", "h#"))
_VOICELESS_SYMBOLS = frozenset("ptkfshxcqCSTWX?ʔʃʂθçχɸħɕʈɬʍʧʦ")  # SAMPA and IPA
_VOICELESS_ARPABET_SYMBOLS = frozenset(("P", "T", "K", "F", "S", "SH", "TH", "CH", "HH", "Q"))
_ARPABET_VOWEL_PATTERN = re.compile(r"(A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?")
_PHONE_TIER_PATTERN = re.compile(r"phon|laut|^mau$|^segments?$", re.IGNORECASE)
_NUMBER_PATTERN = r"\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_XLABEL_LINE_PATTERN = re.compile(rf"\s*({_NUMBER_PATTERN})\s+-?\d+(?:\s+(\S*).*)?")

type Interval = tuple[float, float, str]
type XlabelEntry = tuple[float, str]


@dataclass(frozen=True)
class Phone:
    """One phone of an utterance.

    Attributes
    ----------
    start, end : float
        Times in seconds.
    label : str
        Phone symbol. It is empty for an estimated phone.
    voiced : bool
        Whether the phone is voiced.
    """

    start: float
    end: float
    label: str
    voiced: bool


def read_phones(path: StrPath) -> tuple[Phone, ...]:
    """Read phone labels from a Praat TextGrid or an xlabel file.

    Labels may be SAMPA, IPA or ARPAbet, and determine whether a phone is voiced.

    Parameters
    ----------
    path : str or os.PathLike
        The label file. From a TextGrid, the interval tier with a name like `phones` is read, or else the
        only tier with short labels. In an xlabel file each time is the end of its phone, except in EmoDB's
        `.lablaut` files, where it is the start.

    Returns
    -------
    tuple of Phone
        The phones in time order, without pauses. Each has `start` and `end` in seconds, `label` and
        `voiced`.

    Raises
    ------
    InputError
        If the file cannot be read or parsed, or a TextGrid does not have exactly one phone tier.

    See Also
    --------
    estimate_phones : Estimate phone boundaries from audio.
    durations : Compute duration features from phones.
    """
    text = read_text(path)
    if "ooTextFile" in text[:200]:
        intervals = _read_phone_tier(path)
    elif Path(path).suffix.lower() == ".lablaut":
        intervals = _build_lablaut_intervals(_parse_xlabel(path, text))
    else:
        intervals = _build_xlabel_intervals(_parse_xlabel(path, text))
    intervals = [
        (start, end, label.strip()) for start, end, label in intervals if not _is_pause(label.strip())
    ]
    labels = [label for _, _, label in intervals]
    is_arpabet = all(map(str.isupper, labels)) and any(map(_ARPABET_VOWEL_PATTERN.fullmatch, labels))
    return tuple(
        Phone(start, end, label, _is_voiced(label, is_arpabet=is_arpabet)) for start, end, label in intervals
    )


def crop_phones(phones: Iterable[Phone], start: float, end: float) -> tuple[Phone, ...]:
    """Crop `phones` to the range from `start` to `end` seconds, with times relative to `start`."""
    return tuple(
        replace(phone, start=max(phone.start, start) - start, end=min(phone.end, end) - start)
        for phone in phones
        if phone.end > start and phone.start < end
    )


def _is_pause(label: str) -> bool:
    is_annotation = re.match(r"[<(\[]|\{.+\}$", label)  # an unmatched brace is a vowel in SAMPA
    return label.casefold() in _PAUSE_LABELS or bool(is_annotation) or not label.strip("._#*-")


def _is_voiced(label: str, *, is_arpabet: bool) -> bool:
    if is_arpabet:
        return re.split("[^A-Z]", label)[0] not in _VOICELESS_ARPABET_SYMBOLS
    symbol = label.lstrip("_!'\"%ˈˌ")
    is_devoiced = symbol.endswith("_0") or "\u0325" in unicodedata.normalize("NFD", symbol)
    return symbol in ("h\\", "hv") or not (is_devoiced or symbol[:1] in _VOICELESS_SYMBOLS)


def _read_phone_tier(path: StrPath) -> list[Interval]:
    from mien.formats.textgrid import read_tiers

    tiers = read_tiers(path)
    candidate_names = [name for name in tiers if _PHONE_TIER_PATTERN.search(name)]
    if not candidate_names:
        candidate_names = [name for name, tier in tiers.items() if _has_short_labels(tier)]
    if len(candidate_names) != 1:
        tier_names = ", ".join(f"'{name}'" for name in tiers) or "none"
        raise InputError(path, f"expected exactly one interval tier named 'phones', got {tier_names}")
    return tiers[candidate_names[0]]


def _has_short_labels(tier: Sequence[Interval]) -> bool:
    """Return whether the labels average at most two characters, as phones do and words do not."""
    label_lengths = [len(label.rstrip("012")) for _, _, label in tier if not _is_pause(label)]
    return 0 < sum(label_lengths) <= 2 * len(label_lengths)


def _parse_xlabel(path: StrPath, text: str) -> list[XlabelEntry]:
    """Parse the time and label of each line after the xlabel header."""
    lines = text.split("\n")
    header_line_count = next((number for number, line in enumerate(lines, 1) if line.strip() == "#"), None)
    if header_line_count is None:
        raise InputError(path, "neither a TextGrid nor an xlabel file, whose header ends with the line '#'")
    entries: list[XlabelEntry] = []
    for line_number, line in enumerate(lines[header_line_count:], header_line_count + 1):
        if not line.strip():
            continue
        match = _XLABEL_LINE_PATTERN.fullmatch(line.rstrip())
        if match is None:
            raise InputError(path, f"line {line_number} must have the fields time, color and label")
        time = float(match[1].replace(",", "."))
        if entries and time < entries[-1][0]:
            raise InputError(
                path, f"line {line_number}: times must not decrease, got {time} after {entries[-1][0]}"
            )
        entries.append((time, (match[2] or "").partition(";")[0]))
    return entries


def _build_xlabel_intervals(entries: Sequence[XlabelEntry]) -> list[Interval]:
    """Build intervals from standard xlabel entries, whose times are phone ends."""
    start_times = [0.0, *(time for time, _ in entries)]
    return [(start, end, label) for start, (end, label) in zip(start_times, entries, strict=False)]


def _build_lablaut_intervals(entries: Sequence[XlabelEntry]) -> list[Interval]:
    """Build intervals from EmoDB entries, whose times are phone starts.

    A burst, an aspiration or an isolated diacritic continues the current phone.
    """
    onsets: list[XlabelEntry] = []
    for time, label in entries:
        symbol = re.split(r"[-+,]", label)[0]
        is_release = symbol.startswith("!") or re.fullmatch(r".(asp|as|sap)", symbol)
        if is_release and (not onsets or _is_pause(onsets[-1][1])):
            onsets.append((time, symbol.lstrip("!")[:1]))  # the closure after a pause has no label
        elif symbol and not is_release:
            onsets.append((time, symbol))
    end_times = [time for time, _ in [*onsets[1:], *entries[-1:]]]
    return [
        (start, end, label) for (start, label), end in zip(onsets, end_times, strict=False) if end > start
    ]
