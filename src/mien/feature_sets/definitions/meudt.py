"""The five feature sets of Meudt and Schwenker 2014: frame-level descriptors, their means and variances."""

from collections.abc import Callable

import numpy as np

from mien.dsp.framing import SHORT_TIME_FRAMING, Framing
from mien.dsp.moments import compute_column_moments
from mien.feature_sets.clip import Clip
from mien.feature_sets.definitions.contours import build_numbered_names, get_contour
from mien.feature_sets.feature_set import FeatureSet, Frames
from mien.voice.descriptors.eac import EAC_FRAMING, eac
from mien.voice.descriptors.lpc import lpc
from mien.voice.descriptors.mfcc import mfcc
from mien.voice.descriptors.modulation import MODULATION_FREQUENCIES_HZ, modulation_spectrum
from mien.voice.descriptors.rasta_plp import rasta_plp


def _build_frame_level_set(
    name: str, descriptor: Callable[[np.ndarray, int], np.ndarray], framing: Framing, columns: tuple[str, ...]
) -> FeatureSet:
    def extract_frames(clip: Clip) -> Frames:
        values = get_contour(clip, descriptor)
        return Frames(framing.compute_frame_times(len(values)), values.reshape(len(values), -1))

    def extract_row(clip: Clip) -> np.ndarray:
        return np.concatenate(compute_column_moments(extract_frames(clip).values))

    row_columns = tuple(f"{column}_{moment}" for moment in ("mean", "var") for column in columns)
    return FeatureSet(name, "voice", 1, row_columns, extract_row, columns, extract_frames)


_MODULATION_COLUMNS = tuple(
    f"modulation_b{band}_{frequency}hz" for band in range(1, 9) for frequency in MODULATION_FREQUENCIES_HZ
)
MEUDT_SETS = {
    feature_set.name: feature_set
    for feature_set in (
        _build_frame_level_set(
            "mfcc", mfcc, Framing.from_seconds(0.040, 0.020), build_numbered_names("mfcc", 0, 19)
        ),
        _build_frame_level_set(
            "lpc", lpc, Framing.from_seconds(0.040, 0.020), build_numbered_names("lpc", 1, 12)
        ),
        _build_frame_level_set(
            "rasta-plp", rasta_plp, SHORT_TIME_FRAMING, build_numbered_names("rasta_plp", 1, 21)
        ),
        _build_frame_level_set(
            "modulation", modulation_spectrum, Framing.from_seconds(0.2, 0.1), _MODULATION_COLUMNS
        ),
        _build_frame_level_set("eac", eac, EAC_FRAMING, build_numbered_names("eac", 0, 511)),
    )
}
