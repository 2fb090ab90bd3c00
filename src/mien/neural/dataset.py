"""Loading of a corpus for fine-tuning."""

from mien.corpus.entries import Corpus, Entry
from mien.datasets.execution import ExecutionOptions
from mien.datasets.loader import LoadedDataset, load_dataset
from mien.encoders.encoder import MAX_INPUT_SAMPLES
from mien.errors import InputError
from mien.feature_sets.clip_loader import load_clip
from mien.media.audio import SAMPLE_RATE
from mien.neural.batches import BATCH_SIZE, TrainingClip
from mien.runtime.parallel import ordered_map
from mien.vad.segmenter import find_speech_range

PRETRAINED_SET_NAME = "encoder"
_MAX_SPEECH_SAMPLES = MAX_INPUT_SAMPLES - 2 * SAMPLE_RATE  # leaves room for the margins


def load_training_clips(
    corpus: Corpus, execution: ExecutionOptions
) -> tuple[list[TrainingClip], LoadedDataset]:
    """Return the clips that pass the audit, and their dataset with the pretrained encoder's embeddings."""
    loaded = load_dataset([corpus], {"voice": (PRETRAINED_SET_NAME,)}, execution)
    clip_count, label_count = len(loaded.dataset), len(loaded.dataset.classes)
    if clip_count < BATCH_SIZE or label_count < 2:
        raise InputError(
            corpus.name,
            f"fine-tuning needs at least {BATCH_SIZE} clips and 2 labels, got {clip_count} and {label_count}",
        )
    entries_by_name = {entry.name: entry for entry in corpus.entries}
    entries = [entries_by_name[name] for name in loaded.dataset.columns["clip"]]
    return list(ordered_map(_read_training_clip, entries)), loaded


def _read_training_clip(entry: Entry) -> TrainingClip:
    samples = load_clip(entry.file, start=entry.start, end=entry.end, channel=entry.channel).samples
    assert samples is not None
    start, end = find_speech_range(samples)
    return TrainingClip(samples / samples.std(), start, min(end, start + _MAX_SPEECH_SAMPLES))
