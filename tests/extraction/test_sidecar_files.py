"""Matching recordings to their phone label files."""

import pytest

from mien.errors import InputError, UsageError
from mien.extraction.sidecar_files import SidecarIndex

SUFFIXES = (".textgrid", ".lab")


@pytest.fixture
def index(tmp_path):
    for name in ("anna/take.lab", "bert/take.lab", "bert/TAKE.TextGrid", "carl/take.TextGrid"):
        path = tmp_path / "labels" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return SidecarIndex(tmp_path / "labels", SUFFIXES, recording_count=2)


def test_find_file_prefers_matching_parent_then_first_suffix(index):
    assert index.find_file("audio/anna/take.wav") == index.path / "anna/take.lab"
    assert index.find_file("audio/bert/take.wav") == index.path / "bert/TAKE.TextGrid"


def test_find_file_returns_none_for_unknown_stem(index):
    assert index.find_file("audio/anna/other.wav") is None


def test_find_file_raises_for_equally_ranked_files(index):
    with pytest.raises(InputError, match="ambiguous sidecar file"):
        index.find_file("audio/dora/take.wav")


def test_single_file_for_several_recordings_raises_usage_error(index):
    with pytest.raises(UsageError, match="expected a directory for 2 recordings"):
        SidecarIndex(index.path / "anna/take.lab", SUFFIXES, recording_count=2)
