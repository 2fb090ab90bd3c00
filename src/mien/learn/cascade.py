"""Cheng's screening cascade."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, clone

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data
from mien.learn.gaussian import GaussianClassifier
from mien.models.operators import combine_cascade_stages, compute_gaussian_scores


class ScreeningCascade(ProbabilisticClassifier):
    """Cascade of linear discriminants that each detect one class, then a classifier of the other classes.

    A stage fits one Gaussian per remaining class, with a shared covariance, and thresholds the log odds of
    its class. The threshold accepts as many training samples as that class has. The first stage that
    accepts a sample determines its label.

    Parameters
    ----------
    stages : sequence of (label, sequence of int), default=()
        The class that each stage detects, and the column indices that it uses. A stage is skipped if
        `y` does not contain its label, or if only one class would remain after it.
    final : classifier or None, default=None
        Classifier of the remaining classes, with `predict_proba`. None means `GaussianClassifier()`.
    shrinkage : float, default=0.1
        Weight of the diagonal in each stage's covariance, from 0 to 1.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    stages_ : list of (int, ndarray, GaussianClassifier)
        Class index, column indices and fitted discriminant of each stage that was not skipped.
    stage_fractions_ : list of float
        For each of `stages_`, the fraction of its training samples that belong to its class.
    final_ : classifier
        Fitted clone of `final`.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(
        self,
        stages: Sequence[tuple[Any, Sequence[int]]] = (),
        final: BaseEstimator | None = None,
        *,
        shrinkage: float = 0.1,
    ) -> None:
        self.stages = stages
        self.final = final
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit each stage, and then `final`, on the classes that no earlier stage detects.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples.
        y : array-like of shape (n_samples,)
            Class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        features, self.classes_, class_indices = validate_training_data(self, X, y)
        self.stages_: list[tuple[int, np.ndarray, GaussianClassifier]] = []
        self.stage_fractions_: list[float] = []
        for label, columns in self.stages:
            is_target = self.classes_[class_indices] == label
            if is_target.any() and len(np.unique(class_indices)) > 2:
                class_index = int(class_indices[is_target][0])
                stage = _fit_stage(features[:, list(columns)], class_indices, class_index, self.shrinkage)
                self.stages_.append((class_index, np.array(columns), stage))
                self.stage_fractions_.append(float(is_target.mean()))
                features, class_indices = features[~is_target], class_indices[~is_target]
        final_classifier = GaussianClassifier() if self.final is None else clone(self.final)
        self.final_ = final_classifier.fit(features, class_indices)
        return self

    def predict_proba(self, X: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """Compute class probabilities. A class whose stage rejects a sample has probability 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples to classify.
        groups : array-like of shape (n_samples,), optional
            Group of each sample, usually its speaker. Each stage then accepts its `stage_fractions_` of
            each group's remaining samples, so a prediction depends on the other samples of its group. This
            assumes that every group has the class proportions of the training set. By default, the
            thresholds are those of the training set.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        features = validate_prediction_data(self, X)
        if groups is not None and np.shape(groups) != (len(features),):
            raise ValueError(f"groups must have shape ({len(features)},), got {np.shape(groups)}")
        is_remaining = np.ones(len(features), bool)
        stage_outputs = []
        for (class_index, columns, stage), fraction in zip(self.stages_, self.stage_fractions_, strict=True):
            log_odds = _compute_log_odds(stage, features[:, columns], class_index)
            if groups is not None:
                for group in np.unique(np.asarray(groups)[is_remaining]):
                    is_candidate = is_remaining & (np.asarray(groups) == group)
                    log_odds[is_candidate] -= _find_threshold(log_odds[is_candidate], fraction)
            stage_outputs.append(expit(np.column_stack([-log_odds, log_odds])))
            is_remaining &= log_odds <= 0
        screened_classes = [class_index for class_index, *_ in self.stages_]
        return combine_cascade_stages(
            self.final_.predict_proba(features), *stage_outputs, screened_classes=screened_classes
        )


def _fit_stage(
    features: np.ndarray, class_indices: np.ndarray, class_index: int, shrinkage: float
) -> GaussianClassifier:
    """Fit a discriminant whose log odds of `class_index` are positive for as many samples as it has."""
    # A two-class discriminant could not detect a class whose mean is between those of the others.
    stage = GaussianClassifier(pooling=1, shrinkage=shrinkage).fit(features, class_indices)
    # At the Bayes threshold a weak stage would accept nothing, and its class could never be predicted.
    log_odds = _compute_log_odds(stage, features, class_index)
    class_fraction = float(np.mean(class_indices == class_index))
    stage.offsets_[stage.classes_ == class_index] -= _find_threshold(log_odds, class_fraction)
    return stage


def _compute_log_odds(stage: GaussianClassifier, features: np.ndarray, class_index: int) -> np.ndarray:
    """Compute the log odds of `class_index` against the other classes of `stage`."""
    logits = compute_gaussian_scores(
        features, means=stage.means_, whitening_matrices=stage.whiteners_, offsets=stage.offsets_
    )
    is_target = stage.classes_ == class_index
    return logits[:, is_target.argmax()] - np.logaddexp.reduce(logits[:, ~is_target], axis=1)


def _find_threshold(scores: np.ndarray, fraction: float) -> float:
    """Return the value that `fraction` of `scores` exceed, rounded to a whole number of scores."""
    rejected_count = len(scores) - round(fraction * len(scores))
    bounds = np.concatenate([[scores.min() - 1], np.sort(scores), [scores.max() + 1]])
    return float(bounds[rejected_count : rejected_count + 2].mean())
