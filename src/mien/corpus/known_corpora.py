"""Public corpora, identified by their file name patterns."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePath

from mien.emotions import canonicalize_label


@dataclass(frozen=True)
class ParsedFilename:
    """The metadata in a file name. Files that hold one take in different formats have the same `take_id`."""

    take_id: str
    speaker: str
    label: str
    columns: dict[str, str]
    has_audio: bool = True


@dataclass(frozen=True)
class CorpusSpec:
    """The file name pattern of a public corpus, the parser of its groups, and its citation and licence."""

    name: str
    pattern: str
    """Matched in lower case against the end of the path, without its suffix."""
    parse: Callable[..., ParsedFilename]
    credit: str
    conflicting_pattern: str | None = None
    """Matches names that only another corpus with the same naming scheme has."""


def _parse_emodb(speaker: str, sentence: str, emotion_code: str, version: str) -> ParsedFilename:
    labels = ("anger", "boredom", "disgust", "fear", "happiness", "sadness", "neutral")
    sex = "male" if speaker in ("03", "10", "11", "12", "15") else "female"
    take_id = f"{speaker}{sentence}{emotion_code}{version}"
    return ParsedFilename(
        take_id, speaker, labels["wleaftn".index(emotion_code)], {"sex": sex, "sentence": sentence}
    )


def _parse_ravdess(
    mode: str, channel: str, emotion: str, level: str, sentence: str, repetition: str, actor: str
) -> ParsedFilename:
    labels = ("neutral", "calm", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
    columns = {
        "sex": "male" if int(actor) % 2 else "female",
        "sentence": f"0{sentence}",
        "level": "normal" if level == "1" else "strong",
        "channel": "speech" if channel == "1" else "song",
    }
    take_id = "".join((channel, emotion, level, sentence, repetition, actor))
    return ParsedFilename(take_id, actor, labels[int(emotion) - 1], columns, has_audio=mode != "2")


def _parse_cremad(actor: str, sentence: str, emotion: str, level: str) -> ParsedFilename:
    columns = {"sentence": sentence.upper(), "level": level.upper().ljust(2, "X")}
    return ParsedFilename(
        f"{actor}{sentence}{emotion}{columns['level']}", actor, canonicalize_label(emotion), columns
    )


def _parse_savee(actor: str, emotion_code: str, number: str) -> ParsedFilename:
    labels = {"a": "anger", "d": "disgust", "f": "fear", "h": "happiness", "n": "neutral", "sa": "sadness"}
    return ParsedFilename(
        f"{actor}{emotion_code}{int(number)}",
        actor.upper(),
        labels.get(emotion_code, "surprise"),
        {"sex": "male"},
    )


def _parse_tess(age: str, word: str, emotion: str) -> ParsedFilename:
    label = "surprise" if emotion == "ps" else canonicalize_label(emotion)
    return ParsedFilename(f"{age}{word}{emotion}", f"{age.upper()}AF", label, {"sex": "female", "word": word})


KNOWN_CORPORA = (
    CorpusSpec(
        "EmoDB",
        r"(03|0[89]|1[0-6])([ab]\d\d)([wleaftn])([a-z])",
        _parse_emodb,
        "Berlin Database of Emotional Speech: Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss 2005 (CC0)",
    ),
    CorpusSpec(
        "RAVDESS",
        r"0([123])-0([12])-0([1-8])-0([12])-0([12])-0([12])-([012]\d)",
        _parse_ravdess,
        "RAVDESS: Livingstone and Russo 2018 (CC BY-NC-SA 4.0)",
        # BanglaSER has a third sentence, a third repetition, and actors above 24.
        conflicting_pattern=r"(\d\d-){4}(03-\d\d-\d\d|\d\d-03-\d\d|\d\d-\d\d-(2[5-9]|3\d))",
    ),
    CorpusSpec(
        "CREMA-D",
        r"(10\d\d)_([a-z]{3})_(ang|dis|fea|hap|neu|sad)_(lo|md|hi|xx?)",
        _parse_cremad,
        "CREMA-D: Cao, Cooper, Keutmann, Gur, Nenkova and Verma 2014 (ODbL 1.0, contents DbCL 1.0)",
    ),
    CorpusSpec(
        "SAVEE",
        r"(dc|je|jk|kl)[/_](a|d|f|h|n|sa|su)(\d\d?)",
        _parse_savee,
        "SAVEE: Haq and Jackson, University of Surrey (for research)",
    ),
    CorpusSpec(
        "TESS",
        r"([oy])af?_([a-z]+)_(angry|disgust|fear|happy|neutral|ps|sad)",
        _parse_tess,
        "Toronto Emotional Speech Set: Pichora-Fuller and Dupuis, University of Toronto (non-commercial)",
    ),
)


_MIN_JAVANESE_MATCHES = 24
_JAVANESE_CREDIT = (
    "Javanese emotion videos: Ardy Seto 2022, github.com/2black0/video-emotion-recognition-javanese (MIT)"
)


def identify_file(file: str) -> tuple[CorpusSpec, ParsedFilename] | None:
    """Return the public corpus whose pattern matches the path `file` and the parsed name, or None."""
    path = PurePath(file.lower())
    path_end = f"{path.parent.name}/{path.stem}"
    for spec in KNOWN_CORPORA:
        if match := re.search(f"(?:^|/){spec.pattern}$", path_end):
            return spec, spec.parse(*match.groups())
    return None


def identify_files(files: Collection[str]) -> dict[str, tuple[CorpusSpec, ParsedFilename]]:
    """Apply `identify_file` to each path, except where a name in its directory contradicts the match."""
    paths = [PurePath(file) for file in files]
    conflicts = {
        (spec.name, path.parent)
        for spec in KNOWN_CORPORA
        for path in paths
        if spec.conflicting_pattern and re.fullmatch(spec.conflicting_pattern, path.stem)
    }
    return {
        file: match
        for file, path in zip(files, paths, strict=True)
        if (match := identify_file(file)) and (match[0].name, path.parent) not in conflicts
    }


def includes_corpus_credit(name: str, credits: Collection[str]) -> bool:
    """Return whether `credits` include the credit of the public corpus `name`."""
    return any(spec.name == name and spec.credit in credits for spec in KNOWN_CORPORA)


def find_credits(files: list[str]) -> tuple[str, ...]:
    """Return the credit of each public corpus that at least one of the paths `files` belongs to."""
    credits = dict.fromkeys(spec.credit for spec, _ in identify_files(files).values())
    # This pattern is generic, so a few matches do not identify the corpus.
    match_count = sum(bool(re.search(r"[/\\](0\d|10)-0[1-4]-0[1-6]_01\.mp4$", file)) for file in files)
    if match_count >= _MIN_JAVANESE_MATCHES:
        credits[_JAVANESE_CREDIT] = None
    return tuple(credits)
