"""Checks of which modalities corpora and datasets contain."""

from collections.abc import Sequence
from contextlib import suppress

from mien.corpus.entries import Corpus
from mien.datasets.dataset import Dataset
from mien.datasets.feature_cache import may_have_modality
from mien.errors import InputError
from mien.models.modalities import MODALITIES, select_modalities


def find_available_modalities(
    modalities: Sequence[str], corpora: Sequence[Corpus], use: str | None
) -> tuple[str, ...]:
    """Return those of `modalities` that the corpora can hold, going by file suffixes.

    Raises `InputError` if none is available, or if one that an explicit `use` selects is not.
    """
    entries = [entry for corpus in corpora for entry in corpus.entries]
    available = tuple(
        modality for modality in modalities if any(may_have_modality(entry, modality) for entry in entries)
    )
    if entries and (not available or (use and len(available) < len(modalities))):
        names = ", ".join(corpus.name for corpus in corpora)
        raise InputError(names, "has no faces: it needs videos, or a 'landmarks' column")
    return available or tuple(modalities)


def validate_dataset_modalities(dataset: Dataset, use: str | None, corpus_name: str) -> None:
    """Raise `InputError` if no row of `dataset` has a modality that an explicit `use` selects."""
    if use is None:
        return
    for modality in select_modalities(use, MODALITIES, corpus_name):
        if not dataset.get_modality_mask(modality).any():
            raise InputError(corpus_name, f"no clip has a {modality} that can be used")


def read_landmark_layout(corpus: Corpus) -> str:
    """Return the layout of the first readable landmark file of `corpus`, or else the face tracker's."""
    from mien.face.track import LAYOUTS
    from mien.face.track_loader import read_landmarks

    for entry in corpus.entries:
        if entry.landmarks:
            with suppress(InputError):
                return read_landmarks(entry.landmarks).layout
    return LAYOUTS[468]
