"""Conversion of the annotation tiers of a TextGrid or an EAF document to turns."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mien.formats.turn_readers.fields import parse_display_name
from mien.timeline.turn import Turn, Word

type Interval = tuple[float, float, str]
type Tiers = Mapping[str, Sequence[Interval]]

_SPEAKER_TIER = re.compile(r"speakers?|turns?|diari[sz]ation", re.IGNORECASE)
_TEXT_TIER = re.compile(r"text|transcript(ion)?|utterances?|sentences?", re.IGNORECASE)
# Forced aligners name their tiers `words` or `SPEAKER - words`. ORT-MAU, KAN-MAU and MAU are those of MAUS.
_WORD_TIER = re.compile(r"(?:(.*?)(?: - |[-\s_/:.]))?(?:words?|ORT-MAU)", re.IGNORECASE)
_IGNORED_TIER = re.compile(r"(.*[\W_])?(phone(me)?s?|syllables?|confidence)|(KAN-)?MAU", re.IGNORECASE)
_EXPORTED_FACE_TRACK = re.compile(r"face \d+|(.+ )?both")
_SILENCE_LABELS = ("", "sil", "silent", "silence", "sp", "<sil>", "<p:>", "<eps>")
_MAX_WORD_PAUSE_SECONDS = 0.5


def convert_tiers(all_tiers: Tiers) -> list[Turn]:
    """Convert a speaker tier, whose labels are speakers, or else the tiers of each speaker, to turns."""
    if _is_export(all_tiers):
        return list(_iter_exported_turns(all_tiers))
    tiers = {name.strip(): _remove_silence(intervals) for name, intervals in all_tiers.items()}
    word_tiers = {match[1]: tiers[name] for name in tiers if (match := _WORD_TIER.fullmatch(name))}
    turn_tiers = [name for name in tiers if not (_WORD_TIER.fullmatch(name) or _IGNORED_TIER.fullmatch(name))]

    if speaker_tier := next(filter(_SPEAKER_TIER.fullmatch, tiers), None):
        text_tier = next(filter(_TEXT_TIER.fullmatch, tiers), "")
        turns = [Turn(*interval) for interval in tiers[speaker_tier]]
        return _attach_words(turns, word_tiers.get(None) or tiers.get(text_tier, []))

    turns = []
    for name in turn_tiers:
        speaker = name.removesuffix(" - utterances")
        tier_turns = [Turn(start, end, speaker, text=label) for start, end, label in tiers[name]]
        turns += _attach_words(tier_turns, word_tiers.get(speaker, []))
    speakers = {turn.speaker for turn in turns}
    for word_speaker, intervals in word_tiers.items():
        is_covered = word_speaker in speakers if word_speaker else bool(turns)
        if not is_covered:
            turns += _attach_words(_merge_intervals(intervals, word_speaker), intervals)
    return turns or _merge_intervals(next(iter(tiers.values()), []), None)


def _remove_silence(intervals: Sequence[Interval]) -> list[Interval]:
    """Return the sorted intervals whose label is not a silence marker, starting no earlier than 0."""
    return sorted(
        (max(0, start), end, label) for start, end, label in intervals if label.lower() not in _SILENCE_LABELS
    )


def _merge_intervals(intervals: Sequence[Interval], speaker: str | None) -> list[Turn]:
    """Merge the words or phones of one speaker into turns, which end at pauses."""
    turns: list[Turn] = []
    for start, end, _ in intervals:
        if turns and start - turns[-1].end < _MAX_WORD_PAUSE_SECONDS:
            turns[-1] = replace(turns[-1], end=end)
        else:
            turns.append(Turn(start, end, speaker))
    return turns


def _attach_words(turns: Sequence[Turn], intervals: Sequence[Interval]) -> list[Turn]:
    """Give each turn the labels whose midpoint it contains, as its words and, by default, its text."""
    words: list[Word] = sorted(((start + end) / 2, label) for start, end, label in intervals)
    results = []
    for turn in turns:
        turn_words = tuple(words[bisect_left(words, (turn.start,)) : bisect_left(words, (turn.end,))])
        text = turn.text or " ".join(word for _, word in turn_words)
        results.append(replace(turn, text=text, words=turn_words))
    return results


def _is_export(tiers: Tiers) -> bool:
    """Return whether the tiers begin as mien's own export does: a track, then its confidence."""
    names = list(tiers)
    return len(names) > 1 and names[1] == f"{names[0]} confidence"


def _iter_exported_turns(tiers: Tiers) -> Iterator[Turn]:
    """Yield the turns of the voice tracks in mien's own export, whose labels are emotions and not text."""
    for name, intervals in tiers.items():
        track_name = re.sub(r" \(\d+\)$", "", name)
        if f"{name} confidence" not in tiers or _EXPORTED_FACE_TRACK.fullmatch(track_name):
            continue
        texts = {start: text for start, _, text in tiers.get(f"{name} text", [])}
        for start, end, emotion in intervals:
            if emotion:
                yield Turn(start, end, parse_display_name(track_name), text=texts.get(start))
