"""Multimodal fusion at one of four levels (Haq, Jackson and Edge 2008)."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data
from mien.learn.gaussian import GaussianClassifier
from mien.models.operators import softmax

LEVELS = ("features", "selection", "reduction", "decision")


class LevelFusion(ProbabilisticClassifier):
    """Feature selection, dimensionality reduction and classification of several views, fused at `level`.

    Parameters
    ----------
    views : sequence of slice or array-like of int
        The columns of `X` that belong to each modality.
    level : {"features", "selection", "reduction", "decision"}, default="decision"
        The views are concatenated before selection ("features"), after selection ("selection") or after
        reduction ("reduction"). With "decision", their class probabilities are multiplied and normalized.
    selector : transformer or None, default=None
        Feature selection step. None skips it.
    reducer : transformer or None, default=None
        Dimensionality reduction step. None skips it.
    classifier : classifier or None, default=None
        Classifier with `predict_proba`. None means `GaussianClassifier()`.
    n_components : int or None, default=None
        Number of leading output columns to keep from each reduction. None keeps all.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    reductions_ : list of Pipeline
        Fitted selection and reduction: one per view at "reduction" and "decision", otherwise one.
    classifiers_ : list of classifier
        Fitted classifiers: one per view at "decision", otherwise one.
    n_features_in_ : int
        Number of features seen during `fit`.
    """

    def __init__(
        self,
        views: Sequence[Any],
        *,
        level: str = "decision",
        selector: BaseEstimator | None = None,
        reducer: BaseEstimator | None = None,
        classifier: BaseEstimator | None = None,
        n_components: int | None = None,
    ) -> None:
        self.views = views
        self.level = level
        self.selector = selector
        self.reducer = reducer
        self.classifier = classifier
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit clones of `selector`, `reducer` and `classifier`.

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
        if self.level not in LEVELS:
            raise ValueError(f"level must be one of {', '.join(LEVELS)}, got {self.level!r}")
        features, self.classes_, class_indices = validate_training_data(self, X, y)
        steps = ["passthrough" if step is None else step for step in (self.selector, self.reducer)]
        level_index = LEVELS.index(self.level)
        view_pipeline = make_pipeline("passthrough", *steps[:level_index])
        shared_steps = steps[level_index:]
        columns = np.arange(features.shape[1])
        branches = [(str(index), view_pipeline, columns[view]) for index, view in enumerate(self.views)]
        branch_groups = [branches] if shared_steps else [[branch] for branch in branches]
        self.reductions_ = [
            clone(make_pipeline(ColumnTransformer(group), *shared_steps)).fit(features, class_indices)
            for group in branch_groups
        ]
        reduced_views = self._reduce_views(features)
        self.classifiers_ = self._fit_classifiers(reduced_views, class_indices, self.n_components)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the fused class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        reduced_views = self._reduce_views(validate_prediction_data(self, X))
        return self._multiply_probabilities(self.classifiers_, reduced_views, self.n_components)

    def predict_proba_by_components(
        self, X: ArrayLike, y: ArrayLike, X_test: ArrayLike, component_counts: Iterable[int]
    ) -> dict[int, np.ndarray]:
        """Fit the estimator, and predict `X_test` for several values of `n_components`.

        Selection and reduction are fitted once, which is much faster than one `fit` per value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples.
        y : array-like of shape (n_samples,)
            Class labels.
        X_test : array-like of shape (n_test_samples, n_features)
            Samples to classify.
        component_counts : iterable of int
            Values of `n_components`. Those above n_samples - 1 or a reduction's output size are omitted.

        Returns
        -------
        dict of int to ndarray of shape (n_test_samples, n_classes)
            Class probabilities by component count.
        """
        self.fit(X, y)
        train_views = self._reduce_views(validate_prediction_data(self, X))
        test_views = self._reduce_views(validate_prediction_data(self, X_test))
        max_count = min(len(train_views[0]) - 1, *(view.shape[1] for view in train_views))
        return {
            count: self._multiply_probabilities(
                self._fit_classifiers(train_views, y, count), test_views, count
            )
            for count in component_counts
            if count <= max_count
        }

    def _reduce_views(self, features: np.ndarray) -> list[np.ndarray]:
        """Apply each fitted selection and reduction."""
        return [reduction.transform(features) for reduction in self.reductions_]

    def _build_classifier_inputs(
        self, views: list[np.ndarray], component_count: int | None
    ) -> list[np.ndarray]:
        """Truncate the reduced `views`, and concatenate them unless `level` is "decision"."""
        truncated_views = [view[:, :component_count] for view in views]
        return truncated_views if self.level == "decision" else [np.hstack(truncated_views)]

    def _fit_classifiers(
        self, views: list[np.ndarray], y: ArrayLike, component_count: int | None
    ) -> list[Any]:
        """Fit one clone of `classifier` per classifier input."""
        classifier = GaussianClassifier() if self.classifier is None else self.classifier
        inputs = self._build_classifier_inputs(views, component_count)
        return [clone(classifier).fit(features, y) for features in inputs]

    def _multiply_probabilities(
        self, classifiers: list[Any], views: list[np.ndarray], component_count: int | None
    ) -> np.ndarray:
        """Return the normalized product of the probabilities from `classifiers`."""
        pairs = zip(classifiers, self._build_classifier_inputs(views, component_count), strict=True)
        probabilities = [classifier.predict_proba(features) + 1e-300 for classifier, features in pairs]
        return softmax(np.log(probabilities).sum(axis=0))
