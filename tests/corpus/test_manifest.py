import numpy as np
import pytest
import soundfile
import synthetic

from mien.corpus.labels import validate_categorical_labels
from mien.corpus.reader import read_corpus
from mien.datasets.execution import ExecutionOptions
from mien.datasets.loader import load_dataset
from mien.errors import InputError


def read_text_manifest(directory, text):
    (directory / "m.csv").write_text(text, encoding="utf-8")
    return read_corpus(directory / "m.csv")


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("offset,duration", "10,2.5", (10, 12.5)),
        ("Duration,Offset", "2.5,0", (0, 2.5)),
        ("offset,end", "10,12", (10, 12)),
        ("onset,offset", "10,12", (10, 12)),
        ("onset,offset,duration", "10,12,2", (10, 12)),
        ("offset,duration", ",2.5", (None, None)),
    ],
)
def test_offset_is_start_beside_duration_and_end_beside_onset(tmp_path, columns, cells, expected):
    (entry,) = read_text_manifest(tmp_path, f"audio_filepath,label,{columns}\na.wav,sad,{cells}\n").entries
    assert (entry.start, entry.end) == expected


@pytest.mark.parametrize(
    ("column", "cause"), [("offset", "'offset' alone is ambiguous"), ("channel", "from 1, got 0")]
)
def test_ambiguous_column_raises_input_error(tmp_path, column, cause):
    with pytest.raises(InputError, match=cause):
        read_text_manifest(tmp_path, f"file,label,{column}\na.wav,sad,0\nb.wav,sad,1\n")


def test_channel_column_accepts_numbers_and_sides_and_reports_other_text(tmp_path):
    rows = "".join(f"a.wav,sad,{cell}\n" for cell in ("1", "2.0", "Left", "R", "", "NA", "agent"))
    corpus = read_text_manifest(tmp_path, f"file,label,Channel\n{rows}")
    assert [entry.channel for entry in corpus.entries] == [1, 2, 1, 2, None, None]
    assert "line 8: the channel must be a number from 1, left or right" in str(corpus.findings[0])


def test_channel_column_of_categories_is_metadata(tmp_path):
    (entry,) = read_text_manifest(tmp_path, "file,label,channel\na.wav,sad,song\n").entries
    assert (entry.channel, entry.columns) == (None, {"channel": "song"})


@pytest.mark.parametrize("time_range", [",", "0.1,0.9"])
def test_channel_features_equal_those_of_that_channel_as_mono_file(tmp_path, time_range):
    channels = [synthetic.synthesize_speech(1, style, seed) for seed, style in enumerate(("loud", "soft"))]
    for name, samples in (("call", np.column_stack(channels)), ("1", channels[0]), ("2", channels[1])):
        soundfile.write(tmp_path / f"{name}.wav", samples, synthetic.SAMPLE_RATE, "FLOAT")

    def load_features(*rows):
        text = "file,channel,label,start,end\n" + "".join(f"{row},{time_range}\n" for row in rows)
        loaded = load_dataset([read_text_manifest(tmp_path, text)], {"voice": ["mfcc"]}, ExecutionOptions(1))
        return loaded.dataset.features["mfcc"], loaded.findings

    features, findings = load_features("call.wav,1,anger", "call.wav,2,sad", "call.wav,3,sad")
    assert features == pytest.approx(load_features("1.wav,,anger", "2.wav,,sad")[0], rel=1e-4)
    assert "channel must be between 1 and 2, got 3" in str(findings[0])


@pytest.mark.parametrize("labels", [["2.5", "3"], ["-0,5", ".25", "none"], range(25), ["1e-3", "1"]])
def test_numeric_ratings_raise_input_error(tmp_path, labels):
    corpus = read_text_manifest(tmp_path, "file;label\n" + "".join(f"a.wav;{label}\n" for label in labels))
    with pytest.raises(InputError, match="holds numeric ratings"):
        validate_categorical_labels(corpus)
