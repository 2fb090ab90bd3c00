"""Frame voting and the sum-rule ensemble (Meudt and Schwenker 2014)."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from mien.learn.base import ProbabilisticClassifier, validate_prediction_data, validate_training_data
from mien.learn.class_balance import shuffle_class_balanced
from mien.models.operators import compute_vote_fractions


class FrameVoting(ProbabilisticClassifier):
    """Classifier of variable-length clips by a majority vote of their frames.

    Parameters
    ----------
    estimator : classifier
        Frame classifier with `predict_proba`. Each training frame has the label of its clip.
    max_frames : int, default=3000
        Maximum number of training frames, drawn evenly from the clips. Other clips are never read.
    random_state : int or None, default=0
        Seed of the frame sampling.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    estimator_ : classifier
        Fitted clone of `estimator`.
    """

    def __init__(
        self, estimator: BaseEstimator, *, max_frames: int = 3000, random_state: int | None = 0
    ) -> None:
        self.estimator = estimator
        self.max_frames = max_frames
        self.random_state = random_state

    def fit(self, X: Sequence[np.ndarray], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the frame classifier on a random sample of frames.

        Parameters
        ----------
        X : sequence of ndarray of shape (n_frames, n_features)
            Frames of each clip.
        y : array-like of shape (n_clips,)
            Class labels.
        groups : array-like of shape (n_clips,), optional
            Group of each clip, passed to `estimator` if it accepts `groups`. By default, one per clip.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.classes_, class_indices = np.unique(y, return_inverse=True)
        if len(X) != len(class_indices):
            raise ValueError(f"X and y must have the same length, got {len(X)} and {len(class_indices)}")
        rng = np.random.default_rng(self.random_state)
        clip_indices = shuffle_class_balanced(class_indices, rng)[: self.max_frames]
        frames_per_clip = self.max_frames // len(clip_indices)
        # Without the copy, each slice would keep all frames of its clip in memory.
        sampled_frames = [rng.permutation(X[index])[:frames_per_clip].copy() for index in clip_indices]
        frame_clip_indices = np.repeat(clip_indices, [len(frames) for frames in sampled_frames])
        frame_groups = frame_clip_indices if groups is None else np.asarray(groups)[frame_clip_indices]
        self.estimator_ = _fit_clone(
            self.estimator, np.vstack(sampled_frames), class_indices[frame_clip_indices], frame_groups
        )
        return self

    def predict_proba(self, X: Sequence[np.ndarray]) -> np.ndarray:
        """Compute the fraction of each clip's frames that is assigned to each class.

        Parameters
        ----------
        X : sequence of ndarray of shape (n_frames, n_features)
            Frames of each clip.

        Returns
        -------
        ndarray of shape (n_clips, n_classes)
            Vote fractions, in the order of `classes_`.
        """
        check_is_fitted(self)
        return np.array([compute_vote_fractions(self.estimator_.predict_proba(frames)) for frames in X])


class SummedProbabilities(ProbabilisticClassifier):
    """Sum-rule ensemble of classifiers, each fitted on its own view of the data.

    Parameters
    ----------
    members : sequence of (classifier, view)
        A view is a column index array or a slice if `X` is an array, and a key if `X` is a mapping.
        A mapping allows frame-level members, such as `FrameVoting`, together with clip-level members.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    members_ : list of (classifier, view)
        Fitted clone and view of each member.
    n_features_in_ : int
        Number of features seen during `fit`. Defined only if `X` is an array.
    """

    def __init__(self, members: Sequence[tuple[BaseEstimator, Any]]) -> None:
        self.members = members

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit a clone of each member on its view.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or mapping
            Training samples, or the input of each member by key.
        y : array-like of shape (n_samples,)
            Class labels.
        groups : array-like of shape (n_samples,), optional
            Group of each sample, passed to the members that accept `groups`.

        Returns
        -------
        self
            The fitted estimator.
        """
        if isinstance(X, Mapping):
            self.classes_, class_indices = np.unique(y, return_inverse=True)
        else:
            X, self.classes_, class_indices = validate_training_data(self, X, y)
        self.members_ = [
            (_fit_clone(member, _select_view(X, view), class_indices, groups), view)
            for member, view in self.members
        ]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Average the class probabilities of the members.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or mapping
            Samples to classify, in the same form as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        if not isinstance(X, Mapping):
            X = validate_prediction_data(self, X)
        return np.mean(
            [member.predict_proba(_select_view(X, view)) for member, view in self.members_], axis=0
        )


def _select_view(X: Any, view: Any) -> Any:
    """Return the mapping entry or the columns of `X` that `view` names."""
    return X[view] if isinstance(X, Mapping) else X[:, view]


def _fit_clone(estimator: BaseEstimator, X: Any, y: np.ndarray, groups: ArrayLike | None) -> Any:
    """Fit a clone of `estimator`, passing `groups` only if its `fit` accepts them."""
    fit_parameters = {"groups": groups} if has_fit_parameter(estimator, "groups") else {}
    return clone(estimator).fit(X, y, **fit_parameters)
