"""The options that adapt a user's own corpus: column roles, label mapping and regression targets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mien.emotions import canonicalize_label
from mien.errors import UsageError
from mien.formats.column_aliases import END_ALIASES, SPEAKER_ALIASES, START_ALIASES
from mien.models.rating_head import DIMENSIONS
from mien.storage.tables import normalize_column_name

COLUMN_ALIASES = {
    "file": (
        *("path", "file_path", "filepath", "file_name", "filename"),
        *("audio_path", "audio_filepath", "audio_file", "audio", "wav_path", "wav_file", "wav"),
        *("video_path", "video_file", "video", "recording", "clip"),
    ),
    "emotion": ("label", "emotion_label", "emotions", "labels", "class", "category", "target"),
    "speaker": SPEAKER_ALIASES,
    "start": START_ALIASES,
    "end": tuple(alias for alias in END_ALIASES if alias != "offset"),  # `offset` can also be the start
    "channel": ("channel_id", "channel_number", "audio_channel"),
}
ROLES = (*COLUMN_ALIASES, "duration", "landmarks", "phones", *DIMENSIONS)

type Assignments = Mapping[Any, Any] | str | Iterable[str]
"""A mapping, or strings of the form `KEY=VALUE`."""


@dataclass(frozen=True)
class CorpusOptions:
    """How to read a corpus.

    Attributes
    ----------
    columns : mapping of str to str
        The normalized column name of each role that does not use its default names.
    labels : mapping of str to str
        The replacement of each canonical label. An empty one excludes the clips.
    targets : tuple of str
        Numeric columns, as the user spelled them. If there are any, a clip needs no label.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    targets: tuple[str, ...] = ()


DEFAULT_CORPUS_OPTIONS = CorpusOptions()


def parse_corpus_options(
    columns: Assignments | None, labels: Assignments | None, target: str | Iterable[str] | None
) -> CorpusOptions:
    """Validate and normalize the arguments of `mien.train` and `mien.evaluate` that have these names."""
    column_pairs = [
        (_parse_role(role, name), normalize_column_name(name))
        for role, name in _parse_assignments(columns, "--column", "ROLE=NAME")
    ]
    label_pairs = [
        (canonicalize_label(old), canonicalize_label(new))
        for old, new in _parse_assignments(labels, "--label", "OLD=NEW")
    ]
    targets = {normalize_column_name(name): name for name in parse_names(target, "target")}
    if target is not None and (not targets or "" in targets):
        raise UsageError(f"--target must name one column or more, got {target!r:.80}")
    return CorpusOptions(
        _build_mapping(column_pairs, "--column"),
        _build_mapping(label_pairs, "--label"),
        tuple(targets.values()),
    )


def parse_names(names: str | Iterable[str] | None, parameter_name: str) -> list[str]:
    """Split one or more comma-separated strings into non-empty names."""
    if names is None:
        return []
    return [
        name.strip()
        for text in _list_strings(names, parameter_name)
        for name in text.split(",")
        if name.strip()
    ]


def _list_strings(value: object, parameter_name: str) -> list[str]:
    """Convert a string or an iterable of strings to a list, or raise `UsageError`."""
    items: list[Any] = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(item, str) for item in items):
        raise UsageError(f"{parameter_name} must be a string or an iterable of strings, got {value!r:.80}")
    return items


def _parse_assignments(assignments: Assignments | None, option: str, form: str) -> list[tuple[str, str]]:
    """Return the keys and values as text. One string can hold several comma-separated assignments."""
    if assignments is None:
        return []
    if isinstance(assignments, Mapping):
        return [(str(key), "" if value is None else str(value)) for key, value in assignments.items()]
    pairs = []
    for text in _list_strings(assignments, option):
        for assignment in text.split(",") if text.count("=") > 1 else [text]:
            key, separator, value = assignment.partition("=")
            if not separator or not key.strip():
                raise UsageError(f"{option} must have the form {form}, got {assignment!r:.80}")
            pairs.append((key, value))
    return pairs


def _parse_role(text: str, column_name: str) -> str:
    """Return the role that `text` or one of its aliases names, and check that it has a `column_name`."""
    name = normalize_column_name(text)
    role = next((role for role in ROLES if name in (role, *COLUMN_ALIASES.get(role, ()))), None)
    if role is None:
        raise UsageError(f"in --column ROLE=NAME, ROLE must be one of {', '.join(ROLES)}, got {text!r:.80}")
    if not normalize_column_name(column_name):
        raise UsageError(
            f"in --column {role}=NAME, NAME must have a letter or a digit, got {column_name!r:.80}"
        )
    return role


def _build_mapping(pairs: Iterable[tuple[str, str]], option: str) -> dict[str, str]:
    """Convert `pairs` to a dictionary, or raise `UsageError` if a key has two values."""
    mapping: dict[str, str] = {}
    for key, value in pairs:
        if mapping.setdefault(key, value) != value:
            raise UsageError(f"{option} must give '{key}' one value, got '{mapping[key]}' and '{value}'")
    return mapping
