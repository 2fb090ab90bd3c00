"""Loading of corpus clips, and accuracy metrics of their timelines."""

import numpy as np
import pandas as pd
from timing import get_corpora_directory

from mien.emotions import EMOTIONS
from mien.media.audio import read_audio
from mien.runtime.parallel import ordered_map


def read_manifest(corpus: str) -> pd.DataFrame:
    """Read the rows of the seven emotions."""
    directory = get_corpora_directory() / corpus
    rows = pd.read_csv(directory / "manifest.csv", dtype=str)
    rows = rows[rows.emotion.isin(EMOTIONS)]
    return rows.assign(file=[str(directory / file) for file in rows.file]).reset_index(drop=True)


def read_clips(rows: pd.DataFrame) -> list[np.ndarray]:
    """Decode the audio of each manifest row."""
    return [samples for samples, _ in ordered_map(read_audio, rows.file)]


def compute_recalls(scores: pd.DataFrame, y_true: pd.Series) -> pd.Series:
    """Compute the recall of each emotion in percent. A clip without speech counts as an error."""
    is_correct = (scores.idxmax(axis=1) == y_true.to_numpy()) & (scores.sum(axis=1) > 0)
    return 100 * is_correct.groupby(y_true.to_numpy()).mean()


def compute_uar(scores: pd.DataFrame, y_true: pd.Series) -> float:
    """Compute the unweighted average recall among the labels in `y_true`, as `mien evaluate` does."""
    return float(compute_recalls(scores[sorted(set(y_true))], y_true).mean())
