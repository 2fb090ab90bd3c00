"""Measure how often two clips with different emotions and no pause between them become two segments.

The clips are one speaker's, trimmed to within 30 dB of their peak. For comparison, the benchmark reports how
often a single clip or an unacted utterance is split, and the additional audio that the encoder then scores.
"""

from timing import get_corpora_directory, print_result

# isort: split
import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

import mien
from mien.analysis.emotion_changes import propose_boundary
from mien.analysis.scoring import UtteranceScorer
from mien.media.audio import SAMPLE_RATE, read_audio
from mien.vad.segmenter import find_speech
from mien.vad.utterance import Utterance

FRAME_LENGTH = 160
MAX_PAIR_SECONDS = 6.4  # the VAD splits a longer utterance anyway
MAX_BOUNDARY_ERROR_SECONDS = 0.5
OTHER_EMOTIONS = ("anger", "happiness", "sadness")


def trim_clip(samples: np.ndarray) -> np.ndarray:
    """Remove the leading and trailing frames that are more than 30 dB below the loudest."""
    frames = samples[: len(samples) // FRAME_LENGTH * FRAME_LENGTH].reshape(-1, FRAME_LENGTH)
    power = frames.var(axis=1)
    loud_indices = np.flatnonzero(power > power.max() / 1000)
    return frames[loud_indices[0] : loud_indices[-1] + 1].ravel()


def iter_pairs(corpus: str, emotion: str, pair_count: int) -> Iterator[list[np.ndarray]]:
    """Yield pairs of one speaker's clips, one neutral and one of `emotion`, in alternating order."""
    directory = get_corpora_directory() / corpus
    rows = pd.read_csv(directory / "manifest.csv", dtype=str).sample(frac=1, random_state=0)
    rows["take"] = rows.groupby(["speaker", "emotion"]).cumcount()
    pairs = rows[rows.emotion == "neutral"].merge(rows[rows.emotion == emotion], on=["speaker", "take"])
    yielded_count = 0
    for files in zip(pairs.file_x, pairs.file_y, strict=True):
        clips = [trim_clip(read_audio(directory / file)[0]) for file in files]
        if sum(map(len, clips)) <= MAX_PAIR_SECONDS * SAMPLE_RATE:
            yield clips[::-1] if yielded_count % 2 else clips
            yielded_count += 1
        if yielded_count == pair_count:
            return


def find_boundary(scorer: UtteranceScorer, samples: np.ndarray) -> float | None:
    """Return the time at which the scorer splits `samples`, or None."""
    if propose_boundary(samples) is None:
        return None
    predictions = scorer.score_utterance(Utterance.from_samples(samples, 0))
    return predictions[1].utterance.start if len(predictions) == 2 else None


def report_false_splits(description: str, scorer: UtteranceScorer, clips: list[np.ndarray]) -> None:
    """Print the fraction of `clips` that are split, and the fraction of their audio that is scored twice."""
    is_split = np.array([find_boundary(scorer, clip) is not None for clip in clips])
    is_proposed = np.array([propose_boundary(clip) is not None for clip in clips])
    repeated_fraction = np.average(is_proposed & ~is_split, weights=[len(clip) for clip in clips])
    print_result(f"{description} ({len(clips)}): split", 100 * is_split.mean(), "%")
    print_result(f"{description}: audio scored twice", 100 * repeated_fraction, "%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["ravdess", "emodb", "banglaser"])
    parser.add_argument("--model", default="default")
    parser.add_argument("--pairs", type=int, default=12, help="for each corpus and emotion")
    arguments = parser.parse_args()
    scorer = UtteranceScorer(mien.load_model(arguments.model))
    single_clips = []
    for emotion in OTHER_EMOTIONS:
        is_split, is_near = [], []
        for corpus in arguments.corpora:
            for clips in iter_pairs(corpus, emotion, arguments.pairs):
                boundary = find_boundary(scorer, np.concatenate(clips))
                error = np.inf if boundary is None else abs(boundary - len(clips[0]) / SAMPLE_RATE)
                is_split.append(boundary is not None)
                is_near.append(error <= MAX_BOUNDARY_ERROR_SECONDS)
                single_clips += clips
        print_result(f"neutral and {emotion} ({len(is_split)} pairs): split", 100 * np.mean(is_split), "%")
        print_result(
            f"neutral and {emotion}: split within 0.5 s of the boundary", 100 * np.mean(is_near), "%"
        )
    report_false_splits("single clips", scorer, single_clips)
    for corpus, file_count in (("harper-valley", 3), ("librispeech", 12)):
        files = sorted((get_corpora_directory() / corpus / "audio").iterdir())[:file_count]
        utterances = [
            utterance for file in files for utterance in find_speech(read_audio(file, channel=1)[0])
        ]
        report_false_splits(f"{corpus} utterances", scorer, [utterance.samples for utterance in utterances])


if __name__ == "__main__":
    main()
