"""Measure speaker adaptation on stored predictions for speakers that the model was not trained on.

The input is an .npz file from `cross_corpus.py`. Recordings are simulated by drawing one speaker's clips, and
are scored among their corpus's own emotions. Each figure is a mean over corpora of the mean recall over
emotions. Unacted recordings have no labels; for them, the figure is the fraction of time labelled neutral.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mien.analysis.adaptation import SpeakerAdapter
from mien.analysis.scoring import UtterancePrediction
from mien.vad.utterance import Utterance

UNACTED_CORPORA = {"harper-valley": "calls", "ami": "meetings", "librispeech": "audiobooks"}
MIN_DISTINCT_CLIPS = 4
TARGETS = {"neutral": 85, "4 among 12": 50, "one emotion": 42, "calls": 80, "meetings": 60}


@dataclass(frozen=True)
class Recording:
    """Row indices of the clips of one recording, the column of each in the report, and any baseline clips."""

    corpus: str
    indices: np.ndarray
    columns: list[str]
    baseline_indices: list[int] = field(default_factory=list)


def simulate_speaker(corpus: str, clips: pd.DataFrame, generator: np.random.Generator) -> Iterator[Recording]:
    """Yield one recording of each kind from one speaker's clips. Too few clips are repeated."""
    indices = {
        label: group.index for label, group in clips.groupby("label") if len(group) >= MIN_DISTINCT_CLIPS
    }
    emotions = sorted(set(indices) - {"neutral"})

    def draw_clips(label: str, count: int) -> np.ndarray:
        return np.resize(generator.permutation(indices[label]), count)

    if not emotions:
        return
    yield Recording(corpus, draw_clips(generator.choice(emotions), 10), ["one emotion"] * 10)
    if "neutral" not in indices:
        return
    # Half of the recordings have one emotion in all four emotional utterances.
    labels = generator.choice(emotions, 4) if generator.random() < 0.5 else [generator.choice(emotions)] * 4
    outbursts = [draw_clips(label, count) for label, count in pd.Series(labels).value_counts().items()]
    order = generator.permutation(16)
    columns = np.array(["neutral"] * 12 + ["4 among 12"] * 4)[order].tolist()
    yield Recording(corpus, np.concatenate([draw_clips("neutral", 12), *outbursts])[order], columns)
    balanced = generator.permutation(np.concatenate([draw_clips(label, 2) for label in indices]))
    yield Recording(corpus, balanced, ["all emotions"] * len(balanced))
    *baseline, neutral_index = draw_clips("neutral", 4)
    for index in (neutral_index, *draw_clips(generator.choice(emotions), 1)):
        yield Recording(corpus, np.array([index]), ["clip, baseline"], baseline)


def build_recordings(clips: pd.DataFrame, trial_count: int, seed: int) -> list[Recording]:
    """Simulate `trial_count` speakers of each acted corpus, and list the unacted recordings."""
    generator = np.random.default_rng(seed)
    recordings = []
    for corpus, corpus_clips in clips.groupby("corpus"):
        if corpus in UNACTED_CORPORA:
            for _, group in corpus_clips.groupby("recording"):
                recordings.append(
                    Recording(corpus, group.index.to_numpy(), [UNACTED_CORPORA[corpus]] * len(group))
                )
            continue
        speakers = [group for _, group in corpus_clips.groupby("speaker")]
        for index in np.resize(generator.permutation(len(speakers)), trial_count):
            recordings += simulate_speaker(corpus, speakers[index], generator)
    return recordings


def score_recording(
    recording: Recording, clips: pd.DataFrame, probabilities: np.ndarray, classes: list[str], *, mode: str
) -> list[dict[str, float]]:
    """Score a recording as `analyze` does with `mode` "none" or "auto", or as a stream does with "causal"."""
    baselines = {None: probabilities[recording.baseline_indices]} if recording.baseline_indices else {}
    adapter = SpeakerAdapter(classes, None, None if mode == "none" else baselines)
    causal_scores = []
    for index in recording.indices:
        utterance = Utterance(0, clips.seconds[index], 0, np.zeros(0), clips.speaker[index])
        prediction = UtterancePrediction(utterance, probabilities[index])
        if mode == "causal":
            causal_scores.append(adapter.compute_causal_scores(prediction))
        adapter.add_prediction(prediction)
    return causal_scores or adapter.compute_final_scores()


def measure_recall(
    recordings: list[Recording], clips: pd.DataFrame, score: Callable[[Recording], list[dict[str, float]]]
) -> pd.DataFrame:
    """Return the recall in percent, with one row per corpus and one column per condition."""
    corpus_labels = clips.groupby("corpus").label.unique()
    rows = []
    for recording in recordings:
        is_unacted = recording.corpus in UNACTED_CORPORA
        for index, column, scores in zip(recording.indices, recording.columns, score(recording), strict=True):
            predicted = max(scores if is_unacted else corpus_labels[recording.corpus], key=scores.__getitem__)
            label, weight = ("neutral", clips.seconds[index]) if is_unacted else (clips.label[index], 1)
            rows.append((recording.corpus, column, label, weight * (predicted == label), weight))
    results = pd.DataFrame(rows, columns=["corpus", "column", "label", "correct", "weight"])
    sums = results.groupby(["corpus", "column", "label"]).sum()
    return (100 * sums.correct / sums.weight).groupby(["corpus", "column"]).mean().unstack()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("--trials", type=int, default=100, help="simulated speakers for each corpus")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with np.load(arguments.predictions) as arrays:
        classes, probabilities = arrays["classes"].tolist(), np.exp(arrays["log_probabilities"])
        clips = pd.DataFrame(
            {name: arrays[name] for name in ("corpus", "speaker", "label", "seconds", "recording")}
        )
    clips = clips[clips.corpus.isin(UNACTED_CORPORA) | clips.label.isin(classes)]
    recordings = build_recordings(clips, arguments.trials, arguments.seed)
    recalls = {}
    for mode in ("none", "causal", "auto"):
        score = partial(score_recording, clips=clips, probabilities=probabilities, classes=classes, mode=mode)
        recalls[mode] = measure_recall(recordings, clips, score)
    summary = pd.DataFrame({mode: recall.mean() for mode, recall in recalls.items()} | {"target": TARGETS})
    for table in (recalls["auto"], summary.T):
        print(table.to_string(float_format="{:.1f}".format, na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
