"""A corpus as a list of labelled clips, and the findings of its audit."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

_MAX_LISTED_ITEMS = 3


@dataclass(frozen=True)
class Entry:
    """The metadata of one clip. Paths are absolute.

    Attributes
    ----------
    name : str
        Identifies the clip in messages.
    file : str
        The recording.
    label : str
        Can be empty if the clip has `ratings`.
    speaker : str
        Empty if unknown.
    start, end : float or None
        The time range within the recording, in seconds.
    phones, landmarks : str or None
        Files with phone labels and facial landmarks.
    video : str or None
        The video file, if the corpus stores it separately from the audio.
    columns : mapping of str to str
        Other metadata, such as `sex` or `sentence`.
    channel : int or None
        The audio channel, numbered from 1. None mixes all channels.
    ratings : mapping of str to float
        The value of each regression target.
    table_features : mapping of str to ndarray
        The clip's row of each of the user's feature tables, by feature key.
    """

    name: str
    file: str
    label: str
    speaker: str = ""
    start: float | None = None
    end: float | None = None
    phones: str | None = None
    landmarks: str | None = None
    video: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    channel: int | None = None
    ratings: Mapping[str, float] = field(default_factory=dict)
    table_features: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False, repr=False)

    @property
    def clip_key(self) -> tuple[str, float | None, float | None, int | None]:
        """The recording, time range and channel, which are equal for two entries of one clip."""
        return os.path.normpath(self.file), self.start, self.end, self.channel

    @property
    def paths(self) -> list[str]:
        """Every file that the entry refers to."""
        return [path for path in (self.file, self.phones, self.landmarks, self.video) if path]


@dataclass(frozen=True)
class Finding:
    """One result of the audit.

    Attributes
    ----------
    kind : str
        The category, such as `missing`, `duplicate` or `rare`.
    message : str
    items : sequence of str
        The clips, labels or manifest lines that it applies to.
    """

    kind: str
    message: str
    items: Sequence[str] = ()

    @property
    def is_failure(self) -> bool:
        """Whether input could not be read, which ends a command with exit status 1."""
        return self.kind in ("missing", "unreadable")

    def __str__(self) -> str:
        if not self.items:
            return self.message
        listed_items = list(self.items[:_MAX_LISTED_ITEMS])
        if len(self.items) > _MAX_LISTED_ITEMS:
            listed_items.append(f"and {len(self.items) - _MAX_LISTED_ITEMS} more")
        return f"{self.message}: {'; '.join(listed_items)}"


@dataclass(frozen=True)
class Corpus:
    """A list of labelled clips.

    Attributes
    ----------
    name : str
        The path that the user gave, or a name for a data frame.
    entries : sequence of Entry
    credits : tuple of str
        Citations and licences of the public corpora that the clips belong to.
    findings : sequence of Finding
        Problems found in the metadata.
    manifest : str or None
        Path of the manifest, if there is one.
    """

    name: str
    entries: Sequence[Entry]
    credits: tuple[str, ...] = ()
    findings: Sequence[Finding] = ()
    manifest: str | None = None

    @property
    def paths(self) -> list[str]:
        """Every input file, none of which an output may overwrite."""
        return [self.manifest or self.name, *(path for entry in self.entries for path in entry.paths)]

    def filter_labels(self, labels: Collection[str] | None, reason: str) -> Corpus:
        """Keep the clips with one of `labels`, or all for None. A finding gives `reason` for the rest."""
        if labels is None:
            return self
        skipped_labels = [entry.label for entry in self.entries if entry.label not in labels]
        if not skipped_labels:
            return self
        label_names = ", ".join(sorted({label or "nothing" for label in skipped_labels}))
        clip_count = format_count(len(skipped_labels), "clip")
        finding = Finding("skipped", f"skipped {clip_count} labelled {label_names}, {reason}")
        kept_entries = [entry for entry in self.entries if entry.label in labels]
        return replace(self, entries=kept_entries, findings=[*self.findings, finding])


def format_count(count: int, noun: str) -> str:
    """Format `count` with a regular singular or plural `noun`, such as `1 clip` or `1,200 clips`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def build_findings(kind: str, template: str, items: Sequence[str], noun: str = "clip") -> list[Finding]:
    """Build one finding about `items`, or none without items. Their count replaces `{}` in `template`."""
    if not items:
        return []
    return [Finding(kind, template.replace("{}", format_count(len(items), noun), 1), items)]
