"""Measure how well `escalation` separates calls that end angry from calls that stay neutral.

Each speaker gives pairs of calls of 4 to 9 distinct utterances. One call is neutral throughout; in the other,
the last third is angry. Calls go through the whole pipeline. A corpus that the model was trained on is
skipped; do not pass one that only its encoder was tuned on. The speech is acted, so the AUC is optimistic.
"""

from timing import get_corpora_directory, print_result

# isort: split
import argparse
import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mien
from mien.datasets.fingerprint import compute_audio_fingerprint, match_fingerprints
from mien.formats.summary_table import build_summary_rows
from mien.media.audio import read_audio

SAMPLE_RATE = 16000
MIN_UTTERANCES, MAX_UTTERANCES = 4, 9
PAUSE = np.zeros(SAMPLE_RATE, np.float32)
TARGET_AUC = "0.93"


def read_speakers(corpus: str, max_speakers: int) -> Iterator[dict[str, list[np.ndarray]]]:
    """Yield the neutral and the angry clips of each speaker who has enough of both."""
    directory = get_corpora_directory() / corpus
    rows = pd.read_csv(directory / "manifest.csv", dtype=str).sample(frac=1, random_state=0)
    counts = pd.crosstab(rows.speaker, rows.emotion).reindex(columns=["neutral", "anger"], fill_value=0)
    eligible = counts[(counts.neutral >= MIN_UTTERANCES) & (counts.anger >= math.ceil(MAX_UTTERANCES / 3))]
    for speaker in eligible.index[:max_speakers]:
        clips = {}
        for emotion in ("neutral", "anger"):
            files = rows.file[(rows.speaker == speaker) & (rows.emotion == emotion)][: 2 * MAX_UTTERANCES]
            clips[emotion] = [read_audio(directory / file)[0] for file in files]
        yield clips


def assemble_calls(clips: dict[str, list[np.ndarray]], generator: np.random.Generator) -> list[np.ndarray]:
    """Return a call that stays neutral, and a call with the same beginning that ends angry."""
    neutral, angry = (
        [clips[emotion][index] for index in generator.permutation(len(clips[emotion]))]
        for emotion in ("neutral", "anger")
    )
    neutral = neutral[:MAX_UTTERANCES]
    angry_count = math.ceil(len(neutral) / 3)
    calls = (neutral, neutral[:-angry_count] + angry[:angry_count])
    return [np.concatenate([part for clip in call for part in (clip, PAUSE)]) for call in calls]


def measure_escalation(analyzer: mien.Analyzer, call: np.ndarray) -> float:
    """Return the highest escalation in the call's summary rows, or 0 if no speech is found."""
    return max(row["escalation"] or 0.0 for row in build_summary_rows(analyzer.analyze(call, SAMPLE_RATE)))


def score_corpus(corpus: str, arguments: argparse.Namespace) -> np.ndarray | None:
    """Return the escalations, of shape (pairs, 2) with the neutral call first, or None to skip `corpus`."""
    model = mien.load_model(arguments.model)
    analyzer = mien.Analyzer(model)
    generator = np.random.default_rng(0)
    pairs = []
    for clips in read_speakers(corpus, arguments.speakers):
        fingerprints = np.array(
            [compute_audio_fingerprint(clip) for clip in clips["neutral"] + clips["anger"]]
        )
        if match_fingerprints(fingerprints, model.fingerprints).any():
            print(f"{corpus}: skipped, because the model {model.name} was trained on it")
            return None
        for _ in range(arguments.pairs):
            pairs.append([measure_escalation(analyzer, call) for call in assemble_calls(clips, generator)])
    if not pairs:
        print(f"{corpus}: skipped, because no speaker has enough neutral and angry clips")
        return None
    return np.array(pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["ravdess"], help="directories in MIEN_CORPORA")
    parser.add_argument("--model", default="default", help="built-in model or model file")
    parser.add_argument("--speakers", type=int, default=24, help="maximum number of speakers per corpus")
    parser.add_argument("--pairs", type=int, default=2, help="pairs of calls per speaker")
    arguments = parser.parse_args()
    aucs = []
    for corpus in arguments.corpora:
        if (pairs := score_corpus(corpus, arguments)) is None:
            continue
        aucs.append(roc_auc_score(np.tile([0, 1], len(pairs)), pairs.ravel()))
        print_result(f"{corpus}: AUC over {pairs.size} calls", aucs[-1], target=TARGET_AUC)
        print_result(f"{corpus}: median escalation, calls that stay neutral", np.median(pairs[:, 0]))
        print_result(f"{corpus}: median escalation, calls that end angry", np.median(pairs[:, 1]))
    if len(aucs) > 1:
        print_result(f"mean AUC over {len(aucs)} corpora", np.mean(aucs), target=TARGET_AUC)


if __name__ == "__main__":
    main()
