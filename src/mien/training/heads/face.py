"""The face head: a linear discriminant that abstains on faces unlike its training data."""

import numpy as np

from mien.datasets.dataset import Dataset
from mien.datasets.splits import Split
from mien.face.statistics import MIRROR_SENSITIVE_COLUMNS, STATISTIC_COLUMNS
from mien.learn.discriminant import fit_discriminant, fit_temperature
from mien.models.graph import Node, build_features_node, build_select_node
from mien.models.model import Head
from mien.models.operators import compute_outlier_distances

_IS_MIRROR_INVARIANT = ~np.isin(STATISTIC_COLUMNS, MIRROR_SENSITIVE_COLUMNS)
_FOLD_COUNT = 10
_RIDGE_SAMPLE_COUNT = 1400  # the ridge is this divided by the clip count, so it acts as a prior
# The discriminant keeps 95% of the probability mass at the median held-out distance, half at 1.35 times
# that distance, and 2% at twice that distance.
_THRESHOLD_RATIO, _DISTANCE_EXPONENT = 1.35, 10
_MIN_MEDIAN_DISTANCE = 1.0  # that of a clip whose z-scores are all 1 or -1
_MIN_STD = 1e-6


def fit_face_head(dataset: Dataset, seed: int) -> Head:
    """Fit a regularized linear discriminant, mixed with the uniform distribution for outliers.

    A linear model is most confident where it extrapolates, as on a silent face after training on talking
    ones. Its share of the probability mass therefore decreases with the distance from the training set.
    The temperature and the distance threshold are calibrated on held-out speakers. Neither changes the
    ranking of the labels.

    Parameters
    ----------
    dataset : Dataset
        Training clips with the `face` features.
    seed : int
        Seed of the calibration folds.

    Returns
    -------
    Head
    """
    features = np.asarray(dataset.features["face"])
    splits = dataset.build_inner_splits(_FOLD_COUNT, seed)
    samples = features[:, _IS_MIRROR_INVARIANT], dataset.labels, dataset.speakers, dataset.corpora
    ridge = _RIDGE_SAMPLE_COUNT / len(dataset)
    discriminant = fit_discriminant(*samples, ridge=ridge)

    def predict_fold(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        fold_discriminant = fit_discriminant(*(array[train] for array in samples), ridge=ridge)
        return fold_discriminant.compute_logits(samples[0][test])

    temperature = fit_temperature(dataset.labels, splits, predict_fold) or 1.0

    input_node = build_features_node("face")
    logits = Node(
        "affine",
        (build_select_node(input_node, np.flatnonzero(_IS_MIRROR_INVARIANT)),),
        {"weights": discriminant.weights / temperature, "bias": discriminant.bias / temperature},
    )
    threshold = _THRESHOLD_RATIO * _compute_median_distance(features, splits)
    settings = {"threshold": threshold, "exponent": _DISTANCE_EXPONENT}
    graph = Node("abstain", (Node("softmax", (logits,)), input_node), _fit_scaling(features), settings)
    return Head(dataset.classes, graph)


def _fit_scaling(features: np.ndarray) -> dict[str, np.ndarray]:
    """Fit the `mean` and `scale` of each column. Yaw and roll get a mean of 0, for mirror invariance."""
    mean = features.mean(axis=0, dtype=np.float64) * _IS_MIRROR_INVARIANT
    return {"mean": mean, "scale": np.sqrt(np.square(features - mean).mean(axis=0)) + _MIN_STD}


def _compute_median_distance(features: np.ndarray, splits: list[Split]) -> float:
    """Compute the median distance of the held-out clips of `splits` from their training sets."""
    if not splits:
        return _MIN_MEDIAN_DISTANCE
    distances = [
        compute_outlier_distances(features[test], **_fit_scaling(features[train])) for train, test in splits
    ]
    return max(_MIN_MEDIAN_DISTANCE, float(np.median(np.concatenate(distances))))
