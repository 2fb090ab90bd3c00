"""A linear voice head, trained on several corpora, for recordings unlike any of them."""

from dataclasses import dataclass

import numpy as np

from mien.datasets.dataset import Dataset
from mien.datasets.splits import build_splits
from mien.learn.discriminant import (
    Discriminant,
    compute_corpus_weights,
    distill_discriminant,
    fit_discriminant,
    fit_temperature,
)
from mien.models.graph import Node, build_features_node, build_select_node
from mien.models.model import Head
from mien.training.nuisance import NUISANCE_CREDIT, load_nuisance

_INNER_FOLD_COUNT = 4
_MAX_CALIBRATION_CLIPS = 1000  # per corpus; calibration refits the discriminant once for each corpus


@dataclass(frozen=True)
class DiscriminantSpec:
    """The inputs and the regularization of a discriminant.

    Attributes
    ----------
    feature_key : str
    column_count : int
        The number of leading columns that it reads. The others help only within a corpus.
    ridge : float
        Regularization strength, on standardized features.
    nuisance_weight : float
        Weight of the feature set's packaged nuisance covariance; 0 for a set without one.
    teacher : DiscriminantSpec, optional
        If given, the head is fitted to this discriminant's logits instead of the labels.
    """

    feature_key: str
    column_count: int
    ridge: float
    nuisance_weight: float = 0.0
    teacher: DiscriminantSpec | None = None

    @property
    def feature_keys(self) -> tuple[str, ...]:
        """The features that training reads. Inference reads only `feature_key`."""
        return (self.feature_key, *(self.teacher.feature_keys if self.teacher else ()))

    def select_features(self, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
        return np.asarray(dataset.features[self.feature_key])[rows, : self.column_count]


def fit_cross_corpus_head(dataset: Dataset, spec: DiscriminantSpec, seed: int) -> Head:
    """Fit a discriminant, calibrated on held-out corpora, or on held-out speakers if no labels are shared."""
    discriminant = _fit_rows(dataset, spec, np.arange(len(dataset)))
    # Without held-out evidence, the confidence stays low.
    class_logit_range = float(np.ptp(discriminant.compute_logits(discriminant.class_effects)))
    temperature = _fit_held_out_temperature(dataset, spec, seed) or max(1.0, class_logit_range)
    features = build_select_node(build_features_node(spec.feature_key), np.arange(spec.column_count))
    arrays = {"weights": discriminant.weights / temperature, "bias": discriminant.bias / temperature}
    graph = Node("softmax", (Node("affine", (features,), arrays),))
    return Head(dataset.classes, graph, credits=(NUISANCE_CREDIT,) if spec.nuisance_weight else ())


def _fit_rows(dataset: Dataset, spec: DiscriminantSpec, rows: np.ndarray) -> Discriminant:
    """Fit the uncalibrated discriminant to `rows` of `dataset`."""
    features, labels = spec.select_features(dataset, rows), dataset.labels[rows]
    speakers, corpora = dataset.speakers[rows], dataset.corpora[rows]
    weights = compute_corpus_weights(labels, speakers, corpora)
    nuisance = _build_nuisance_factor(spec, features, weights * (labels == "neutral"))
    if spec.teacher is None:
        return fit_discriminant(features, labels, speakers, corpora, ridge=spec.ridge, nuisance=nuisance)
    teacher = _fit_rows(dataset, spec.teacher, rows)
    teacher_logits = teacher.compute_logits(spec.teacher.select_features(dataset, rows))
    return distill_discriminant(
        teacher_logits, features, labels, weights, ridge=spec.ridge, nuisance=nuisance
    )


def _build_nuisance_factor(
    spec: DiscriminantSpec, features: np.ndarray, neutral_weights: np.ndarray
) -> np.ndarray:
    """Build a factor of the nuisance covariance. `neutral_weights` is zero for the clips of other labels."""
    if not spec.nuisance_weight:
        return np.zeros((1, spec.column_count), np.float32)
    nuisance = load_nuisance(spec.feature_key)
    factor = nuisance.directions
    if neutral_weights.any():
        weights = (neutral_weights / neutral_weights.sum()).astype(np.float32)
        factor = nuisance.append_neutral_difference(weights @ features)
    return spec.nuisance_weight**0.5 * factor


def _fit_held_out_temperature(dataset: Dataset, spec: DiscriminantSpec, seed: int) -> float | None:
    """Fit the temperature on a random subset of each corpus, or return None if no fold can be scored."""
    shuffled = np.random.default_rng(seed).permutation(len(dataset))
    subsets = [shuffled[dataset.corpora[shuffled] == name] for name in np.unique(dataset.corpora)]
    rows = np.sort(np.concatenate([subset[:_MAX_CALIBRATION_CLIPS] for subset in subsets]))
    metadata = dataset.select_features(()).select_rows(rows)

    def predict_fold(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return _fit_rows(dataset, spec, rows[train]).compute_logits(spec.select_features(dataset, rows[test]))

    return fit_temperature(metadata.labels, build_splits(metadata.corpora), predict_fold) or fit_temperature(
        metadata.labels, metadata.build_inner_splits(_INNER_FOLD_COUNT, seed), predict_fold
    )
