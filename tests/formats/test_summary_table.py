import csv

import openpyxl
import pandas as pd
import pytest

from mien import InputError, MienError, Segment, Timeline
from mien.formats.summary_table import save_summary, summarize

NEUTRAL, ANGRY = {"anger": 0.0, "neutral": 1.0}, {"anger": 1.0, "neutral": 0.0}
CALL = Timeline(
    "call.wav",
    20.0,
    "default",
    (
        Segment(NEUTRAL, start=0, end=4, speaker="01"),
        Segment(NEUTRAL, start=4, end=6, speaker="=A1"),
        Segment(ANGRY, start=6, end=18, speaker="01"),
        Segment(ANGRY, start=18, end=20, sources=("face",), face="1"),
    ),
)
RESULTS = [CALL, Timeline("silent.wav", 3.0, "default", (), ("truncated",)), InputError("#N/A", "not audio")]


def test_summary_has_one_row_per_speaker_and_per_file_without_one():
    expected = pd.DataFrame(
        {
            "file": pd.array(["call.wav", "call.wav", "silent.wav", "#N/A"], "string"),
            "speaker": pd.array(["01", "=A1", None, None], "string"),
            "duration": [20, 20, 3, None],
            "speech_seconds": [16, 2, 0, None],
            "emotion": pd.array(["anger", "neutral", None, None], "string"),
            "confidence": [0.75, 1, None, None],
            "seconds_anger": [12, 0, 0, None],
            "seconds_neutral": [4, 2, 0, None],
            "arousal": [0.6, 0, None, None],
            "valence": [-0.525, 0, None, None],
            "escalation": [0.6, 0, None, None],
            "warnings": pd.array([None, None, "truncated", None], "string"),
            "error": pd.array([None, None, None, "not audio"], "string"),
        }
    )
    pd.testing.assert_frame_equal(summarize(iter(RESULTS)), expected)


def test_single_timeline_and_empty_list_are_accepted():
    assert len(summarize(CALL)) == 2
    assert summarize([]).empty
    assert "escalation" in summarize([])


@pytest.mark.parametrize("results", ["call.wav", ["call.wav"], None])
def test_wrong_type_raises_mien_error(results):
    with pytest.raises(MienError, match="results must be Timeline or InputError objects, got"):
        summarize(results)


def test_csv_escapes_formulas_but_not_negative_numbers(tmp_path):
    save_summary(RESULTS, tmp_path / "summary.CSV")
    rows = list(csv.DictReader((tmp_path / "summary.CSV").read_text().splitlines()))
    assert [row["speaker"] for row in rows] == ["01", "'=A1", "", ""]
    assert rows[0]["valence"] == "-0.525"


def test_xlsx_stores_text_as_text_and_numbers_as_numbers(tmp_path):
    save_summary(RESULTS, tmp_path / "summary.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "summary.xlsx").active
    cells = [(sheet[name].value, sheet[name].data_type) for name in ("B2", "B3", "A5", "D2")]
    assert cells == [("01", "s"), ("=A1", "s"), ("#N/A", "s"), (16, "n")]


def test_parquet_round_trips(tmp_path):
    save_summary(RESULTS, tmp_path / "summary.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "summary.parquet"), summarize(RESULTS))


@pytest.mark.parametrize(
    ("extension", "read_table", "expected"),
    [
        ("csv", pd.read_csv, "\\udcff\x07.wav"),
        ("xlsx", pd.read_excel, "\\udcff\\x07.wav"),
        ("parquet", pd.read_parquet, "\\udcff\x07.wav"),
    ],
)
def test_unstorable_characters_in_file_name_are_escaped(tmp_path, extension, read_table, expected):
    path = tmp_path / f"summary.{extension}"
    save_summary([InputError("\udcff\x07.wav", "\udcff\x07.wav")], path)
    assert read_table(path).loc[0, ["file", "error"]].tolist() == [expected, expected]


def test_unknown_extension_lists_formats(tmp_path):
    with pytest.raises(MienError, match="choose from csv, xlsx, parquet"):
        save_summary(RESULTS, tmp_path / "summary.doc")
