"""Corpora without a manifest: a public corpus as downloaded, or one subdirectory per label."""

from collections import defaultdict
from pathlib import Path

from mien.corpus.entries import Entry, Finding, build_findings
from mien.corpus.known_corpora import CorpusSpec, ParsedFilename, identify_files
from mien.emotions import EMOTIONS, canonicalize_label
from mien.errors import InputError
from mien.media.source import expand_paths
from mien.storage.tables import read_table

_EMOTION_LABELS = {*EMOTIONS, "boredom", "calm", "positive", "negative"}
_LOSSLESS_SUFFIXES = (".wav", ".flac")
_VIDEO_SUFFIXES = (".mp4", ".flv", ".avi", ".mov", ".mkv", ".webm")


def read_directory(directory: Path) -> tuple[list[Entry], list[Finding]]:
    """Return the entries of the recordings under `directory`, and findings about skipped files."""
    root = directory.absolute()
    files = [Path(file) for file in expand_paths([root]) if "__MACOSX" not in file and Path(file) != root]
    if not files:
        raise InputError(directory, "contains no recordings and no manifest.csv")
    depth = _find_label_depth([file.relative_to(root).parts[:-1] for file in files])
    identified = {Path(file): match for file, match in identify_files(list(map(str, files))).items()}
    has_emotion_directories = depth is not None and any(
        _get_label(root, file, depth) in _EMOTION_LABELS for file in files
    )
    if 2 * len(identified) > len(files) and not has_emotion_directories:
        unmatched_files = [str(file.relative_to(root)) for file in files if file not in identified]
        names = " and ".join(dict.fromkeys(spec.name for spec, _ in identified.values()))
        return _build_public_corpus_entries(root, identified), [
            Finding("layout", f"read as {names}, based on its file names"),
            *build_findings(
                "unlabelled", "skipped {} with another file name pattern", unmatched_files, "file"
            ),
        ]
    if depth is None:
        raise InputError(
            directory,
            "has no labels: give a manifest, a directory per emotion, "
            "or EmoDB, RAVDESS, CREMA-D, SAVEE or TESS",
        )
    speakers = _get_speakers(identified)
    entries, unlabelled_files = [], []
    for file in files:
        relative_path = file.relative_to(root)
        if label := _get_label(root, file, depth):
            other_directories = [*relative_path.parts[:depth], *relative_path.parts[depth + 1 : -1]]
            columns = identified[file][1].columns if file in identified else {}
            columns = columns | ({"folder": "/".join(other_directories)} if other_directories else {})
            entries.append(
                Entry(str(relative_path), str(file), label, speakers.get(file, ""), columns=columns)
            )
        else:
            unlabelled_files.append(str(relative_path))
    return entries, build_findings(
        "unlabelled", "skipped {} outside the label directories", unlabelled_files, "file"
    )


def _get_label(root: Path, file: Path, depth: int) -> str:
    """Return the label that the directory at `depth` names, or an empty string for a shallower file."""
    return canonicalize_label("".join(file.relative_to(root).parts[:-1][depth : depth + 1]))


def _find_label_depth(parent_names: list[tuple[str, ...]]) -> int | None:
    """Find the depth with the most emotion names, or else the first depth with several directory names."""
    depths = range(max(map(len, parent_names)))
    names = [
        {canonicalize_label(parts[depth]) for parts in parent_names if len(parts) > depth} for depth in depths
    ]
    candidates = [depth for depth in depths if len(names[depth]) > 1]
    return max(candidates, key=lambda depth: len(names[depth] & _EMOTION_LABELS), default=None)


def _get_speakers(identified: dict[Path, tuple[CorpusSpec, ParsedFilename]]) -> dict[Path, str]:
    has_several_corpora = len({spec for spec, _ in identified.values()}) > 1
    return {
        file: f"{spec.name} {parsed.speaker}" if has_several_corpora else parsed.speaker
        for file, (spec, parsed) in identified.items()
    }


def _build_public_corpus_entries(
    root: Path, identified: dict[Path, tuple[CorpusSpec, ParsedFilename]]
) -> list[Entry]:
    """Build one entry per take, with its audio (lossless if available), its video and its phone labels."""
    files_by_take = defaultdict(list)
    for file, (spec, parsed) in identified.items():
        files_by_take[spec.name, parsed.take_id].append(file)
    phones = {file.stem[:7].lower(): str(file) for file in sorted(root.rglob("*.lablaut"))}
    demographics = {
        row.cells["actorid"]: {name: cell.lower() for name, cell in row.cells.items() if name != "actorid"}
        for table in root.rglob("VideoDemographics.csv")  # CREMA-D's
        for row in read_table(table, {}, ["actorid"])
    }
    speakers, entries = _get_speakers(identified), []
    for files in files_by_take.values():
        audio_file = max(
            files, key=lambda file: (identified[file][1].has_audio, file.suffix.lower() in _LOSSLESS_SUFFIXES)
        )
        video = next((str(file) for file in files if file.suffix.lower() in _VIDEO_SUFFIXES), None)
        parsed = identified[audio_file][1]
        entries.append(
            Entry(
                str(audio_file.relative_to(root)),
                str(audio_file),
                parsed.label,
                speakers[audio_file],
                phones=phones.get(parsed.take_id),
                video=video,
                columns=parsed.columns | demographics.get(parsed.speaker, {}),
            )
        )
    return entries
