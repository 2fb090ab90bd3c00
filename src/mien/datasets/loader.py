"""Loading of corpora into an audited dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien.corpus.entries import Corpus, Entry, Finding, build_findings, format_count
from mien.datasets.audit import (
    ProbesByModality,
    audit_duplicates,
    audit_files,
    audit_labels,
    get_fingerprints,
)
from mien.datasets.dataset import TABLE_KEY_PREFIX, Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.extraction_task import Probe
from mien.datasets.feature_cache import FeatureCache
from mien.datasets.fingerprint import match_fingerprints
from mien.errors import InputError


@dataclass(frozen=True)
class LoadedDataset:
    """A dataset, the findings of its audit, and the fingerprints of every modality of its clips."""

    dataset: Dataset
    findings: list[Finding]
    fingerprints: np.ndarray


def load_dataset(
    corpora: Sequence[Corpus],
    keys: Mapping[str, Sequence[str]],
    execution: ExecutionOptions,
    *,
    keep_silence: bool = False,
    training_fingerprints: np.ndarray | None = None,
    reject_overlap: bool = False,
) -> LoadedDataset:
    """Audit `corpora` and load the features of the clips that pass.

    Parameters
    ----------
    corpora : sequence of Corpus
    keys : mapping of str to sequence of str
        The feature keys to load for each modality. Those of a user's table are read from the entries.
    execution : ExecutionOptions
    keep_silence : bool
        Keep silence and phone labels, as the papers do. `analyze` gives a model neither.
    training_fingerprints : ndarray of uint64, optional
        Fingerprints of a model's training clips. Matching clips are excluded.
    reject_overlap : bool
        Raise `InputError` for a matching clip instead of excluding it.

    Returns
    -------
    LoadedDataset
    """
    name = ", ".join(corpus.name for corpus in corpora)
    entries, corpus_names = _merge_corpora(corpora, keep_phones=keep_silence)
    findings = [
        replace(finding, message=f"{corpus.name}: {finding.message}") if len(corpora) > 1 else finding
        for corpus in corpora
        for finding in corpus.findings
    ]
    caches = {}
    for modality, modality_keys in keys.items():
        extracted_keys = [key for key in modality_keys if not key.startswith(TABLE_KEY_PREFIX)]
        caches[modality] = FeatureCache(entries, modality, extracted_keys, keep_silence)
    for cache in caches.values():
        cache.extract_missing_features(
            jobs=execution.jobs, scheduler=execution.scheduler, progress=execution.progress
        )
    probes = _drop_absent_modalities({modality: cache.probes for modality, cache in caches.items()})

    rows, file_findings = audit_files(entries, probes)
    findings += file_findings
    fingerprints = get_fingerprints(probes, rows)
    if (
        training_fingerprints is not None
        and (is_overlap := match_fingerprints(fingerprints, training_fingerprints)).any()
    ):
        clip_names = [entries[row].name for row in rows[is_overlap]]
        if reject_overlap or is_overlap.all():
            clip_count = format_count(len(clip_names), "clip")
            cause = f"holds {clip_count} that the model is trained on, such as {clip_names[0]}"
            raise InputError(name, f"{cause}; a test set must exclude training clips")
        findings += build_findings("duplicate", "left out {} that the training set also has", clip_names)
        rows, fingerprints = rows[~is_overlap], fingerprints[~is_overlap]
    is_kept, duplicate_findings = audit_duplicates([entries[row] for row in rows], fingerprints)
    rows = rows[is_kept]
    findings += duplicate_findings
    if not len(rows):
        raise InputError(name, "; ".join(["has no clip that can be used", *map(str, findings[-2:])]))
    kept_entries = [entries[row] for row in rows]
    labels = np.array([entry.label for entry in kept_entries])
    speakers = np.array([entry.speaker for entry in kept_entries])
    ratings = {
        target: np.array([entry.ratings[target] for entry in kept_entries])
        for target in kept_entries[0].ratings
    }
    if not ratings:
        findings += audit_labels(labels, speakers)
    execution.report_findings(findings)

    masks = {
        modality: np.array([not cache.probes[row].fault for row in rows])
        for modality, cache in caches.items()
    }
    layout = _get_common_layout(name, probes, rows)
    features = {
        key: caches[modality].read_batch(key, rows) for modality in probes for key in caches[modality].keys
    }
    for key in kept_entries[0].table_features:
        features[key] = np.array([entry.table_features[key] for entry in kept_entries])
    dataset = Dataset(
        features, labels, speakers, corpus_names[rows], _build_columns(kept_entries), masks, layout, ratings
    )
    modality_fingerprints = [
        get_fingerprints({modality: probes[modality]}, rows[masks[modality]]) for modality in probes
    ]
    return LoadedDataset(dataset, findings, np.vstack(modality_fingerprints))


def read_audio_fingerprints(corpus: Corpus, execution: ExecutionOptions) -> np.ndarray:
    """Return the audio fingerprints of the usable clips, of shape (clips, 8), without extracting features."""
    cache = FeatureCache(corpus.entries, "voice", (), keep_silence=False)
    cache.extract_missing_features(
        jobs=execution.jobs, scheduler=execution.scheduler, progress=execution.progress
    )
    return get_fingerprints(
        {"voice": cache.probes}, np.flatnonzero([not probe.fault for probe in cache.probes])
    )


def _drop_absent_modalities(probes: ProbesByModality) -> ProbesByModality:
    """Treat a corpus of videos without any face as an audio corpus, unless only faces were requested."""

    def is_absent(modality_probes: Sequence[Probe]) -> bool:
        faults = {probe.fault for probe in modality_probes}
        return "faceless" in faults and all(faults)

    return {modality: probes[modality] for modality in probes if not is_absent(probes[modality])} or probes


def _get_common_layout(name: str, probes: ProbesByModality, rows: np.ndarray) -> str | None:
    """Return the landmark layout of the faces in `rows`, or raise `InputError` if there are several."""
    if "face" not in probes:
        return None
    layouts = sorted({layout for row in rows if (layout := probes["face"][row].layout)})
    if len(layouts) > 1:
        raise InputError(name, f"mixes the face layouts {' and '.join(layouts)}; use one, or --use voice")
    return layouts[0] if layouts else None


def _merge_corpora(corpora: Sequence[Corpus], keep_phones: bool) -> tuple[list[Entry], np.ndarray]:
    """Return all entries, with clip and speaker names unique across corpora, and each one's corpus name."""
    paths = [Path(corpus.manifest or corpus.name).absolute() for corpus in corpora]
    names = [path.parent.name if path.stem.lower() == "manifest" else path.stem for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    entries = []
    for corpus, name in zip(corpora, names, strict=True):
        prefix = f"{name}: " if len(corpora) > 1 else ""
        entries += [
            replace(
                entry,
                name=prefix + entry.name,
                speaker=prefix + entry.speaker,
                phones=entry.phones if keep_phones else None,
            )
            for entry in corpus.entries
        ]
    return entries, np.repeat(names, [len(corpus.entries) for corpus in corpora])


def _build_columns(entries: Sequence[Entry]) -> dict[str, np.ndarray]:
    # Object arrays, since fixed-width strings would give every row the length of the longest transcript.
    names = dict.fromkeys(name for entry in entries for name in entry.columns)
    columns = {name: np.array([entry.columns.get(name, "") for entry in entries], object) for name in names}
    columns["clip"] = np.array([entry.name for entry in entries], object)
    columns["file"] = np.array([entry.video or entry.file for entry in entries], object)
    columns["landmarks"] = np.array([entry.landmarks or "" for entry in entries], object)
    return columns
