"""The evaluation modes: within a corpus, leave-one-corpus-out, on a test corpus, and of a trained model."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mien.corpus.entries import Corpus, Finding
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.feature_cache import may_have_modality
from mien.datasets.loader import LoadedDataset, load_dataset
from mien.datasets.modalities import (
    find_available_modalities,
    read_landmark_layout,
    validate_dataset_modalities,
)
from mien.errors import InputError, UsageError
from mien.evaluation.across_corpora import (
    clear_unnamed_speakers,
    compute_transfer_matrix,
    get_corpus_names,
    restrict_to_own_labels,
    split_by_corpus,
)
from mien.evaluation.cross_validation import cross_validate
from mien.evaluation.leakage import validate_no_leakage, validate_recipe_encoders
from mien.evaluation.metrics import build_predictions
from mien.evaluation.outcome import EvaluationOutcome
from mien.evaluation.prediction import ALL_MODALITIES, predict_dataset
from mien.evaluation.protocol import (
    Protocol,
    build_cross_corpus_protocol,
    build_leave_one_corpus_out_protocol,
    build_trained_model_protocol,
    split_corpus,
)
from mien.face.track import check_layout
from mien.models.modalities import select_modalities
from mien.models.model import Model
from mien.training.recipes.recipe import Recipe
from mien.training.train import filter_by_emotions


@dataclass(frozen=True)
class BaseEvaluator:
    """The options and the loading steps that classification and regression share.

    Parameters
    ----------
    use : {"voice", "face", "both"} or None
        The required modalities. None selects those that both the system and the corpus have.
    emotions : tuple of str or None
        The labels to keep. None keeps all.
    seed : int
        The random seed of the folds and the fits.
    execution : ExecutionOptions
        The job count, the scheduler and the callbacks.
    """

    use: str | None
    emotions: tuple[str, ...] | None
    seed: int
    execution: ExecutionOptions

    def _select_modalities(self, recipes: Sequence[Recipe], corpora: Sequence[Corpus]) -> tuple[str, ...]:
        """Return the requested modalities that any recipe supports and any of `corpora` may contain."""
        supported_modalities = {modality for recipe in recipes for modality in recipe.heads}
        requested_modalities = select_modalities(self.use, supported_modalities, "the recipe")
        for recipe in recipes:  # raises for a recipe whose only modality the corpora lack
            find_available_modalities(list(recipe.heads), corpora, None)
        return find_available_modalities(requested_modalities, corpora, self.use)

    def _validate_encoders(
        self, recipes: Sequence[Recipe], test_corpora: Sequence[Corpus], modalities: Sequence[str]
    ) -> None:
        if "voice" in modalities:
            validate_recipe_encoders(recipes, test_corpora, self.execution)

    def _load_recipe_features(
        self,
        recipes: Sequence[Recipe],
        corpora: Sequence[Corpus],
        modalities: Sequence[str],
        training_fingerprints: np.ndarray | None = None,
    ) -> LoadedDataset:
        """Load the features that `recipes` require for `modalities`, without a training set's clips."""
        feature_keys = {modality: _get_feature_keys(recipes, [modality]) for modality in modalities}
        loaded = load_dataset(
            corpora, feature_keys, self.execution, training_fingerprints=training_fingerprints
        )
        validate_dataset_modalities(loaded.dataset, self.use, _join_names(corpora))
        return loaded

    def _report_findings(self, findings: list[Finding], protocol: Protocol) -> list[Finding]:
        """Pass `findings` and the protocol's caveat to the `notify` callback, and return them."""
        if protocol.caveat:
            findings = [*findings, Finding("speakers", protocol.caveat)]
        self.execution.report_findings(findings)
        return findings


class Evaluator(BaseEvaluator):
    """Fits recipes to labels and collects test-set predictions."""

    def evaluate_within_corpus(
        self, recipes: Sequence[Recipe], corpus: Corpus, fold_column: str | None
    ) -> EvaluationOutcome:
        """Cross-validate `recipes` on the same folds: by `fold_column`, or by speaker if it is None."""
        (corpus,) = filter_by_emotions([corpus], self.emotions)
        modalities = self._select_modalities(recipes, [corpus])
        self._validate_encoders(recipes, [corpus], modalities)
        loaded = self._load_recipe_features(recipes, [corpus], modalities)
        dataset = select_common_rows(loaded.dataset, [recipe.heads for recipe in recipes], corpus.name)
        if len(dataset.classes) < 2:
            raise InputError(corpus.name, f"needs at least two labels, but only {dataset.classes[0]} remains")
        plan = split_corpus(dataset, fold_column, self.seed, corpus.name)
        findings = self._report_findings(plan.findings, plan.protocol)
        predictions = {}
        for recipe in recipes:
            row_indices, predictions[recipe.name] = cross_validate(
                recipe, _select_recipe_features(dataset, recipe), plan.splits, self.seed, self.execution
            )
        test_set = dataset.select_features(()).select_rows(row_indices)
        return EvaluationOutcome(test_set, predictions, plan.protocol, [*loaded.findings, *findings])

    def evaluate_left_out_corpora(
        self, recipes: Sequence[Recipe], corpora: Sequence[Corpus]
    ) -> EvaluationOutcome:
        """Test `recipes` on each of `corpora`, among its own labels, after fitting them on the others."""
        corpora = filter_by_emotions(corpora, self.emotions)
        for corpus in corpora:
            if not corpus.entries:
                raise InputError(corpus.name, "has no clip with a label that --emotions selects")
        modalities, modality_findings = self._select_transferable_modalities(recipes, corpora)
        self._validate_encoders(recipes, corpora, modalities)
        loaded = self._load_recipe_features(recipes, corpora, modalities)
        dataset = select_common_rows(
            loaded.dataset, [recipe.heads for recipe in recipes], _join_names(corpora)
        )
        validate_every_corpus_has_rows(dataset, corpora)
        splits, split_findings = split_by_corpus(dataset)
        protocol = build_leave_one_corpus_out_protocol(corpora)
        findings = self._report_findings([*modality_findings, *split_findings], protocol)
        predictions, all_label_predictions, matrices = {}, {}, {}
        for recipe in recipes:
            recipe_dataset = _select_recipe_features(dataset, recipe)
            row_indices, by_modality = cross_validate(
                recipe, recipe_dataset, splits, self.seed, self.execution
            )
            all_label_predictions[recipe.name] = by_modality[ALL_MODALITIES]
            predictions[recipe.name] = {
                modality: restrict_to_own_labels(unrestricted, dataset.corpora[row_indices])
                for modality, unrestricted in by_modality.items()
            }
            matrices[recipe.name] = compute_transfer_matrix(recipe, recipe_dataset, self.seed, self.execution)
        test_set = clear_unnamed_speakers(dataset.select_features(()).select_rows(row_indices))
        findings = [*loaded.findings, *findings]
        return EvaluationOutcome(test_set, predictions, protocol, findings, all_label_predictions, matrices)

    def evaluate_across_corpora(
        self, recipes: Sequence[Recipe], training_corpora: Sequence[Corpus], test_corpus: Corpus
    ) -> EvaluationOutcome:
        """Fit `recipes` on `training_corpora`, and test on the clips that only `test_corpus` contains."""
        training_corpora = [
            corpus for corpus in filter_by_emotions(training_corpora, self.emotions) if corpus.entries
        ]
        modalities = self._select_modalities(recipes, training_corpora)
        modalities = find_available_modalities(modalities, [test_corpus], self.use)
        if "face" in modalities:
            layout = read_landmark_layout(_select_face_corpora(training_corpora)[0])
            modalities, test_corpus = self._match_layout(modalities, layout, test_corpus)
        self._validate_encoders(recipes, [test_corpus], modalities)
        loaded = self._load_recipe_features(recipes, training_corpora, modalities)
        models = [
            replace(recipe.fit(loaded.dataset, self.seed), fingerprints=loaded.fingerprints)
            for recipe in recipes
        ]
        protocol = build_cross_corpus_protocol(training_corpora, test_corpus)
        outcome = self._test_models(models, test_corpus, protocol, raise_on_overlap=False)
        return replace(outcome, findings=[*loaded.findings, *outcome.findings])

    def evaluate_model(self, model: Model, corpus: Corpus) -> EvaluationOutcome:
        """Test a trained `model` on `corpus`. Raise `InputError` if the corpus contains training clips."""
        modalities = select_modalities(self.use, model.heads, f"the model {model.name}")
        modalities = find_available_modalities(modalities, [corpus], self.use)
        if "face" in modalities:
            modalities, corpus = self._match_layout(modalities, model.heads["face"].layout, corpus)
        model = replace(model, heads={modality: model.heads[modality] for modality in modalities})
        for label in self.emotions or ():
            if label not in model.labels:
                raise UsageError(
                    f"--emotions must be among the model's labels ({', '.join(model.labels)}), got '{label}'"
                )
        protocol = build_trained_model_protocol(model, corpus)
        return self._test_models([model], corpus, protocol, raise_on_overlap=True)

    def _select_transferable_modalities(
        self, recipes: Sequence[Recipe], corpora: Sequence[Corpus]
    ) -> tuple[tuple[str, ...], list[Finding]]:
        """Select the modalities, without the face unless it is required or can transfer between corpora."""
        modalities = self._select_modalities(recipes, corpora)
        if self.use or "face" not in modalities:
            return modalities, []
        layouts = [read_landmark_layout(corpus) for corpus in _select_face_corpora(corpora)]
        if len(layouts) > 1 and len(set(layouts)) == 1:
            return modalities, []
        cause = "only one corpus has faces" if len(layouts) == 1 else "the corpora's landmark layouts differ"
        return ("voice",), [Finding("one source", f"used only the voice: {cause}")]

    def _match_layout(
        self, modalities: Sequence[str], model_layout: str | None, corpus: Corpus
    ) -> tuple[tuple[str, ...], Corpus]:
        """Drop the face modality, with a finding, if landmark layouts differ. Raise if it is required."""
        corpus_layout = read_landmark_layout(corpus)
        if self.use or "voice" not in modalities:
            check_layout(model_layout, corpus_layout, corpus.name)
        if model_layout in (corpus_layout, None):
            return tuple(modalities), corpus
        cause = f"the corpus has {corpus_layout} landmarks, but the model requires {model_layout}"
        finding = Finding("one source", f"used only the voice: {cause}")
        return ("voice",), replace(corpus, findings=[*corpus.findings, finding])

    def _test_models(
        self, models: Sequence[Model], corpus: Corpus, protocol: Protocol, *, raise_on_overlap: bool
    ) -> EvaluationOutcome:
        """Predict `corpus` over the models' labels, including those that it lacks, as `analyze` would."""
        model_labels = set.intersection(*(set(model.labels) for model in models))
        classes = tuple(sorted(model_labels & set(self.emotions or model_labels)))
        corpus = corpus.filter_labels(self.emotions, "which --emotions excludes")
        corpus = corpus.filter_labels(classes, "which the model lacks")
        if not corpus.entries:
            raise InputError(corpus.name, f"has none of the model's labels: {', '.join(classes)}")

        loaded = load_dataset(
            [corpus],
            _get_model_feature_keys(models),
            self.execution,
            training_fingerprints=models[0].fingerprints,
            reject_overlap=raise_on_overlap,
        )
        validate_dataset_modalities(loaded.dataset, self.use, corpus.name)
        validate_no_leakage(loaded.dataset.features, corpus, loaded.fingerprints)
        test_set = select_common_rows(loaded.dataset, [model.heads for model in models], corpus.name)
        for model in models:
            for head in model.heads.values():
                check_layout(head.layout, test_set.layout, corpus.name)

        findings = []
        if absent_labels := [label for label in classes if label not in test_set.classes]:
            message = "no clip has these labels, so predicting one is an error unless --emotions excludes it"
            findings.append(Finding("absent", message, absent_labels))
        findings = self._report_findings(findings, protocol)
        predictions = {}
        for model in models:
            predictions[model.name] = {
                modality: build_predictions(classes, test_set.labels, probabilities)
                for modality, probabilities in predict_dataset(model, test_set, classes).items()
            }
        return EvaluationOutcome(test_set, predictions, protocol, [*loaded.findings, *findings])


def validate_every_corpus_has_rows(dataset: Dataset, corpora: Sequence[Corpus]) -> None:
    """Raise `InputError` if the audit left one of `corpora` without a row in `dataset`."""
    if len(usable_names := get_corpus_names(dataset)) < len(corpora):
        cause = f"every corpus needs usable clips of its own, but these are in {', '.join(usable_names)} only"
        raise InputError(_join_names(corpora), cause)


def _join_names(corpora: Sequence[Corpus]) -> str:
    """Join the names of `corpora` for an error message."""
    return ", ".join(corpus.name for corpus in corpora)


def _select_face_corpora(corpora: Sequence[Corpus]) -> list[Corpus]:
    """Return the corpora that have videos or landmark files."""
    return [corpus for corpus in corpora if any(may_have_modality(entry, "face") for entry in corpus.entries)]


def _select_recipe_features(dataset: Dataset, recipe: Recipe) -> Dataset:
    """Keep the features of `recipe`, so that its folds do not copy those of other recipes."""
    keys = _get_feature_keys([recipe], dataset.modality_masks)
    return dataset.select_features(tuple(key for key in keys if key in dataset.features))


def _get_feature_keys(recipes: Sequence[Recipe], modalities: Iterable[str]) -> list[str]:
    """Return the unique feature keys that `recipes` require for `modalities`."""
    keys: list[str] = []
    for modality in modalities:
        for recipe in recipes:
            if modality in recipe.heads:
                keys += recipe.get_feature_keys(modality)
    return list(dict.fromkeys(keys))


def _get_model_feature_keys(models: Sequence[Model]) -> dict[str, list[str]]:
    """Return the unique feature keys that the heads of `models` require, by modality."""
    keys_by_modality: dict[str, list[str]] = {}
    for model in models:
        for modality, head in model.heads.items():
            keys_by_modality.setdefault(modality, []).extend(head.graph.feature_keys)
    return {modality: list(dict.fromkeys(keys)) for modality, keys in keys_by_modality.items()}


def select_common_rows(
    dataset: Dataset, modalities_per_system: Sequence[Collection[str]], corpus_name: str
) -> Dataset:
    """Keep the rows that every system can predict, so that the systems are compared on the same clips."""
    is_usable = np.ones(len(dataset), bool)
    for modalities in modalities_per_system:
        is_usable &= np.any([dataset.get_modality_mask(modality) for modality in modalities], axis=0)
    if not is_usable.any():
        raise InputError(corpus_name, "has no clip with a modality that every recipe supports")
    return dataset.select_rows(is_usable)
