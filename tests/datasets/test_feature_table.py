"""Reading of a user's feature table, and matching of its rows to clips."""

import numpy as np
import pandas as pd
import pytest

from mien.corpus.entries import Corpus, Entry
from mien.corpus.options import CorpusOptions
from mien.datasets.feature_table import read_feature_table
from mien.datasets.table_join import join_feature_table
from mien.errors import InputError

FILES, VALUES = ["a.wav", "b.wav"], [[0.5, -1], [2, 3]]


def read_table(source):
    return read_feature_table(source, "table", CorpusOptions(), ["arousal"])


def join_columns(columns, entries):
    (corpus,) = join_feature_table([Corpus("corpus", entries)], read_table(pd.DataFrame(columns)), "key")
    return {entry.name: entry.table_features["key"].item() for entry in corpus.entries}


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y\na.wav,0.5,-1\nb.wav,2,3\n",
        "Embeddings\n\nX;Path;Y\n0,5;a.wav;-1\n;;\n2;b.wav;3\n",
        ",file,label,arousal,note,0,1\n0,a.wav,1,4,hello,5e-1,-1\n1,b.wav,2,5,,2,3\n",
    ],
)
def test_text_table_gives_only_feature_columns(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = read_table(tmp_path / "t.csv")
    assert (table.files, table.values.tolist()) == (FILES, VALUES)


def test_binary_formats_and_data_frames_give_the_same_table(tmp_path):
    np.savez(tmp_path / "t.npz", files=FILES, values=VALUES)
    pd.DataFrame({"file": FILES, "embedding": VALUES}).to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.npz", tmp_path / "t.parquet", pd.DataFrame(VALUES, index=FILES)):
        table = read_table(source)
        assert (table.files, table.values.tolist()) == (FILES, VALUES)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "name,x\na.wav,1\n", "no column 'file'; the columns found are: name, x"),
        ("t.csv", "file,arousal\na.wav,1\n", "no numeric column other than"),
        ("t.csv", "file,x\n", "no numeric column"),
        ("t.csv", "file,x\na.wav,0,5\n", "line 2 has more cells"),
        ("t.npz", "text", "not a readable table"),
        ("t.parquet", "text", "not a readable table"),
    ],
)
def test_invalid_table_raises_input_error(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name)


def test_row_matches_end_of_path_and_never_another_directory():
    entries = [Entry(name, f"/data/{name}.wav", "sad") for name in ("a/1", "b/1", "c/1", "a/2", "a/3", "a/4")]
    files = ["b\\1.wav", "/data/a/1.wav", "other/1.wav", "2", "../a/3.wav", "4.wav"]
    matches = join_columns({"file": files, "x": [1, 2, 3, 4, 5, np.nan]}, entries)
    assert matches == {"b/1": 1, "a/1": 2, "a/2": 4, "a/3": 5}


def test_rows_of_one_recording_match_by_start_and_channel():
    keys = [(0.0, 1), (0.0, 2), (1.234, 1)]
    entries = [Entry(str(key), "/a.wav", "sad", start=key[0], end=5, channel=key[1]) for key in keys]
    columns = {"file": "a.wav", "start": [1.23, 0, 0], "channel": [1, 2, 1], "x": [3, 2, 1]}
    assert list(join_columns(columns, entries).values()) == [1, 2, 3]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["1.wav", "2.wav"], "matches both a and b"),
        (["a/1.wav"] * 2, "2 different rows"),
        (FILES, "no complete row"),
    ],
)
def test_ambiguous_or_absent_match_raises_input_error(files, cause):
    with pytest.raises(InputError, match=cause):
        join_columns({"file": files, "x": [1, 2]}, [Entry(name, f"/{name}/1.wav", "sad") for name in "ab"])
