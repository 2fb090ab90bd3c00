"""A small corpus of synthetic speech, and fixtures that isolate the feature cache."""

import csv

import pytest
import soundfile
import synthetic

from mien.storage.cache import get_cache_directory

STYLES = {"anger": "loud", "happiness": "lively", "sadness": "soft"}
SPEAKERS = ("01", "02", "03", "04")
TAKE_COUNT = 3


def write_clip(path, style="calm", seed=0, seconds=0.9, gain=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, gain * synthetic.synthesize_speech(seconds, style, seed), synthetic.SAMPLE_RATE)
    return path


def write_manifest(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_manifest_rows(manifest, *dropped_columns):
    """Read a manifest's rows with absolute paths, so that they can be saved in any directory."""
    with manifest.open(encoding="utf-8") as file:
        rows = [row | {"file": str(manifest.parent / row["file"])} for row in csv.DictReader(file)]
    return [{name: cell for name, cell in row.items() if name not in dropped_columns} for row in rows]


@pytest.fixture(scope="session")
def synthetic_manifest(tmp_path_factory):
    """Return the manifest of 36 clips: 4 speakers, 3 emotions, 3 takes. Tests must not modify it."""
    manifest = tmp_path_factory.getbasetemp() / "synthetic" / "manifest.csv"
    if not manifest.exists():
        rows = [
            {
                "file": f"{speaker}-{emotion}-{take}.wav",
                "speaker": speaker,
                "emotion": emotion,
                "sex": "male" if int(speaker) % 2 else "female",
                "take": take,
            }
            for speaker in SPEAKERS
            for emotion in STYLES
            for take in range(TAKE_COUNT)
        ]
        for seed, row in enumerate(rows):
            write_clip(manifest.parent / row["file"], STYLES[row["emotion"]], seed)
        write_manifest(manifest, rows)
    return manifest


def set_mien_home(directory, monkeypatch):
    """Set MIEN_HOME to `directory`, which shares only the downloaded models with the user's."""
    models_directory = (get_cache_directory() / "models").resolve()
    if not directory.exists():
        directory.mkdir()
        models_directory.mkdir(parents=True, exist_ok=True)
        (directory / "models").symlink_to(models_directory)
    monkeypatch.setenv("MIEN_HOME", str(directory))
    return directory


@pytest.fixture(autouse=True)
def shared_cache_directory(tmp_path_factory, monkeypatch):
    """Use one feature cache for the whole test session."""
    return set_mien_home(tmp_path_factory.getbasetemp() / "home", monkeypatch)


@pytest.fixture
def empty_cache_directory(shared_cache_directory, tmp_path, monkeypatch):
    """Use an empty feature cache."""
    return set_mien_home(tmp_path / "home", monkeypatch)
