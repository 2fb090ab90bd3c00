"""The audit of a corpus: faulty files, duplicates and rare labels."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mien.corpus.entries import Entry, Finding, build_findings, format_count
from mien.datasets.extraction_task import Probe
from mien.datasets.fingerprint import FINGERPRINT_WORD_COUNT, find_duplicates

type ProbesByModality = Mapping[str, Sequence[Probe]]
"""For each modality, one probe per entry."""

_QUIET_THRESHOLD_DBFS = -60
_MIN_CLIPS_PER_LABEL = 10
_MIN_FRACTION_OF_MEAN_CLASS_SIZE = 0.1
_FAULT_TEMPLATES = {
    "missing": "{} with a missing file",
    "unreadable": "{} that cannot be read",
    "silent": "{} with silent audio",
    "faceless": "{} without a face",
}


def audit_files(entries: Sequence[Entry], probes: ProbesByModality) -> tuple[np.ndarray, list[Finding]]:
    """Return the indices of the entries with at least one usable modality, and findings about all files."""
    usable_rows, warnings, quiet_clips = [], [], []
    items_by_fault = defaultdict(list)
    for row, entry in enumerate(entries):
        usable_modalities = [modality for modality in probes if not probes[modality][row].fault]
        faulty_probes = [probes[modality][row] for modality in probes if modality not in usable_modalities]
        if usable_modalities:
            usable_rows.append(row)
        else:
            faulty_probes = faulty_probes[:1]  # an excluded clip is reported once
        for probe in faulty_probes:
            items_by_fault[probe.fault, "".join(usable_modalities)].append(_format_fault(entry, probe))
        if "voice" in usable_modalities:
            voice_probe = probes["voice"][row]
            warnings += [f"{entry.name} ({warning})" for warning in voice_probe.warnings]
            if voice_probe.level_dbfs < _QUIET_THRESHOLD_DBFS:
                quiet_clips.append(entry.name)
    findings = []
    for (fault, remaining_modality), items in items_by_fault.items():
        action = f"used only the {remaining_modality} of" if remaining_modality else "left out"
        kind = "one source" if remaining_modality and fault == "faceless" else fault
        findings += build_findings(kind, f"{action} {_FAULT_TEMPLATES[fault]}", items)
    findings += build_findings("warning", "{} about clips that are kept", warnings, "warning")
    findings += build_findings(
        "quiet", f"kept {{}} with a level below {_QUIET_THRESHOLD_DBFS} dBFS", quiet_clips
    )
    return np.array(usable_rows, int), findings


def get_fingerprints(probes: ProbesByModality, rows: np.ndarray) -> np.ndarray:
    """Return the fingerprint of the first usable modality of each of `rows`, with shape (rows, 8)."""
    hex_fingerprints = (
        next(probes[modality][row].fingerprint for modality in probes if not probes[modality][row].fault)
        for row in rows
    )
    return np.frombuffer(bytes.fromhex("".join(hex_fingerprints)), "<u8").reshape(-1, FINGERPRINT_WORD_COUNT)


def audit_duplicates(entries: Sequence[Entry], fingerprints: np.ndarray) -> tuple[np.ndarray, list[Finding]]:
    """Return a mask of each recording's first copy, unless the copies' labels differ, and findings."""
    first_rows = find_duplicates(fingerprints)
    is_kept = first_rows == np.arange(len(entries))
    copies_by_first_row = defaultdict(list)
    for row in np.flatnonzero(~is_kept).tolist():
        copies_by_first_row[int(first_rows[row])].append(entries[row])
    duplicates, conflicts = [], []
    for row, copies in copies_by_first_row.items():
        original = entries[row]
        if all(copy.label == original.label for copy in copies):
            duplicates += [f"{copy.name} (= {original.name})" for copy in copies]
        else:
            is_kept[row] = False
            conflicts.append(" = ".join(f"{entry.name} ({entry.label})" for entry in (original, *copies)))
    return is_kept, [
        *build_findings("duplicate", "left out {} of other clips", duplicates, "duplicate"),
        *build_findings("conflict", "left out {} duplicated with conflicting labels", conflicts, "recording"),
    ]


def audit_labels(labels: np.ndarray, speakers: np.ndarray) -> list[Finding]:
    """Return findings about rare labels and labels with one speaker, given each clip's label and speaker."""
    clip_counts = Counter(labels.tolist())
    min_count = max(_MIN_CLIPS_PER_LABEL, _MIN_FRACTION_OF_MEAN_CLASS_SIZE * len(labels) / len(clip_counts))
    has_several_speakers = len(set(speakers.tolist())) > 1
    rare_labels, single_speaker_labels = [], []
    for label, clip_count in sorted(clip_counts.items()):
        if clip_count < min_count:
            rare_labels.append(f"{label} ({format_count(clip_count, 'clip')})")
        label_speakers = set(speakers[labels == label].tolist())
        if has_several_speakers and len(label_speakers) == 1:
            single_speaker_labels.append(f"{label} ({label_speakers.pop() or 'unnamed'})")
    return [
        *build_findings("rare", "{} too rare for a reliable result", rare_labels, "label"),
        *build_findings(
            "one speaker",
            "{} that only one speaker has, which confounds label and speaker",
            single_speaker_labels,
            "label",
        ),
    ]


def _format_fault(entry: Entry, probe: Probe) -> str:
    if probe.fault == "missing":
        return probe.cause
    return f"{entry.name} ({probe.cause})" if probe.fault == "unreadable" else entry.name
