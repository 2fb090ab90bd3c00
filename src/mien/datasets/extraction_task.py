"""Feature extraction for one clip, which runs in a thread or on a cluster worker."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mien.corpus.entries import Entry
from mien.datasets.fingerprint import compute_audio_fingerprint, compute_exact_fingerprint
from mien.errors import InputError, MienError
from mien.feature_sets.clip import Clip
from mien.feature_sets.clip_loader import load_clip, trim_silence
from mien.feature_sets.registry import extract_features, get_feature_set_for_key

PROBE_VERSION = 1
"""Increment it when the fields or values of `Probe` change, which invalidates cached probes."""
_MIN_PEAK_TO_PEAK = 2e-4  # six steps of 16-bit audio; a clip below it is silent


@dataclass(frozen=True)
class Probe:
    """The properties of one modality of one clip that the audit needs.

    Attributes
    ----------
    fault : str
        `missing`, `unreadable`, `silent` or `faceless`; empty if the modality is usable.
    cause : str
        Details of the fault.
    fingerprint : str
        In hexadecimal.
    level_dbfs : float
        RMS level of the audio.
    layout : str or None
        Landmark layout of the face.
    warnings : tuple of str
        The decoder's warnings.
    """

    fault: str = ""
    cause: str = ""
    fingerprint: str = ""
    level_dbfs: float = 0.0
    layout: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ExtractionTask:
    """A request for the features of one modality of one clip.

    Attributes
    ----------
    entry : Entry
    modality : str
        `voice` or `face`.
    versions : mapping of str to str
        The keys to extract, each with the `FeatureSet.version_tag` that the worker must have.
    keep_silence : bool
        Whether the clip is left untrimmed, as in the papers.
    """

    entry: Entry
    modality: str
    versions: Mapping[str, str]
    keep_silence: bool


def requires_trimming(key: str, keep_silence: bool) -> bool:
    """Return whether `key` is extracted from the result of `trim_silence`."""
    feature_set = get_feature_set_for_key(key)
    return feature_set.modality == "voice" and not keep_silence and not feature_set.detects_speech


def get_input_files(entry: Entry, modality: str) -> list[str]:
    """Return the files that determine the features of one modality of `entry`."""
    if modality == "face":
        return [entry.landmarks or entry.video or entry.file]
    return [entry.file, entry.phones] if entry.phones else [entry.file]


def run_extraction_task(task: ExtractionTask) -> tuple[Probe, dict[str, np.ndarray]]:
    """Return the clip's probe and its features by key. A clip with a fault has no features."""
    if any(get_feature_set_for_key(key).version_tag != version for key, version in task.versions.items()):
        raise MienError("a cluster worker runs another version of mien; install the same version everywhere")
    entry = task.entry
    try:
        clip = load_clip(
            entry.video if task.modality == "face" and entry.video else entry.file,
            start=entry.start,
            end=entry.end,
            channel=entry.channel,
            phones=entry.phones,
            landmarks=entry.landmarks,
            modalities=(task.modality,),
        )
        probe = _probe_clip(clip)
        return probe, {} if probe.fault else _extract_task_features(clip, task)
    except InputError as error:
        return _build_error_probe(error, task), {}


def _extract_task_features(clip: Clip, task: ExtractionTask) -> dict[str, np.ndarray]:
    trimmed_keys = [key for key in task.versions if requires_trimming(key, task.keep_silence)]
    features = extract_features(clip, [key for key in task.versions if key not in trimmed_keys])
    if trimmed_keys:
        features |= extract_features(trim_silence(clip), trimmed_keys)
    return features


def _probe_clip(clip: Clip) -> Probe:
    if clip.face is not None:
        fingerprint = compute_exact_fingerprint(clip.face.points)
        return Probe(fingerprint=fingerprint.tobytes().hex(), layout=clip.face.layout)
    if clip.samples is None or np.ptp(clip.samples) < _MIN_PEAK_TO_PEAK:
        return Probe("silent", "silent")
    return Probe(
        fingerprint=compute_audio_fingerprint(clip.samples).tobytes().hex(),
        level_dbfs=20 * float(np.log10(clip.samples.std())),
        warnings=clip.warnings,
    )


def _build_error_probe(error: InputError, task: ExtractionTask) -> Probe:
    if not all(os.access(file, os.F_OK) for file in get_input_files(task.entry, task.modality)):
        return Probe("unreadable", "the file was removed, or the cluster worker cannot access it")
    cause = error.cause if error.file == task.entry.file else str(error)
    if task.modality == "face":
        from mien.face.track_loader import NoFaceError  # an audio corpus never imports the face tracker

        if isinstance(error, NoFaceError):
            return Probe("faceless", cause)
    return Probe("unreadable", cause)
