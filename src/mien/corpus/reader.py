"""Reading of a corpus from a manifest, a directory or a data frame."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from mien.corpus.directory_layout import read_directory
from mien.corpus.entries import Corpus
from mien.corpus.known_corpora import find_credits
from mien.corpus.labels import map_labels
from mien.corpus.manifest import read_manifest
from mien.corpus.manifest_table import ManifestSource, is_data_frame, read_header
from mien.corpus.options import DEFAULT_CORPUS_OPTIONS, CorpusOptions
from mien.errors import InputError, UsageError
from mien.media.source import MEDIA_SUFFIXES
from mien.storage.files import StrPath
from mien.storage.tables import normalize_column_name

if TYPE_CHECKING:
    import pandas as pd

type CorpusSource = StrPath | pd.DataFrame

_MANIFEST_NAMES = ("manifest.csv", "manifest.tsv", "manifest.xlsx")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")


def read_corpus(corpus: CorpusSource) -> Corpus:
    """Read one corpus with `read_corpora` and the default options."""
    return read_corpora([corpus])[0]


def list_corpus_sources(corpora: CorpusSource | Iterable[CorpusSource]) -> list[CorpusSource]:
    """Return the distinct paths and data frames in `corpora`, which is one of them or several."""
    is_single = isinstance(corpora, str) or is_data_frame(corpora) or not isinstance(corpora, Iterable)
    sources: dict[Path | int, CorpusSource] = {}
    for source in [corpora] if is_single else corpora:  # type: ignore[union-attr]
        if is_data_frame(source):
            sources[id(source)] = source
        elif isinstance(source, str | os.PathLike):
            sources[Path(source).resolve()] = source
        else:
            raise UsageError(f"a corpus must be a path or a DataFrame, got {type(source).__name__}")
    if not sources:
        raise UsageError("corpora must contain at least one corpus, got none")
    return list(sources.values())


def read_corpora(
    sources: Sequence[CorpusSource], options: CorpusOptions = DEFAULT_CORPUS_OPTIONS
) -> list[Corpus]:
    """Read the metadata of corpora, without opening their recordings.

    Parameters
    ----------
    sources : sequence of path-like or DataFrame
        Each is a manifest, a directory that contains one, a directory with one subdirectory per label, a
        known public corpus as downloaded, or a data frame with a manifest's columns.
    options : CorpusOptions
        With several corpora, a column mapping applies to those that have the column.

    Returns
    -------
    list of Corpus

    Raises
    ------
    InputError
        If a source is none of those, lacks a required column, or has no labelled clip.
    """
    corpora, unused_columns = [], dict(options.columns)
    for number, source in enumerate(sources, 1):
        frame_name = "DataFrame" if len(sources) == 1 else f"DataFrame {number}"
        name = frame_name if is_data_frame(source) else str(Path(source))
        try:
            manifest = source if is_data_frame(source) else _find_manifest(Path(source))
            own_options = options if len(sources) == 1 else _restrict_columns(options, manifest)
            corpora.append(_read_source(name, manifest, own_options))
        except OSError as error:
            raise InputError.from_os_error(name, error) from error
        for role in own_options.columns:
            unused_columns.pop(role, None)
    for role, column in unused_columns.items():
        names = ", ".join(corpus.name for corpus in corpora)
        raise InputError(names, f"no corpus has the column '{column}', which --column {role} selects")
    return map_labels(corpora, options.labels) if options.labels else corpora


def _restrict_columns(options: CorpusOptions, manifest: ManifestSource | None) -> CorpusOptions:
    """Keep the column mappings whose column `manifest` has."""
    if manifest is None or not options.columns:
        return replace(options, columns={})
    header = set(map(normalize_column_name, read_header(manifest)))
    return replace(options, columns={role: name for role, name in options.columns.items() if name in header})


def _read_source(name: str, manifest: ManifestSource | None, options: CorpusOptions) -> Corpus:
    """Read `manifest`, or the directory `name` if it is None."""
    manifest_path = str(manifest) if isinstance(manifest, Path) else None
    if manifest is not None:
        entries, findings = read_manifest(manifest, manifest_path or name, options)
    elif options.targets or options.columns:
        raise InputError(name, "contains no manifest.csv, whose columns --target and --column select")
    else:
        entries, findings = read_directory(Path(name))
    if not entries:
        required_value = f"clip with {' and '.join(options.targets)}" if options.targets else "labelled clips"
        raise InputError(name, f"lists no {required_value}")
    credits = find_credits([entry.file for entry in entries])
    return Corpus(name, entries, credits, findings, manifest_path)


def _find_manifest(path: Path) -> Path | None:
    """Return the manifest that `path` is or contains, or None for a directory without one."""
    if path.is_dir():
        manifests = sorted(child for child in path.iterdir() if child.name.lower() in _MANIFEST_NAMES)
        if len(manifests) > 1:
            names = f"{manifests[0].name} and {manifests[1].name}"
            raise InputError(path, f"contains both {names}; give the path of one")
        return manifests[0] if manifests else None
    if path.suffix.lower() in MEDIA_SUFFIXES:
        raise InputError(path, "is one recording; a corpus is a manifest or a directory")
    if path.suffix.lower() in _ARCHIVE_SUFFIXES:
        raise InputError(path, "is an archive; unpack it, and give the path of the directory")
    return path
