"""Speed and memory of `evaluate` and `train`.

MIEN_CORPORA=... python benchmarks/training.py [RECIPE...]     recipes for the memory run; default: default
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
from timing import (
    build_opensmile_extractor,
    get_corpora_directory,
    limit_cores,
    measure_peak_megabytes,
    print_result,
    time_call,
    time_command,
)  # isort: skip

from mien.corpus.reader import read_corpus
from mien.datasets.extraction_task import ExtractionTask, Probe
from mien.datasets.feature_cache import FeatureCache
from mien.emotions import EMOTIONS
from mien.feature_sets.feature_key import FeatureKey
from mien.feature_sets.registry import get_feature_set_for_key
from mien.learn.selection import PlusLTakeAwayR
from mien.storage.cache import get_cache_directory
from mien.training.recipes.registry import get_recipe

ROW_COUNT = 100_000
RNG = np.random.default_rng(0)


def benchmark_selection() -> None:
    labels = np.arange(1200) % 7
    features = RNG.normal(size=(1200, 346)) + RNG.normal(0, 0.3, (7, 346))[labels]
    elapsed_seconds = time_call(lambda: PlusLTakeAwayR(40).fit(features, labels))
    print_result("select 40 of 346 features, 1,200 clips", elapsed_seconds, "s", "under 5")


def benchmark_evaluation() -> None:
    """Time both programs on one core. openSMILE only extracts features, and its start-up is excluded."""
    emodb = get_corpora_directory() / "emodb"
    files, extract_opensmile = sorted(map(str, emodb.glob("audio/*"))), build_opensmile_extractor()
    time_command("models", "fetch", repeats=1)
    with limit_cores(1):
        opensmile_seconds = time_call(lambda: list(map(extract_opensmile, files)))
        cold_cache_seconds = time_command("evaluate", emodb, repeats=1)
        warm_cache_seconds = time_command("evaluate", emodb, repeats=2)
    print_result("openSMILE extracts eGeMAPS from emodb", opensmile_seconds, "s")
    print_result("mien evaluate emodb, cold cache", cold_cache_seconds, "s")
    print_result("  as a fraction of openSMILE's time", cold_cache_seconds / opensmile_seconds, "", "under 1")
    print_result("mien evaluate emodb, warm cache", warm_cache_seconds, "s", "under 5")


def generate_random_features(job: ExtractionTask) -> tuple[Probe, dict[str, np.ndarray]]:
    """Return random features of the correct shapes; extracting real ones for ROW_COUNT rows takes hours."""

    def sample_features(key: str) -> np.ndarray:
        shape = (
            (20, len(get_feature_set_for_key(key).frame_columns))
            if FeatureKey.parse(key).is_frame_level
            else len(get_feature_set_for_key(key).columns)
        )
        return RNG.random(shape, np.float32) + EMOTIONS.index(job.entry.label) / 20

    return Probe(fingerprint=RNG.bytes(64).hex()), {key: sample_features(key) for key in job.versions}


def benchmark_memory(directory: Path, recipe: str) -> None:
    """Measure `mien train` on a manifest whose features are already cached."""
    soundfile.write(directory / "a.wav", np.zeros(16), 16000)
    for row_count in (ROW_COUNT // 10, ROW_COUNT):
        rows = (f"a.wav,{row},{row + 1},{row // 100},{EMOTIONS[row % 7]}\n" for row in range(row_count))
        (manifest_path := directory / "manifest.csv").write_text(
            "file,start,end,speaker,emotion\n" + "".join(rows)
        )
        feature_cache = FeatureCache(
            read_corpus(manifest_path).entries, "voice", get_recipe(recipe).get_feature_keys("voice"), False
        )
        with mock.patch("mien.datasets.feature_cache.run_extraction_task", generate_random_features):
            feature_cache.extract_missing_features(jobs=1, scheduler=None, progress=None)
        command, peaks = ("train", manifest_path, "--recipe", recipe, "-o", directory / "model"), []
        elapsed_seconds = time_call(lambda: peaks.append(measure_peak_megabytes(*command)))  # noqa: B023
        print_result(f"mien train --recipe {recipe}, {row_count:,} cached rows: time", elapsed_seconds, "s")
        print_result("  peak memory", peaks[0] / 1024, "GB", "under 4")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        (models_directory := get_cache_directory() / "models").mkdir(parents=True, exist_ok=True)
        Path(temporary_directory, "models").symlink_to(models_directory)
        os.environ["MIEN_HOME"] = temporary_directory  # an empty feature cache
        if len(sys.argv) == 1:
            benchmark_selection()
            benchmark_evaluation()
        for name in sys.argv[1:] or ["default"]:
            benchmark_memory(Path(temporary_directory), name)
