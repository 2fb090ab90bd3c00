"""`mien.FeatureExtractor`: feature extraction as a scikit-learn transformer."""

import os
import warnings
from collections.abc import Sequence
from numbers import Number
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from mien.errors import InputError, UsageError, validate_type
from mien.extraction.batch import convert_samples, iter_extraction_results
from mien.extraction.selection import select_features
from mien.media.source import Source
from mien.runtime.blas import limit_blas_threads
from mien.storage.files import StrPath


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Transform recordings into a feature matrix with one row per recording.

    The transformer is stateless, so it cannot leak information between cross-validation folds.

    Parameters
    ----------
    sets : str or sequence of str, default="classic"
        Feature set names, as a list or separated by commas, such as `"mfcc,haq"`.
    rate : int, optional
        Sample rate in Hz of the recordings that are arrays.
    phones : path, optional
        Phone labels for the `haq` set: a directory of TextGrid or xlabel files with the same stems as the
        recordings. Without labels, phones are estimated from the audio.
    jobs : int, optional
        Number of parallel workers. The default is one per CPU core.
    cache : bool, default=True
        Read and write the feature cache under `MIEN_HOME`, so that cross-validation and grid search extract
        each recording once. Its keys are the content of the files and arrays; file objects are not cached.

    See Also
    --------
    features : The same features as a DataFrame, optionally per frame.

    Examples
    --------
    >>> import numpy as np, mien
    >>> recordings = list(np.random.default_rng(0).normal(0, 0.1, (3, 16000)))
    >>> mien.FeatureExtractor("lpc", rate=16000).fit_transform(recordings).shape
    (3, 24)
    """

    def __init__(
        self,
        sets: str | Sequence[str] = "classic",
        *,
        rate: int | None = None,
        phones: StrPath | None = None,
        jobs: int | None = None,
        cache: bool = True,
    ) -> None:
        self.sets = sets
        self.rate = rate
        self.phones = phones
        self.jobs = jobs
        self.cache = cache

    def fit(self, X: Any, y: Any = None) -> Self:
        """Validate `sets`. Nothing is estimated.

        Parameters
        ----------
        X, y : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        self
        """
        select_features(self.sets)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Extract the features of each recording.

        Parameters
        ----------
        X : sequence or pd.DataFrame of length n_recordings
            Paths, or arrays of samples at `rate`. From a DataFrame, the `file` column is used.

        Returns
        -------
        np.ndarray of float32, shape (n_recordings, n_features)
            The columns are those of `get_feature_names_out`.

        Raises
        ------
        InputError
            If a recording cannot be read. Skipping it would misalign the rows and their labels.
        """
        validate_type("cache", self.cache, bool | np.bool_, "True or False")
        selection, sources = select_features(self.sets), _collect_sources(X)
        matrix = np.empty((len(sources), len(selection.columns)), np.float32)
        results = iter_extraction_results(
            sources,
            selection,
            sample_rate=self.rate,
            phones=self.phones,
            jobs=self.jobs,
            use_cache=self.cache,
        )
        with limit_blas_threads():
            for row, result in zip(matrix, results, strict=True):
                if isinstance(result, InputError):
                    raise result
                for message in result.warnings:
                    warnings.warn(f"{result.file}: {message}", stacklevel=2)
                row[:] = result.values[0]
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns.

        Parameters
        ----------
        input_features : ignored
            Present for compatibility with scikit-learn.

        Returns
        -------
        np.ndarray of str objects, shape (n_features,)
        """
        return np.array(select_features(self.sets).columns, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _collect_sources(X: Any) -> list[Source]:
    """Convert `X` to a list with one recording per row."""
    if hasattr(X, "columns"):
        X = X["file"] if "file" in X.columns else X.to_numpy()
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU" and X.shape[1:] == (1,):
        X = X[:, 0]
    is_single_source = isinstance(X, str | bytes | os.PathLike) or hasattr(X, "read")
    if not is_single_source and not np.iterable(X):
        raise UsageError(f"X must be a sequence of recordings, got {type(X).__name__}")
    rows = [] if is_single_source else list(X)
    if is_single_source or any(isinstance(row, Number) for row in rows[:1]):
        raise UsageError("X must have one recording per row, got a single recording; wrap it in a list")
    return [convert_samples(row, "a row of X") if isinstance(row, list) else row for row in rows]
