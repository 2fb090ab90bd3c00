"""The `mien.train` entry point."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mien.corpus.entries import Corpus, Finding
from mien.corpus.labels import validate_categorical_labels
from mien.corpus.options import Assignments, parse_corpus_options
from mien.corpus.ratings import select_rated_clips
from mien.corpus.reader import CorpusSource, list_corpus_sources, read_corpora
from mien.datasets.execution import ExecutionOptions, FindingCallback
from mien.datasets.loader import load_dataset
from mien.datasets.modalities import find_available_modalities, validate_dataset_modalities
from mien.emotions import parse_emotions
from mien.errors import InputError, LimitExceededError, UsageError
from mien.feature_sets.registry import read_feature_provenance
from mien.models.modalities import select_modalities
from mien.models.model import Model
from mien.models.rating_head import RatingScale
from mien.models.serialization import save_model
from mien.runtime.parallel import ProgressCallback
from mien.storage.files import StrPath, validate_output_path
from mien.training.fit_check import validate_training_fit
from mien.training.ratings import find_unreported_targets, fit_rating_model, parse_rating_scale
from mien.training.recipes.custom import parse_feature_sources, resolve_recipes
from mien.training.recipes.recipe import Recipe

_MAX_LABEL_COUNT = 100
_MAX_SEED = 2**31 - 1


def warn_finding(finding: Finding) -> None:
    """Emit an audit finding as a Python warning, attributed to the caller of `train`."""
    warnings.warn(str(finding), skip_file_prefixes=(f"{Path(__file__).parents[1]}{os.sep}",))


def train(
    corpora: CorpusSource | Iterable[CorpusSource],
    output: StrPath | None = None,
    *,
    recipe: Any = None,
    features: str | None = None,
    target: str | Iterable[str] | None = None,
    rating_scale: str | RatingScale | None = None,
    columns: Assignments | None = None,
    labels: Assignments | None = None,
    use: str | None = None,
    emotions: str | Iterable[str] | None = None,
    credits: str | Iterable[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
    notify: FindingCallback | None = warn_finding,
) -> Model:
    """Train a model on one or more corpora.

    Parameters
    ----------
    corpora : path, DataFrame or iterable of these
        Corpus directories or manifests. The voice head of the encoder recipes and of `classic` is a
        kernel ridge classifier for one corpus, and a linear discriminant for several.
    output : path, optional
        Model file to write. By default the model is only returned.
    recipe : str or estimator, default="default"
        The name of a recipe, which selects features and estimators, or a scikit-learn estimator. A model
        with such an estimator cannot be written to `output`.
    features : str, optional
        A feature set for the default head or for the estimator. Excludes a named recipe.
    target : str or iterable of str, optional
        Numeric columns to fit a regressor to; a string is comma-separated. Its `arousal` and `valence`
        replace the derived values in `mien.analyze`, and the emotions are those of a built-in model.
    rating_scale : (float, float) or str, optional
        The ratings of arousal and valence that map to -1 and 1. By default, their range rounded outwards
        to integers, and symmetric about 0 if a rating is negative.
    columns : mapping of str to str, optional
        The manifest column of each role, such as ``{"file": "wav", "emotion": "category"}``.
    labels : mapping of str to str or None, optional
        Labels to rename or merge, such as ``{"excited": "happiness"}``. None excludes a label.
    use : {"voice", "face", "both"}, optional
        Modalities to train. By default, all that both the recipe and the corpora have.
    emotions : str or iterable of str, optional
        Labels to keep, at least two; a string is comma-separated. By default, all labels.
    credits : str or iterable of str, default=()
        Attributions to store in the model, in addition to those of the corpora and the encoder.
    seed : int, default=0
        Seed of all subsampling and inner folds, from 0 to 2**31 - 1.
    jobs : int, optional
        Number of parallel feature extraction jobs. By default, one per CPU core.
    scheduler : str, optional
        Address of a Dask scheduler that runs the feature extraction.
    progress : callable, optional
        Progress callback of the feature extraction.
    notify : callable or None, optional
        Called with each finding of the corpus audit. The default emits a warning; None discards them.

    Returns
    -------
    Model
        The trained model, which `mien.analyze` accepts as `model`.

    Raises
    ------
    UsageError
        If an option is invalid, or `output` is also an input.
    InputError
        If a corpus cannot be read, lacks a requested modality, or has fewer than two labels, or if the
        recipe does not fit a small, separable training set.
    """
    options = parse_corpus_options(columns, labels, target)
    scale = parse_rating_scale(rating_scale)
    if scale is not None and not options.targets:
        raise UsageError("--rating-scale requires --target")
    selected_recipe = _resolve_recipe(recipe, features, use, is_regression=bool(options.targets))
    if output is not None and not isinstance(recipe, str | None):
        cause = "a model file holds no code, so recipe must be a name if output is given"
        raise UsageError(f"{cause}, got {type(recipe).__name__}; omit output to use the model in memory")
    modalities = select_modalities(use, selected_recipe.heads, f"the recipe '{selected_recipe.name}'")
    validate_seed(seed)
    all_corpora = read_corpora(list_corpus_sources(corpora), options)
    if output is not None:
        validate_output_path(output, (path for corpus in all_corpora for path in corpus.paths))
    if options.targets:
        training_corpora = select_rated_clips(all_corpora, parse_emotions(emotions))
    else:
        training_corpora = [corpus for corpus in filter_by_emotions(all_corpora, emotions) if corpus.entries]
    feature_keys = {
        modality: selected_recipe.get_feature_keys(modality)
        for modality in find_available_modalities(modalities, training_corpora, use)
    }
    execution = ExecutionOptions(jobs, scheduler, progress, notify)
    loaded = load_dataset(training_corpora, feature_keys, execution)
    validate_dataset_modalities(loaded.dataset, use, ", ".join(corpus.name for corpus in training_corpora))
    all_credits = [credit for corpus in training_corpora for credit in corpus.credits]
    for _, encoder_credits in read_feature_provenance(loaded.dataset.features):
        all_credits.extend(encoder_credits)
    all_credits.extend([credits] if isinstance(credits, str) else credits)
    if options.targets:
        model = fit_rating_model(selected_recipe, loaded.dataset, scale, seed)
        execution.report_findings(find_unreported_targets(loaded.dataset))
    else:
        model = selected_recipe.fit(loaded.dataset, seed)
        execution.report_findings(validate_training_fit(model, loaded.dataset))
    all_credits.extend(credit for head in model.heads.values() for credit in head.credits)
    model = replace(
        model,
        name=selected_recipe.name if output is None else str(output),
        credits=tuple(dict.fromkeys(all_credits)),
        fingerprints=loaded.fingerprints,
    )
    if output is not None:
        save_model(model, output)
    return model


def _resolve_recipe(recipe: Any, features: str | None, use: str | None, *, is_regression: bool) -> Recipe:
    """Return the one recipe that the arguments of `train` select, if `mien.analyze` can run its model."""
    sources = parse_feature_sources(features)
    for source in sources:
        if source.table is not None:
            cause = "a model computes its features from new recordings, so features must be a feature set"
            raise UsageError(f"{cause}, got the table {source.name}; only evaluation accepts a table")
    selected, *others = resolve_recipes(recipe, sources, use, is_regression=is_regression)
    if others:
        names = " and ".join(candidate.name for candidate in (selected, *others))
        raise UsageError(f"training takes one recipe or one feature set, got {names}")
    if is_regression and "voice" not in selected.heads:
        raise UsageError("a model trained with --target must use the voice, got the face")
    return selected


def validate_seed(seed: int) -> None:
    """Raise `UsageError` unless `seed` is a non-negative 32-bit signed integer."""
    if not 0 <= seed <= _MAX_SEED:
        raise UsageError(f"seed must be from 0 to {_MAX_SEED}, got {seed}")


def filter_by_emotions(corpora: Sequence[Corpus], emotions: str | Iterable[str] | None) -> list[Corpus]:
    """Keep the clips labelled with one of `emotions`, and check that at least two labels remain.

    A requested emotion that no corpus contains becomes a finding of the first non-empty corpus.
    """
    requested = parse_emotions(emotions)
    if requested is not None and len(requested) < 2:
        raise UsageError(f"--emotions needs two emotions or more, got {', '.join(requested)}")
    labels = sorted({entry.label for corpus in corpora for entry in corpus.entries})
    corpus_names = ", ".join(corpus.name for corpus in corpora)
    if len([label for label in labels if requested is None or label in requested]) < 2:
        constraint = f" among {', '.join(requested)}" if requested else ""
        raise InputError(corpus_names, f"needs two labels or more{constraint}, but has {', '.join(labels)}")
    if requested is None and len(labels) > _MAX_LABEL_COUNT:
        cause = f"has {len(labels):,} different labels, over the limit of {_MAX_LABEL_COUNT}"
        raise LimitExceededError(
            corpus_names, f"{cause}; labels must be categories, not ratings or free text"
        )
    filtered = [corpus.filter_labels(requested, "which --emotions leaves out") for corpus in corpora]
    for corpus in filtered:
        validate_categorical_labels(corpus)
    if missing_labels := [label for label in requested or () if label not in labels]:
        first_index = next(index for index, corpus in enumerate(filtered) if corpus.entries)
        findings = [*filtered[first_index].findings, Finding("absent", "no clip is labelled", missing_labels)]
        filtered[first_index] = replace(filtered[first_index], findings=findings)
    return filtered
