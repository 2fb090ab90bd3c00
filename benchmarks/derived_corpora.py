"""Test sets that are derived from the corpora, and written once to the cache directory."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from clips import read_manifest
from degradations import DEGRADATIONS, normalize_peak
from timing import get_corpora_directory

from mien.corpus.entries import Entry
from mien.datasets.feature_cache import FeatureCache
from mien.media.audio import SAMPLE_RATE, open_audio, read_audio
from mien.storage.cache import get_cache_directory
from mien.vad.segmenter import SpeechSegmenter
from mien.vad.utterance import Utterance

UNACTED_CORPORA = ("harper-valley", "ami", "librispeech")
_DEGRADED_CLIPS_PER_EMOTION = 12

type _Clip = tuple[np.ndarray, dict[str, object]]
"""Samples, and their row in the table of clips."""


def load_degraded_clips(corpus: str) -> pd.DataFrame:
    """Return a random subset of `corpus` under each degradation, with the `original` file of each row."""
    return _load_or_write_clips(f"degraded-{corpus}", lambda: _iter_degraded_clips(corpus))


def load_unacted_clips(corpus: str) -> pd.DataFrame:
    """Return the utterances of a corpus of unacted speech, in time order within each `recording`."""
    return _load_or_write_clips(f"unacted-{corpus}", lambda: _iter_unacted_clips(corpus))


def extract_features(files: Iterable[str], keys: Iterable[str]) -> dict[str, np.ndarray]:
    """Extract voice features through the feature cache. The audit would drop degraded copies."""
    entries = [Entry(file, file, "") for file in files]
    cache = FeatureCache(entries, "voice", list(keys), keep_silence=False)
    cache.extract_missing_features(jobs=None, scheduler=None, progress=None)
    return {key: np.asarray(cache.read_batch(key, np.arange(len(entries)))) for key in cache.keys}


def _load_or_write_clips(name: str, iter_clips: Callable[[], Iterator[_Clip]]) -> pd.DataFrame:
    directory = get_cache_directory() / "benchmarks" / name
    table_path = directory / "clips.parquet"
    if not table_path.exists():
        directory.mkdir(parents=True, exist_ok=True)
        rows = []
        for index, (samples, row) in enumerate(iter_clips()):
            path = directory / f"{index}.wav"
            soundfile.write(path, normalize_peak(samples), SAMPLE_RATE)
            rows.append({"file": str(path), "seconds": len(samples) / SAMPLE_RATE, **row})
        pd.DataFrame(rows).to_parquet(table_path)
    return pd.read_parquet(table_path)


def _sample_manifest(corpus: str) -> pd.DataFrame:
    return read_manifest(corpus).groupby("emotion").sample(_DEGRADED_CLIPS_PER_EMOTION, random_state=0)


def _iter_degraded_clips(corpus: str) -> Iterator[_Clip]:
    rng = np.random.default_rng(zlib.crc32(corpus.encode()))
    babble_corpus = "emodb" if corpus == "ravdess" else "ravdess"
    babble_voices = [read_audio(file)[0] for file in _sample_manifest(babble_corpus).file]
    for row in _sample_manifest(corpus).itertuples():
        samples = read_audio(row.file)[0]
        for name, degrade in DEGRADATIONS.items():
            columns = {"original": row.file, "label": row.emotion, "degradation": name}
            yield degrade(samples, rng, babble_voices), columns


def _iter_unacted_clips(corpus: str) -> Iterator[_Clip]:
    directory = get_corpora_directory() / corpus
    for path in sorted((directory / "audio").iterdir()):
        with open_audio(path) as audio:
            segmenter = SpeechSegmenter(audio.channel_count)
            utterances = [
                utterance for block in audio.iter_blocks() for utterance in segmenter.process_audio(block)
            ]
        for utterance in sorted(
            utterances + segmenter.flush_utterances(), key=lambda utterance: utterance.start
        ):
            speaker = (
                _find_speaker(path, utterance) if corpus == "ami" else f"{path.stem}/{utterance.channel}"
            )
            yield utterance.samples, {"recording": path.stem, "speaker": speaker}


def _find_speaker(recording: Path, utterance: Utterance) -> str:
    """Return the speaker of the reference turn that overlaps `utterance` most."""
    turns = pd.read_csv(recording.parents[1] / "rttm" / f"{recording.stem}.rttm", sep=" ", header=None)
    overlaps = np.minimum(turns[3] + turns[4], utterance.end) - np.maximum(turns[3], utterance.start)
    return turns[7][overlaps.argmax()]
