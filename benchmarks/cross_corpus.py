"""Leave-one-corpus-out accuracy of the voice recipes: clean, degraded, and on unacted speech.

Usage: python benchmarks/cross_corpus.py [--clean] [--predictions FILE.npz] [RECIPE...]

Each fold fits the recipe's own head to the other corpora. RAVDESS is never trained on. `prototype` is the
plain discriminant on whisper-small that the recipes are compared with. The first run extracts all features,
which takes about 40 minutes of CPU time; later runs take a few minutes per recipe.
"""

from timing import get_corpora_directory

# isort: split
import argparse
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from derived_corpora import UNACTED_CORPORA, extract_features, load_degraded_clips, load_unacted_clips

from mien.corpus.reader import read_corpus
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.loader import load_dataset
from mien.emotions import EMOTIONS
from mien.evaluation.across_corpora import restrict_to_own_labels
from mien.evaluation.metrics import Predictions, build_predictions
from mien.models.model import Head
from mien.training.heads.voice import fit_voice_head
from mien.training.recipes.encoder import DEFAULT_DISCRIMINANT
from mien.training.recipes.recipe import HeadSpec
from mien.training.recipes.registry import get_recipe

TRAINING_CORPORA = ("banglaser", "cremad", "emodb", "emozionalmente", "indowavesentiment", "javanese", "resd")
EVALUATION_ONLY_CORPUS = "ravdess"
CORPORA = (*TRAINING_CORPORA, EVALUATION_ONLY_CORPUS)
PROTOTYPE = HeadSpec(
    DEFAULT_DISCRIMINANT.feature_keys,
    partial(fit_voice_head, spec=replace(DEFAULT_DISCRIMINANT, ridge=1, nuisance_weight=0)),
)
SCORE_COLUMNS = list(EMOTIONS)


def load_corpora(keys: tuple[str, ...]) -> Dataset:
    corpora = [read_corpus(get_corpora_directory() / name).filter_labels(EMOTIONS, "") for name in CORPORA]
    return load_dataset(corpora, {"voice": keys}, ExecutionOptions()).dataset


def add_scores(head: Head, clips: pd.DataFrame, features: Mapping | None = None) -> pd.DataFrame:
    """Add a column of probabilities for each emotion."""
    probabilities = head.predict(features or extract_features(clips.file, head.graph.feature_keys))
    return clips.assign(**dict(zip(head.labels, probabilities.T, strict=True)))


def predict_left_out(spec: HeadSpec, is_clean_only: bool) -> pd.DataFrame:
    """Return a row for each clean, degraded and unacted clip, scored by a head that excludes its corpus."""
    dataset, tables = load_corpora(spec.feature_keys), []
    for corpus in CORPORA:
        head = spec.fit(dataset.select_rows(~np.isin(dataset.corpora, [corpus, EVALUATION_ONLY_CORPUS])), 0)
        test = dataset.select_rows(dataset.corpora == corpus)
        clips = pd.DataFrame({"file": test.columns["file"], "speaker": test.speakers, "label": test.labels})
        tables.append(add_scores(head, clips, test.features).assign(corpus=corpus, condition="clean"))
        if not is_clean_only:
            degraded = load_degraded_clips(corpus).rename(columns={"degradation": "condition"})
            tables.append(add_scores(head, degraded).assign(corpus=corpus))
    for corpus in () if is_clean_only else UNACTED_CORPORA:  # the last head has all training corpora
        tables.append(add_scores(head, load_unacted_clips(corpus)).assign(corpus=corpus, condition="unacted"))
    return pd.concat(tables, ignore_index=True)


def get_predictions(clips: pd.DataFrame, *, among_own_labels: bool = True) -> Predictions:
    predictions = build_predictions(EMOTIONS, clips.label.to_numpy(str), clips[SCORE_COLUMNS].to_numpy())
    return (
        restrict_to_own_labels(predictions, clips.corpus.to_numpy(str)) if among_own_labels else predictions
    )


def summarize_corpus(clips: pd.DataFrame) -> dict[str, float]:
    """Compute one corpus's metrics. The loss to a degradation is relative to the same clips when clean."""
    clean = clips[clips.condition == "clean"]
    predictions = get_predictions(clean)
    metrics = {
        "UAR": predictions.unweighted_accuracy,
        "UAR among all seven": get_predictions(clean, among_own_labels=False).unweighted_accuracy,
        "calibration error": predictions.calibration_error,
        **{f"recall of {label}": recall for label, recall in predictions.recall_by_class.items()},
    }
    for condition, degraded in clips[clips.condition != "clean"].groupby("condition"):
        originals = clean[clean.file.isin(degraded.original)]
        paired = degraded[degraded.original.isin(originals.file)]  # the audit drops duplicates
        clean_uar, degraded_uar = (get_predictions(rows).unweighted_accuracy for rows in (originals, paired))
        metrics[f"loss to {condition}"] = clean_uar - degraded_uar
    return metrics


def print_results(name: str, scores: pd.DataFrame) -> None:
    format_percent: Callable[[float], str] = "{:.1%}".format
    table = pd.DataFrame({corpus: summarize_corpus(scores[scores.corpus == corpus]) for corpus in CORPORA})
    print(f"\n{name}\n{table.assign(mean=table.mean(axis=1)).to_string(float_format=format_percent)}")
    unacted = scores[scores.condition == "unacted"]
    if len(unacted):
        labels = unacted[SCORE_COLUMNS].idxmax(axis=1).rename("fraction of time")
        fractions = pd.crosstab(unacted.corpus, labels, unacted.seconds, aggfunc="sum", normalize="index")
        print(fractions.to_string(float_format=format_percent), flush=True)


def save_predictions(scores: pd.DataFrame, path: str) -> None:
    """Write the clean and unacted rows for adaptation.py. An acted clip counts as 2.5 s of speech."""
    rows = scores[scores.condition.isin(["clean", "unacted"])]
    np.savez(
        path,
        log_probabilities=np.log(rows[SCORE_COLUMNS].to_numpy()),
        classes=np.array(EMOTIONS),
        seconds=rows.seconds.fillna(2.5).to_numpy(),
        **{name: rows[name].fillna("").to_numpy(str) for name in ("corpus", "speaker", "label", "recording")},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["default", "fast", "classic", "prototype"])
    parser.add_argument("--clean", action="store_true", help="skip the degraded and the unacted clips")
    parser.add_argument("--predictions", help="write the first recipe's predictions to this .npz file")
    arguments = parser.parse_args()
    for name in arguments.recipes:
        spec = PROTOTYPE if name == "prototype" else get_recipe(name).heads["voice"]
        scores = predict_left_out(spec, arguments.clean)
        print_results(name, scores)
        if arguments.predictions and name == arguments.recipes[0]:
            save_predictions(scores, arguments.predictions)


if __name__ == "__main__":
    main()
