"""Column roles, label mapping, targets and data frames."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mien.corpus.options import parse_corpus_options
from mien.corpus.reader import list_corpus_sources, read_corpora
from mien.errors import InputError, UsageError


@pytest.fixture
def read_manifests(tmp_path):
    def read_manifests(*texts, columns=None, labels=None, target=None):
        paths = [tmp_path / f"{index}.csv" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return read_corpora(paths, parse_corpus_options(columns, labels, target))

    return read_manifests


@pytest.mark.parametrize(
    "columns",
    [
        {"file": "Datei", "emotion": "Urteil (1)", "speaker": "label"},
        ["FILE=datei", "label=Urteil (1)", "speaker=Label"],
        "file=Datei, emotion=Urteil (1), speaker=label",
    ],
)
def test_mapped_column_overrides_role_name_and_aliases(read_manifests, columns):
    (corpus,) = read_manifests("Datei;emotion;Urteil (1);label\na.wav;sad;Angry;03\n", columns=columns)
    (entry,) = corpus.entries
    assert (entry.name, entry.label, entry.speaker, entry.columns) == ("a.wav", "anger", "03", {})


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_missing_column_error_lists_columns_found_and_option(read_manifests, separator):
    text = "Emotion ratings for each speaker\n\nDatei,Gefühl,Wer\na.wav,sad,x\n".replace(",", separator)
    expected = (
        "no column 'file' or 'emotion'; the columns found are: Datei, Gefühl, Wer; .*--column file=NAME"
    )
    with pytest.raises(InputError, match=expected):
        read_manifests(text)


def test_mapping_applies_to_corpora_that_have_the_column(read_manifests):
    texts = ["file,mood\na.wav,sad\n", "file,emotion\nb.wav,fear\n"]
    corpora = read_manifests(*texts, columns="emotion=mood")
    assert [corpus.entries[0].label for corpus in corpora] == ["sadness", "fear"]
    with pytest.raises(InputError, match="no corpus has the column 'who'"):
        read_manifests(*texts, columns=["emotion=mood", "speaker=who"])
    with pytest.raises(InputError, match="no column 'who'; the columns found are: file, emotion"):
        read_manifests(texts[1], columns="speaker=who")


def test_labels_are_renamed_once_and_excluded(read_manifests):
    text = "file,emotion\na.wav,EXC\nb.wav,happy\nc.wav,xxx\nd.wav,1\n"
    labels = {"exc": "Happy", "joy": "positive", "xxx": None, 1: "sad", "absent": "fear"}
    (corpus,) = read_manifests(text, labels=labels)
    assert [entry.label for entry in corpus.entries] == ["happiness", "positive", "sadness"]
    assert list(map(str, corpus.findings)) == [
        "skipped 1 clip labelled xxx, which --label excludes",
        "--label names 1 label that no clip has: absent",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("file", None, None), "must have the form ROLE=NAME, got 'file'"),
        (("Datei=file", None, None), "ROLE must be one of file, emotion"),
        (("file=", None, None), "NAME must have a letter"),
        ((["file=a", "path=b"], None, None), "must give 'file' one value, got 'a' and 'b'"),
        ((None, 3, None), "must be a string or an iterable"),
        ((None, None, " , "), "--target must name one column or more"),
    ],
)
def test_invalid_option_raises_usage_error(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        parse_corpus_options(*arguments)


def test_ratings_are_parsed_averaged_and_reported(read_manifests):
    text = "file;Act;label\na.wav;-0,5;1\na.wav;1.5;2\nb.wav;NA;1\nc.wav;high;1\nd.wav;0;0\n"
    (corpus,) = read_manifests(text, columns="arousal=act", target="Arousal,label")
    assert [(entry.name, entry.label, entry.ratings) for entry in corpus.entries] == [
        ("a.wav", "", {"Arousal": 0.5, "label": 1.5}),
        ("d.wav", "", {"Arousal": 0, "label": 0}),
    ]
    assert [finding.kind for finding in corpus.findings] == ["averaged", "unreadable", "unlabelled"]
    assert corpus.findings[1].items[0].startswith("line 5: --target Arousal must hold numbers, got 'high'")


def test_data_frame_with_index_time_spans_and_missing_values_is_a_corpus():
    columns = {
        "file": [Path("a.wav"), Path("b.wav")],
        "start": pd.to_timedelta([1.5, 0], "s"),
        "end": pd.to_timedelta([2, np.nan], "s"),
        "Label": pd.Categorical(["Sad", "angry"]),
        "actor": [3, np.nan],
    }
    (corpus,) = read_corpora(list_corpus_sources(pd.DataFrame(columns).set_index(["file", "start", "end"])))
    assert [(entry.file, entry.start, entry.end, entry.label, entry.speaker) for entry in corpus.entries] == [
        (str(Path.cwd() / "a.wav"), 1.5, 2, "sadness", "3"),
        (str(Path.cwd() / "b.wav"), 0, None, "anger", ""),
    ]
    with pytest.raises(
        InputError, match="DataFrame: has no column 'emotion'; the columns found are: file, x"
    ):
        read_corpora([pd.DataFrame({"file": ["a.wav"], "x": [1]})])
