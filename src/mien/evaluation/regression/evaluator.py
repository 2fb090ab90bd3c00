"""The evaluation modes for numeric ratings, with the audit and the splits of classification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.corpus.entries import Corpus, Finding
from mien.corpus.ratings import select_rated_clips
from mien.datasets.dataset import Dataset
from mien.datasets.loader import LoadedDataset, load_dataset
from mien.datasets.splits import Split
from mien.errors import UsageError
from mien.evaluation.across_corpora import clear_unnamed_speakers, get_corpus_names, split_within_corpus
from mien.evaluation.cross_validation import run_folds
from mien.evaluation.evaluator import BaseEvaluator, select_common_rows, validate_every_corpus_has_rows
from mien.evaluation.leakage import validate_no_leakage
from mien.evaluation.outcome import TransferMatrix
from mien.evaluation.protocol import (
    Protocol,
    build_cross_corpus_protocol,
    build_leave_one_corpus_out_protocol,
    build_trained_model_protocol,
    split_corpus,
)
from mien.evaluation.regression.metrics import compute_concordance
from mien.face.track import check_layout
from mien.models.model import Model
from mien.storage.tables import normalize_column_name
from mien.training.recipes.recipe import Recipe

type RatingsByTarget = dict[str, np.ndarray]
"""One array of shape (rows,) per target."""


@dataclass(frozen=True)
class RatingOutcome:
    """The test-set predictions of one or more systems."""

    test_set: Dataset
    """The tested rows and their true ratings, in the order of the predictions."""
    predictions: Mapping[str, RatingsByTarget]
    """Keyed by system name."""
    protocol: Protocol
    findings: Sequence[Finding]
    transfer_matrices: Mapping[str, Mapping[str, TransferMatrix]] = field(default_factory=dict)
    """Leave-one-corpus-out only: the train-by-test matrix of the CCC, by system and then by target."""


class RatingEvaluator(BaseEvaluator):
    """Collects predictions of ratings. Each recipe must have exactly one modality."""

    def evaluate_within_corpus(
        self, recipes: Sequence[Recipe], corpus: Corpus, fold_column: str | None
    ) -> RatingOutcome:
        """Cross-validate `recipes` on the same folds: by `fold_column`, or by speaker if it is None."""
        loaded = self._load_training_set(recipes, [corpus], [corpus])
        plan = split_corpus(loaded.dataset, fold_column, self.seed, corpus.name)
        findings = [*loaded.findings, *self._report_findings(plan.findings, plan.protocol)]
        predictions = {
            recipe.name: self._cross_validate(recipe, loaded.dataset, plan.splits) for recipe in recipes
        }
        return RatingOutcome(
            _select_test_rows(loaded.dataset, plan.splits), predictions, plan.protocol, findings
        )

    def evaluate_left_out_corpora(
        self, recipes: Sequence[Recipe], corpora: Sequence[Corpus]
    ) -> RatingOutcome:
        """Test `recipes` on each of `corpora`, after fitting them on the others."""
        loaded = self._load_training_set(recipes, corpora, corpora)
        dataset = loaded.dataset
        validate_every_corpus_has_rows(dataset, corpora)
        masks = [dataset.corpora == name for name in get_corpus_names(dataset)]
        splits = [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
        protocol = build_leave_one_corpus_out_protocol(corpora)
        findings = [*loaded.findings, *self._report_findings([], protocol)]
        predictions = {recipe.name: self._cross_validate(recipe, dataset, splits) for recipe in recipes}
        matrices = {recipe.name: self._compute_transfer_matrices(recipe, dataset) for recipe in recipes}
        test_set = clear_unnamed_speakers(_select_test_rows(dataset, splits))
        return RatingOutcome(test_set, predictions, protocol, findings, matrices)

    def evaluate_across_corpora(
        self, recipes: Sequence[Recipe], training_corpora: Sequence[Corpus], test_corpus: Corpus
    ) -> RatingOutcome:
        """Fit `recipes` on `training_corpora`, and test on the clips that only `test_corpus` contains."""
        training = self._load_training_set(recipes, training_corpora, [test_corpus])
        test = self._load_rated_clips(recipes, [test_corpus], training.fingerprints)
        check_layout(training.dataset.layout, test.dataset.layout, test_corpus.name)
        protocol = build_cross_corpus_protocol(training_corpora, test_corpus)
        findings = [*training.findings, *test.findings, *self._report_findings([], protocol)]
        predictions = {
            recipe.name: self._fit_and_predict(recipe, training.dataset, test.dataset) for recipe in recipes
        }
        return RatingOutcome(test.dataset, predictions, protocol, findings)

    def evaluate_model(self, model: Model, corpus: Corpus) -> RatingOutcome:
        """Test the rating head of `model`. Raise `InputError` if `corpus` contains training clips."""
        head = model.rating_head
        if head is None:
            raise UsageError(f"--target needs a model that was trained with --target, got {model.name}")
        if self.use is not None and self.use.lower() != "voice":
            raise UsageError(f"with --target and --model, use must be voice, got {self.use!r}")
        (corpus,) = select_rated_clips([corpus], self.emotions)
        head_targets = list(map(normalize_column_name, head.targets))
        for target in corpus.entries[0].ratings:
            if normalize_column_name(target) not in head_targets:
                raise UsageError(
                    f"--target must be among the model's ({', '.join(head.targets)}), got '{target}'"
                )
        loaded = load_dataset(
            [corpus],
            {"voice": head.graph.feature_keys},
            self.execution,
            training_fingerprints=model.fingerprints,
            reject_overlap=True,
        )
        validate_no_leakage(loaded.dataset.features, corpus, loaded.fingerprints)
        outputs = dict(zip(head_targets, head.predict(loaded.dataset.features).T, strict=True))
        predictions = {target: outputs[normalize_column_name(target)] for target in loaded.dataset.ratings}
        protocol = build_trained_model_protocol(model, corpus)
        findings = [*loaded.findings, *self._report_findings([], protocol)]
        return RatingOutcome(loaded.dataset, {model.name: predictions}, protocol, findings)

    def _load_training_set(
        self, recipes: Sequence[Recipe], corpora: Sequence[Corpus], test_corpora: Sequence[Corpus]
    ) -> LoadedDataset:
        """Reject encoders that were fine-tuned on `test_corpora`, and load `corpora`."""
        self._validate_encoders(recipes, test_corpora, self._select_modalities(recipes, corpora))
        return self._load_rated_clips(recipes, corpora)

    def _load_rated_clips(
        self,
        recipes: Sequence[Recipe],
        corpora: Sequence[Corpus],
        training_fingerprints: np.ndarray | None = None,
    ) -> LoadedDataset:
        """Load the rated clips that have the modality of every recipe."""
        corpora = select_rated_clips(corpora, self.emotions)
        modalities = self._select_modalities(recipes, corpora)
        loaded = self._load_recipe_features(recipes, corpora, modalities, training_fingerprints)
        dataset = select_common_rows(loaded.dataset, [recipe.heads for recipe in recipes], corpora[0].name)
        return LoadedDataset(dataset, loaded.findings, loaded.fingerprints)

    def _fit_and_predict(self, recipe: Recipe, training_set: Dataset, test_set: Dataset) -> RatingsByTarget:
        """Fit `recipe` to `training_set`, and predict the ratings of `test_set`."""
        head = recipe.fit_rating_head(training_set, self.seed)
        return dict(zip(head.targets, head.predict(test_set.features).T, strict=True))

    def _cross_validate(self, recipe: Recipe, dataset: Dataset, splits: Sequence[Split]) -> RatingsByTarget:
        """Predict the test rows of `splits`, concatenated in order."""
        (head,) = recipe.heads.values()
        fold_outputs = run_folds(
            dataset.select_features(head.feature_keys),
            splits,
            lambda training_set, test_set: self._fit_and_predict(recipe, training_set, test_set),
            self.execution,
        )
        return {
            target: np.concatenate([output[target] for output in fold_outputs]) for target in dataset.ratings
        }

    def _compute_transfer_matrices(self, recipe: Recipe, dataset: Dataset) -> dict[str, TransferMatrix]:
        """Compute, by target, the CCC of training on each corpus alone and testing on each corpus."""
        names = get_corpus_names(dataset)
        matrices: dict[str, TransferMatrix] = {
            target: {name: dict.fromkeys(names) for name in names} for target in dataset.ratings
        }
        for training_name in names:
            rows = np.flatnonzero(dataset.corpora == training_name)
            splits = [(rows, np.flatnonzero(dataset.corpora != training_name))]
            own_splits = split_within_corpus(
                clear_unnamed_speakers(dataset.select_features(()).select_rows(rows)), self.seed
            )
            splits += [
                (rows[train_indices], rows[test_indices]) for train_indices, test_indices in own_splits
            ]
            test_set = _select_test_rows(dataset, splits)
            for target, predicted in self._cross_validate(recipe, dataset, splits).items():
                for test_name in get_corpus_names(test_set):
                    mask = test_set.corpora == test_name
                    concordance = compute_concordance(test_set.ratings[target][mask], predicted[mask])
                    matrices[target][training_name][test_name] = concordance
        return matrices


def _select_test_rows(dataset: Dataset, splits: Sequence[Split]) -> Dataset:
    """Return the test rows of `splits` in order, without features."""
    return dataset.select_features(()).select_rows(
        np.concatenate([test_indices for _, test_indices in splits])
    )
