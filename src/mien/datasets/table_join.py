"""Matching of the rows of a feature table to the clips of corpora."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from mien.corpus.entries import Corpus, Entry, build_findings
from mien.datasets.feature_table import FeatureTable
from mien.errors import InputError

_START_TOLERANCE_SECONDS = 0.006  # above the error of rounding to two decimals

type _PathParts = tuple[str, ...]


def join_feature_table(corpora: Sequence[Corpus], table: FeatureTable, key: str) -> list[Corpus]:
    """Store each clip's row of `table` in `Entry.table_features`.

    A row matches a clip if its file is the end of the clip's path, with or without the extension.

    Parameters
    ----------
    corpora : sequence of Corpus
        All training and test corpora, so that no row is silently used for two clips.
    table : FeatureTable
    key : str
        The feature key to store the rows under.

    Returns
    -------
    list of Corpus
        Without the clips that have no complete row, which a finding lists.

    Raises
    ------
    InputError
        If a match is ambiguous, or a corpus has none.
    """
    rows_by_path = defaultdict(list)
    for row, file in enumerate(table.files):
        rows_by_path[_split_path(file)].append(row)
    entry_by_row: dict[int, Entry] = {}
    joined_corpora = []
    for corpus in corpora:
        entries, unmatched_clips = [], []
        for entry in corpus.entries:
            matched_row = _find_row(table, rows_by_path, entry)
            if matched_row is None or not np.isfinite(table.values[matched_row]).all():
                unmatched_clips.append(entry.name)
                continue
            if (other := entry_by_row.setdefault(matched_row, entry)).clip_key != entry.clip_key:
                cause = f"the row '{table.files[matched_row]}' matches both {other.name} and {entry.name}"
                raise InputError(table.name, f"{cause}; give longer paths, or 'start' and 'channel' columns")
            entries.append(
                replace(entry, table_features={**entry.table_features, key: table.values[matched_row]})
            )
        if not entries:
            raise InputError(
                table.name,
                f"has no complete row for any clip of {corpus.name}; its files, such as '{table.files[0]}', "
                f"must be the ends of paths such as '{corpus.entries[0].file}'",
            )
        findings = [
            *corpus.findings,
            *build_findings(
                "skipped", f"skipped {{}} without a complete row in {table.name}", unmatched_clips
            ),
            *build_findings(
                "metadata", f"ignored {{}} of {table.name} as metadata", table.ignored_columns, "column"
            ),
        ]
        joined_corpora.append(replace(corpus, entries=entries, findings=findings))
    return joined_corpora


def _split_path(path: str) -> _PathParts:
    """Split a POSIX or Windows path into its components, without leading `..`."""
    parts = PurePosixPath(os.path.normpath(path.replace("\\", "/"))).parts
    return tuple(part for part in parts if part != "..")


def _find_row(table: FeatureTable, rows_by_path: Mapping[_PathParts, list[int]], entry: Entry) -> int | None:
    """Find the row with the longest matching path, and with the start and the channel of `entry`."""
    suffixes = []
    for path in (entry.file, os.path.realpath(entry.file)):
        for parts in (_split_path(path), _split_path(os.path.splitext(path)[0])):  # noqa: PTH122
            suffixes += [parts[index:] for index in range(len(parts))]
    matching_suffixes = [suffix for suffix in suffixes if suffix in rows_by_path]
    if not matching_suffixes:
        return None
    rows = np.array(rows_by_path[max(matching_suffixes, key=len)])
    if table.starts is not None and (entry.start, entry.end) != (None, None):
        rows = rows[np.abs(table.starts[rows] - (entry.start or 0)) < _START_TOLERANCE_SECONDS]
    if table.channels is not None and entry.channel is not None:
        rows = rows[table.channels[rows] == entry.channel]
    if len(rows) > 1 and len(np.unique(table.values[rows], axis=0)) > 1:
        cause = f"has {len(rows)} different rows for {entry.name}"
        raise InputError(table.name, f"{cause}; a feature table must have one row per clip")
    return int(rows[0]) if len(rows) else None
