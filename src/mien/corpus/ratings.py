"""Numeric ratings as the targets of a corpus."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from mien.corpus.entries import Corpus, Entry, Finding, build_findings
from mien.corpus.labels import parse_number
from mien.errors import InputError
from mien.storage.tables import normalize_column_name


def parse_ratings(cells: Mapping[str, str], targets: Sequence[str]) -> dict[str, float]:
    """Parse the non-empty cells of `targets`. Raise `ValueError` for one that is not a number."""
    ratings = {}
    for target in targets:
        if text := cells[normalize_column_name(target)]:
            rating = parse_number(text)
            if rating is None:
                raise ValueError(
                    f"--target {target} must hold numbers, got {text!r:.40} "
                    "(for categories, use --column emotion=NAME)"
                )
            ratings[target] = rating
    return ratings


def average_repeated_ratings(entries: Sequence[Entry]) -> tuple[list[Entry], list[Finding]]:
    """Merge the entries of one clip, as in a table with a row per rater, by averaging their ratings."""
    entries_by_clip = defaultdict(list)
    for entry in entries:
        entries_by_clip[entry.clip_key].append(entry)
    merged_entries = []
    for first, *others in entries_by_clip.values():
        ratings = {
            target: fmean(entry.ratings[target] for entry in (first, *others)) for target in first.ratings
        }
        merged_entries.append(replace(first, ratings=ratings))
    repeated_clips = [group[0].name for group in entries_by_clip.values() if len(group) > 1]
    return merged_entries, build_findings(
        "averaged", "averaged the ratings of {} with several rows", repeated_clips
    )


def select_rated_clips(corpora: Sequence[Corpus], emotions: Sequence[str] | None) -> list[Corpus]:
    """Keep the clips of `emotions`, and turn labels into metadata. Reject constant ratings."""
    selected = []
    for corpus in corpora:
        filtered = corpus.filter_labels(emotions, "which --emotions leaves out")
        if not filtered.entries:
            raise InputError(corpus.name, "has no clip with a label that --emotions selects")
        for target, rating in filtered.entries[0].ratings.items():
            if all(entry.ratings[target] == rating for entry in filtered.entries):
                raise InputError(
                    corpus.name, f"--target {target} needs two values or more, got only {rating:g}"
                )
        entries = [
            replace(entry, label="", columns={**entry.columns, "emotion": entry.label})
            if entry.label
            else entry
            for entry in filtered.entries
        ]
        selected.append(replace(filtered, entries=entries))
    return selected
