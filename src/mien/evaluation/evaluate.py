"""`mien.evaluate`: argument validation and selection of the evaluation mode."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mien.corpus.entries import Corpus
from mien.corpus.options import Assignments, CorpusOptions, parse_corpus_options, parse_names
from mien.corpus.reader import CorpusSource, list_corpus_sources, read_corpora
from mien.datasets.execution import ExecutionOptions, FindingCallback
from mien.emotions import parse_emotions
from mien.errors import UsageError
from mien.evaluation.columns import resolve_column
from mien.evaluation.evaluator import Evaluator
from mien.evaluation.regression.evaluator import RatingEvaluator, RatingOutcome
from mien.evaluation.regression.results import compute_rating_results
from mien.evaluation.reporting.ratings import RatingEvaluation, build_rating_report
from mien.evaluation.reporting.summary import Evaluation, build_evaluation_report
from mien.evaluation.results import compute_results
from mien.models.model import Model
from mien.models.serialization import load_model
from mien.runtime.parallel import ProgressCallback
from mien.storage.files import StrPath, validate_output_path
from mien.training.recipes.custom import (
    FeaturesArgument,
    FeatureSource,
    parse_feature_sources,
    resolve_recipes,
)
from mien.training.train import validate_seed


def evaluate(
    corpus: CorpusSource | Iterable[CorpusSource],
    *,
    recipe: Any = None,
    features: FeaturesArgument | None = None,
    target: str | Iterable[str] | None = None,
    columns: Assignments | None = None,
    labels: Assignments | None = None,
    model: StrPath | Model | None = None,
    test: CorpusSource | None = None,
    fold_column: str | None = None,
    use: str | None = None,
    emotions: str | Iterable[str] | None = None,
    by: str | Iterable[str] | None = None,
    report: StrPath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
    notify: FindingCallback | None = None,
) -> Evaluation | RatingEvaluation:
    """Evaluate recipes or a trained model on unseen speakers.

    By default, `recipe` is cross-validated on `corpus` with speaker-independent folds. With several
    corpora, each is left out in turn, and the metrics are means over the corpora.

    Parameters
    ----------
    corpus : path, DataFrame or iterable of these
        A manifest, a directory per emotion, or a download of a known corpus. Several exclude `model`
        and `fold_column`.
    recipe : str, estimator or iterable of these, default "default"
        Recipe names, which may be comma-separated, or scikit-learn estimators. An estimator is fitted to
        each of `features`, or else to those of `default`. All are compared on the same folds.
    features : str, path, DataFrame or iterable of these, optional
        Feature sets, or tables of the user's own features keyed by file. Without an estimator, each
        gets the default head.
    target : str or iterable of str, optional
        Numeric columns to predict instead of the labels; a string is comma-separated. By default, the
        targets of a `model` that has any.
    columns : mapping of str to str, optional
        The manifest column of each role, such as ``{"file": "wav", "emotion": "category"}``.
    labels : mapping of str to str or None, optional
        Labels to rename or merge, such as ``{"excited": "happiness"}``. None excludes a label.
    model : str, path or Model, optional
        A trained model to test on all of `corpus`. Excludes `recipe`, `features`, `test` and `fold_column`.
    test : path or DataFrame, optional
        A test corpus. All of `corpus` is then the training set. Excludes `fold_column`.
    fold_column : str, optional
        The manifest column that defines the folds, in place of the speaker.
    use : {"voice", "face", "both"}, optional
        The modalities. By default, those that both the system and the corpus have.
    emotions : str or iterable of str, optional
        The labels to keep. Clips with other labels are skipped and counted.
    by : str or iterable of str, optional
        Manifest columns to break the results down by. By default, the categorical columns.
    report : path, optional
        An HTML file to write.
    seed : int, default 0
        The random seed of the folds, the fits and the bootstrap.
    jobs : int, optional
        The number of parallel jobs. By default, one per CPU core. It does not affect the results.
    scheduler : str, optional
        The address of a Dask scheduler for feature extraction.
    progress : callable, optional
        Called with the completed and total counts of files, then of folds.
    notify : callable, optional
        Called with each finding of the corpus audit.

    Returns
    -------
    Evaluation or RatingEvaluation
        The metrics, tables and per-clip predictions; a `RatingEvaluation` for numeric targets.

    Raises
    ------
    UsageError
        If an argument is invalid or conflicts with another.
    InputError
        If a corpus cannot be read or split, or contains training data of the model or its encoder.
    """
    exclusive_options = {
        "--recipe": recipe,
        "--features": features,
        "--test": test,
        "--fold-column": fold_column,
    }
    for option, value in exclusive_options.items():
        if model is not None and value is not None:
            raise UsageError(f"--model tests a trained model, and cannot be combined with {option}")
    if test is not None and fold_column is not None:
        raise UsageError("--test cannot be combined with --fold-column")
    validate_seed(seed)
    options = parse_corpus_options(columns, labels, target)
    trained_model = None if model is None else load_model(model)
    if trained_model is not None and trained_model.rating_head is not None and not options.targets:
        options = replace(options, targets=trained_model.rating_head.targets)
    sources = parse_feature_sources(features)
    recipes = (
        resolve_recipes(recipe, sources, use, is_regression=bool(options.targets)) if model is None else []
    )

    corpus_sources = list_corpus_sources(corpus)
    test_sources = [] if test is None else list_corpus_sources(test)
    for option, value in {"--model": model, "--fold-column": fold_column}.items():
        if len(corpus_sources) > 1 and value is not None:
            raise UsageError(f"{option} requires one corpus, got {len(corpus_sources)}")
    if len(test_sources) > 1:
        raise UsageError(f"--test requires one corpus, got {len(test_sources)}")
    all_corpora = read_corpora([*corpus_sources, *test_sources], options)
    if report is not None:
        input_paths: list[StrPath] = [path for source in all_corpora for path in source.paths]
        input_paths += [source.table for source in sources if isinstance(source.table, Path)]
        input_paths += [] if model is None or isinstance(model, Model) else [model]
        validate_output_path(report, input_paths)
    all_corpora = _join_feature_tables(all_corpora, sources, options)
    corpora = all_corpora[: len(corpus_sources)]
    test_corpora = all_corpora[len(corpus_sources) :] or corpora
    breakdown_columns = None
    if by is not None:
        breakdown_columns = [resolve_column(test_corpora, name) for name in parse_names(by, "by")]

    evaluator_type: type[RatingEvaluator | Evaluator] = RatingEvaluator if options.targets else Evaluator
    evaluator = evaluator_type(
        use, parse_emotions(emotions), seed, ExecutionOptions(jobs, scheduler, progress, notify)
    )
    if trained_model is not None:
        outcome = evaluator.evaluate_model(trained_model, test_corpora[0])
    elif test is not None:
        outcome = evaluator.evaluate_across_corpora(recipes, corpora, test_corpora[0])
    elif len(corpora) > 1:
        outcome = evaluator.evaluate_left_out_corpora(recipes, corpora)
    else:
        fold_key = resolve_column(corpora, fold_column) if fold_column else None
        outcome = evaluator.evaluate_within_corpus(recipes, corpora[0], fold_key)

    test_names = ", ".join(source.name for source in test_corpora)
    evaluation: Evaluation | RatingEvaluation
    if isinstance(outcome, RatingOutcome):
        evaluation = build_rating_report(
            outcome, compute_rating_results(test_names, outcome, breakdown_columns, seed)
        )
    else:
        evaluation = build_evaluation_report(
            outcome, compute_results(test_names, outcome, breakdown_columns, seed)
        )
    if report is not None:
        evaluation.save(report)
    return evaluation


def _join_feature_tables(
    corpora: list[Corpus], sources: Sequence[FeatureSource], options: CorpusOptions
) -> list[Corpus]:
    """Read the user's tables among `sources`, and keep the clips that all of them have."""
    for source in sources:
        if source.table is None:
            continue
        # Deferred, because importing pandas is slow.
        from mien.datasets.feature_table import read_feature_table
        from mien.datasets.table_join import join_feature_table

        metadata_columns = {column for corpus in corpora for column in corpus.entries[0].columns}
        table = read_feature_table(source.table, source.name, options, metadata_columns)
        corpora = join_feature_table(corpora, table, source.key)
    return corpora
