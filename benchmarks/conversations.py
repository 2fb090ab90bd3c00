"""Recordings with reference speaker turns, for the diarization benchmark.

The `train` split fits the embedding projection, the `development` split selects the thresholds, and the
`test` split is reported. No speaker occurs in two splits.
"""

from timing import get_corpora_directory

# isort: split
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mien.formats.turns import read_turns
from mien.media.audio import SAMPLE_RATE, read_audio
from mien.timeline.turn import Turn

# Calls between one of these speakers and any other are in neither split.
DEVELOPMENT_CALLERS = frozenset({4, 6, 8, 12, 20, 28, 34, 38})
# The speakers of a corpus are assigned to these splits in rotation.
SPLIT_CYCLES = {
    "cremad": ("train", "train", "train", "development", "test"),
    "emozionalmente": ("train", "train", "train", "development", "test"),
    "banglaser": ("train", "train", "development", "test"),
    "emodb": ("development",),
    "ravdess": ("test",),
}
MIN_CLIP_COUNT = 12
MAX_ACTOR_COUNT = 24
MAX_PAUSE_SECONDS = 0.6


@dataclass(frozen=True)
class Recording:
    """Mono audio at 16 kHz and its reference turns."""

    name: str
    samples: np.ndarray
    turns: list[Turn]


def iter_calls(split: str) -> Iterator[Recording]:
    """Yield the bank calls of `split`, mixed to mono."""
    table = pd.read_csv(get_corpora_directory() / "harper-valley/recordings.csv")
    development_counts = table[["caller", "agent"]].isin(DEVELOPMENT_CALLERS).sum(axis=1)
    for file in table.file[development_counts == {"development": 2, "test": 0}[split]]:
        yield _read_annotated_recording("harper-valley", file)


def iter_meetings(split: str) -> Iterator[Recording]:
    """Yield the meeting excerpts, which are all in the test split."""
    if split == "test":
        for path in sorted(get_corpora_directory().glob("ami/audio/*")):
            yield _read_annotated_recording("ami", f"audio/{path.name}")


def iter_readings(split: str) -> Iterator[Recording]:
    """Yield one audiobook passage per reader of `split`."""
    directory = get_corpora_directory() / "librispeech"
    files = pd.read_csv(directory / "recordings.csv").file
    for file in files[{"development": 0, "test": 1}[split] :: 2]:
        samples, _ = read_audio(directory / file)
        yield Recording(f"librispeech/{file}", samples, [Turn(0, len(samples) / SAMPLE_RATE, "reader")])


def iter_acted_recordings(split: str, speaker_count: int) -> Iterator[Recording]:
    """Yield recordings assembled from the clips of `speaker_count` actors of one corpus.

    Every actor starts neutral and ends angry. Turns have one to three clips.
    """
    generator = np.random.default_rng(speaker_count)
    for corpus in SPLIT_CYCLES:
        actors = [clips for clips in list_actors(corpus, split) if len(clips) >= MIN_CLIP_COUNT]
        actors = [actors[index] for index in generator.permutation(len(actors))[:MAX_ACTOR_COUNT]]
        for start in range(0, len(actors) - speaker_count + 1, speaker_count):
            scripts = [_select_clips(clips, generator) for clips in actors[start : start + speaker_count]]
            yield _assemble_recording(f"{corpus}/{start}", scripts, generator)


def iter_alternating_monologues(split: str) -> Iterator[Recording]:
    """Yield recordings of all neutral and angry clips of one CREMA-D or EmoDB actor, in random order."""
    generator = np.random.default_rng(0)
    for corpus in ("cremad", "emodb"):
        for index, clips in enumerate(list_actors(corpus, split)):
            clips = clips[clips.emotion.isin(["neutral", "anger"])].sample(frac=1, random_state=generator)
            script = list(zip(clips.speaker, clips.file, strict=True))
            yield _assemble_recording(f"{corpus}/{index}", [script], generator)


def list_actors(corpus: str, split: str) -> list[pd.DataFrame]:
    """Return the manifest rows of each actor of `split`, with absolute paths in `file`."""
    directory = get_corpora_directory() / corpus
    manifest = pd.read_csv(directory / "manifest.csv", dtype=str)
    manifest["file"] = [directory / file for file in manifest.file]
    cycle = SPLIT_CYCLES[corpus]
    actors = [clips for _, clips in manifest.groupby("speaker")]
    return [clips for index, clips in enumerate(actors) if cycle[index % len(cycle)] == split]


def _read_annotated_recording(corpus: str, file: str) -> Recording:
    path = get_corpora_directory() / corpus / file
    turns = read_turns(path.parents[1] / f"rttm/{path.stem}.rttm")
    return Recording(f"{corpus}/{path.stem}", read_audio(path)[0], turns)


def _select_clips(clips: pd.DataFrame, generator: np.random.Generator) -> list[tuple[str, str]]:
    """Return (speaker, file) for up to 5 neutral clips, 5 of other emotions and 5 angry clips, in order."""
    clips = clips.sample(frac=1, random_state=generator)
    is_neutral, is_angry = clips.emotion == "neutral", clips.emotion == "anger"
    selected = pd.concat([clips[mask].head(5) for mask in (is_neutral, ~is_neutral & ~is_angry, is_angry)])
    return list(zip(selected.speaker, selected.file, strict=True))


def _assemble_recording(
    name: str, scripts: list[list[tuple[str, str]]], generator: np.random.Generator
) -> Recording:
    """Concatenate the trimmed clips of `scripts`, in which the actors take turns in rotation."""
    chunks, turns, sample_count = [], [], 0
    while any(scripts):
        for script in scripts:
            for _ in range(min(len(script), generator.integers(1, 4))):
                speaker, file = script.pop(0)
                clip, _ = read_audio(file)
                onset, offset = find_speech_bounds(clip)
                margin = round(generator.uniform(0, MAX_PAUSE_SECONDS / 2) * SAMPLE_RATE)
                clip_start = max(0, onset - margin)
                start = (sample_count + onset - clip_start) / SAMPLE_RATE
                turns.append(Turn(start, start + (offset - onset) / SAMPLE_RATE, speaker))
                chunks.append(clip[clip_start : offset + margin])
                sample_count += len(chunks[-1])
    return Recording(name, np.concatenate(chunks), turns)


def find_speech_bounds(clip: np.ndarray) -> tuple[int, int]:
    """Return the sample range of the 20 ms frames whose level is in the upper 60% of the clip's range."""
    frame_length = SAMPLE_RATE // 50
    frames = clip[: len(clip) // frame_length * frame_length].reshape(-1, frame_length)
    levels = 10 * np.log10(frames.var(axis=1) + 1e-12)
    floor = max(np.percentile(levels, 5), levels.max() - 55)
    loud_indices = np.flatnonzero(levels >= floor + 0.4 * (levels.max() - floor))
    return int(loud_indices[0]) * frame_length, int(loud_indices[-1] + 1) * frame_length
