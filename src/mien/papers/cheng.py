"""Cheng: train on one or two of four male speakers, and test on the others."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from sklearn.preprocessing import StandardScaler

from mien.corpus.entries import Corpus, format_count
from mien.corpus.known_corpora import includes_corpus_credit
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.loader import load_dataset
from mien.datasets.splits import Split
from mien.errors import InputError
from mien.evaluation.columns import get_column_values
from mien.evaluation.cross_validation import predict_out_of_fold
from mien.evaluation.metrics import Predictions
from mien.evaluation.prediction import ProbabilitiesByName, reindex_probabilities
from mien.evaluation.protocol import split_by_speaker, validate_splits
from mien.evaluation.reporting.elements import Cell, Plot, Table, format_percent
from mien.evaluation.reporting.plots import build_confusion_plot, draw_bar_chart
from mien.evaluation.reporting.report import Report
from mien.feature_sets.registry import get_feature_set
from mien.papers.claims import format_claim
from mien.training.recipes.cheng import FEATURE_KEYS, build_final_classifier, build_input_node, fit_cascade

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class _PaperProtocol:
    """A division of a speaker group into training and test speakers."""

    name: str
    training_speaker_count: int
    published_accuracy: float
    """The paper's approximate best accuracy."""


@dataclass(frozen=True)
class _ProtocolResult:
    """Accuracies over the splits of one protocol. The field names are JSON keys."""

    accuracy: float
    best_accuracy: float
    paper_accuracy: float
    without_screening: float
    per_clip_accuracy: float
    """The mean accuracy without the test speakers' other clips."""
    best_test_speaker_accuracy: float
    """The maximum over the splits and their individual test speakers."""


_EMOTIONS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise")
_SPEAKERS_PER_GROUP = 4
_PROTOCOLS = (_PaperProtocol("one against three", 1, 0.45), _PaperProtocol("two against two", 2, 0.50))
_ROUNDING_TOLERANCE = 0.025  # The published accuracies are rounded to five percentage points.
_CASCADE = "cascade"
_NO_SCREENING = "fractal features only"
_PER_CLIP = "one clip at a time"
_SYSTEMS = (_CASCADE, _NO_SCREENING, _PER_CLIP)
_SCREENING_AXIS_LABELS = {
    "pitch": "pitch",
    "zcr": "zero-crossing rate",
    "log_energy": "log energy",
    "teager": "log TEO",
}


def run_experiment(corpus: Corpus, seed: int, execution: ExecutionOptions) -> Report:
    """Run the paper's protocols within groups of four speakers, then cross-validate on all speakers."""
    corpus = corpus.filter_labels(_EMOTIONS, "which the paper excludes")
    if len({entry.label for entry in corpus.entries}) < 2:
        raise InputError(corpus.name, f"needs at least two of the paper's emotions: {', '.join(_EMOTIONS)}")
    _validate_speaker_count({entry.speaker for entry in corpus.entries}, corpus.name)
    loaded = load_dataset([corpus], {"voice": FEATURE_KEYS}, execution, keep_silence=True)
    dataset = loaded.dataset
    speaker_groups, speaker_description = _build_speaker_groups(dataset, corpus.name)
    fit_and_predict = partial(_fit_and_predict, classes=dataset.classes)

    split_tables, speaker_tables = [], []
    protocol_results = {}
    for protocol in _PROTOCOLS:
        splits_by_name = _build_group_splits(dataset, speaker_groups, protocol.training_speaker_count)
        splits = list(splits_by_name.values())
        validate_splits(dataset, splits, protocol.name, corpus.name)
        predictions = predict_out_of_fold(dataset, splits, fit_and_predict, execution).predictions
        accuracies = {name: predictions[name].compute_fold_accuracies(splits).tolist() for name in _SYSTEMS}
        rows = list(zip(splits_by_name, *accuracies.values(), strict=True))
        split_tables.append(Table(f"Accuracy, {protocol.name}", ["trained on", *_SYSTEMS], rows))
        speaker_accuracies = _compute_speaker_accuracies(dataset, splits, predictions[_CASCADE])
        speaker_tables.append(_build_speaker_table(protocol.name, speaker_accuracies))
        protocol_results[protocol.name] = _ProtocolResult(
            accuracy=float(np.mean(accuracies[_CASCADE])),
            best_accuracy=max(accuracies[_CASCADE]),
            paper_accuracy=protocol.published_accuracy,
            without_screening=float(np.mean(accuracies[_NO_SCREENING])),
            per_clip_accuracy=float(np.mean(accuracies[_PER_CLIP])),
            best_test_speaker_accuracy=max(map(max, speaker_accuracies.values())),
        )

    speaker_plan = split_by_speaker(dataset, seed, corpus.name)
    execution.report_findings(speaker_plan.findings)
    predictions = predict_out_of_fold(dataset, speaker_plan.splits, fit_and_predict, execution).predictions
    cascade, unscreened, per_clip = (predictions[name] for name in _SYSTEMS)

    results: dict[str, object] = dict(cascade.summarize_accuracy())
    summary_rows: list[list[Cell]] = []
    for name, result in protocol_results.items():
        results[name.replace(" ", "_")] = asdict(result)
        summary_rows.append([name, *asdict(result).values()])
    results["new_speakers"] = cascade.summarize_accuracy()
    row_name = f"all speakers, {speaker_plan.protocol.description}"
    summary_rows.append(
        [row_name, cascade.accuracy, None, None, unscreened.accuracy, per_clip.accuracy, None]
    )
    summary_columns = [
        "",
        "mean",
        "best",
        "published best (approx.)",
        "mean without screening",
        f"mean, {_PER_CLIP}",
        "best test speaker",
    ]

    is_savee = includes_corpus_credit("SAVEE", corpus.credits)
    comparison = "as in the paper" if is_savee else "where the paper uses SAVEE's four male speakers"
    notes = [
        f"{len(dataset):,} clips of {len(dataset.classes)} emotions. The protocols run within "
        f"{format_count(len(speaker_groups), 'group')} of {_SPEAKERS_PER_GROUP} {speaker_description}, "
        f"{comparison}. No test speaker is in a training set.",
        "As in the paper, the protocol uses each test speaker's unlabelled clips: features are standardised "
        "per speaker, and each screening stage accepts a fixed fraction of each speaker's clips. That "
        "assumes the training set's emotion proportions, but reads no test label. "
        f"'{_PER_CLIP.capitalize()}' omits both steps, as the cheng recipe does.",
        "The paper does not specify the wavelet, depth, kmax or number of neighbours. They were selected on "
        "speakers of RAVDESS, CREMA-D, EmoDB, Emozionalmente and BanglaSER, so results on those have an "
        "optimistic bias. Results are accuracies in percent. "
        f"Chance level is {format_percent(1 / len(dataset.classes))}%.",
        *_check_claims(protocol_results),
    ]
    plots = [
        Plot("Screening features by emotion", partial(_draw_screening_features, dataset=dataset), (11, 5.5))
    ]
    for table in split_tables:
        plots.append(
            Plot(table.title, partial(draw_bar_chart, table=table, ylabel="accuracy (%)"), (11, 3.5))
        )
    plots.append(build_confusion_plot("Confusion matrix on all speakers", cascade))
    return Report(
        title=f"Cheng on {corpus.name}",
        notes=notes,
        tables=[Table("Accuracy", summary_columns, summary_rows), *split_tables, *speaker_tables],
        plots=plots,
        results=results,
        audit=[*loaded.findings, *speaker_plan.findings],
    )


def _validate_speaker_count(speakers: set[str], corpus_name: str) -> None:
    """Raise `InputError` if the named `speakers` do not fill one group."""
    speaker_count = len(speakers - {""})
    if speaker_count < _SPEAKERS_PER_GROUP:
        raise InputError(
            corpus_name,
            f"this paper's protocols need at least {_SPEAKERS_PER_GROUP} named speakers, got {speaker_count}",
        )


def _build_speaker_groups(dataset: Dataset, corpus_name: str) -> tuple[list[list[str]], str]:
    """Return full groups of sorted speakers, all male if there are enough, and a noun that describes them."""
    named_speakers = set(dataset.speakers.tolist()) - {""}
    _validate_speaker_count(named_speakers, corpus_name)
    sexes = get_column_values(dataset, "sex" if "sex" in dataset.columns else "gender")
    male_speakers = named_speakers & set(dataset.speakers[np.isin(sexes, ("male", "m"))].tolist())
    if len(male_speakers) >= _SPEAKERS_PER_GROUP:
        speakers, description = sorted(male_speakers), "male speakers"
    else:
        speakers, description = sorted(named_speakers), "speakers"
    group_ends = range(_SPEAKERS_PER_GROUP, len(speakers) + 1, _SPEAKERS_PER_GROUP)
    return [speakers[end - _SPEAKERS_PER_GROUP : end] for end in group_ends], description


def _build_group_splits(
    dataset: Dataset, speaker_groups: Sequence[Sequence[str]], training_speaker_count: int
) -> dict[str, Split]:
    """Build a split for each combination of training speakers in a group, tested on the rest of the group."""
    splits = {}
    for group in speaker_groups:
        for training_speakers in combinations(group, training_speaker_count):
            test_speakers = [speaker for speaker in group if speaker not in training_speakers]
            splits[" and ".join(training_speakers)] = (
                np.flatnonzero(np.isin(dataset.speakers, training_speakers)),
                np.flatnonzero(np.isin(dataset.speakers, test_speakers)),
            )
    return splits


def _standardize_per_speaker(dataset: Dataset) -> Dataset:
    """Scale every feature to zero mean and unit variance over the clips of each speaker."""
    standardized = {key: np.array(dataset.features[key], np.float64) for key in FEATURE_KEYS}
    for speaker in np.unique(dataset.speakers):
        is_speaker = dataset.speakers == speaker
        for features in standardized.values():
            features[is_speaker] = StandardScaler().fit_transform(features[is_speaker])
    return replace(dataset, features=standardized)


def _fit_and_predict(training_set: Dataset, test_set: Dataset, classes: Sequence[str]) -> ProbabilitiesByName:
    """Predict `test_set` with each of `_SYSTEMS`."""
    input_node = build_input_node()
    per_clip_output = fit_cascade(training_set).predict_proba(input_node.run(test_set.features))
    training_set, test_set = _standardize_per_speaker(training_set), _standardize_per_speaker(test_set)
    cascade = fit_cascade(training_set)
    unscreened_classifier = build_final_classifier().fit(
        training_set.features["higuchi"], training_set.labels
    )
    outputs = {
        _CASCADE: cascade.predict_proba(input_node.run(test_set.features), groups=test_set.speakers),
        _NO_SCREENING: unscreened_classifier.predict_proba(test_set.features["higuchi"]),
        _PER_CLIP: per_clip_output,
    }
    return {
        name: reindex_probabilities(output, training_set.classes, classes) for name, output in outputs.items()
    }


def _compute_speaker_accuracies(
    dataset: Dataset, splits: Sequence[Split], predictions: Predictions
) -> dict[str, list[float]]:
    """Compute each speaker's accuracy in every split that tests the speaker."""
    accuracies: dict[str, list[float]] = {}
    split_ends = np.cumsum([len(test_indices) for _, test_indices in splits])
    for (_, test_indices), is_correct in zip(
        splits, np.split(predictions.is_correct, split_ends[:-1]), strict=True
    ):
        test_speakers = dataset.speakers[test_indices]
        for speaker in np.unique(test_speakers).tolist():
            accuracies.setdefault(speaker, []).append(float(is_correct[test_speakers == speaker].mean()))
    return accuracies


def _build_speaker_table(protocol_name: str, speaker_accuracies: Mapping[str, Sequence[float]]) -> Table:
    """Build a table of each test speaker's mean, minimum and maximum accuracy over the training sets."""
    rows: list[list[Cell]] = [
        [speaker, float(np.mean(accuracies)), min(accuracies), max(accuracies)]
        for speaker, accuracies in sorted(speaker_accuracies.items())
    ]
    return Table(f"Accuracy by test speaker, {protocol_name}", ["tested on", "mean", "worst", "best"], rows)


def _check_claims(protocol_results: Mapping[str, _ProtocolResult]) -> list[str]:
    """Compare each of the paper's claims with the results."""
    one_speaker, two_speakers = protocol_results.values()
    accuracy_claims = [
        format_claim(
            f"{name} reaches about {result.paper_accuracy:.0%}",
            is_supported=result.best_accuracy >= result.paper_accuracy - _ROUNDING_TOLERANCE,
            evidence=f"the best accuracy is {format_percent(result.best_accuracy)}, "
            f"and {format_percent(result.best_test_speaker_accuracy)} for a single test speaker",
        )
        for name, result in protocol_results.items()
    ]
    screened = [format_percent(result.accuracy) for result in protocol_results.values()]
    unscreened = [format_percent(result.without_screening) for result in protocol_results.values()]
    return [
        *accuracy_claims,
        format_claim(
            "two training speakers outperform one",
            is_supported=two_speakers.accuracy > one_speaker.accuracy,
            evidence=" against ".join(reversed(screened)),
        ),
        format_claim(
            "screening improves accuracy",
            is_supported=all(
                result.accuracy > result.without_screening for result in protocol_results.values()
            ),
            evidence=f"{' and '.join(screened)} with it, {' and '.join(unscreened)} without",
        ),
    ]


def _draw_screening_features(figure: Figure, dataset: Dataset) -> None:
    """Draw box plots of the per-clip mean of each screening feature, standardized per speaker, by emotion."""
    column_names = get_feature_set("screening").columns
    features = np.asarray(_standardize_per_speaker(dataset).features["screening"])
    panels = figure.subplots(2, 2).flat
    for axes, (feature_name, axis_label) in zip(panels, _SCREENING_AXIS_LABELS.items(), strict=True):
        clip_means = features[:, column_names.index(f"screening_{feature_name}_mean")]
        means_by_class = [clip_means[dataset.labels == label] for label in dataset.classes]
        axes.boxplot(means_by_class, tick_labels=dataset.classes, showfliers=False)
        axes.set_ylabel(f"mean {axis_label}\n(z-score per speaker)")
