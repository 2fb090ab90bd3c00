import datetime

import pytest
from openpyxl import Workbook

from mien.errors import InputError
from mien.storage.tables import parse_seconds, read_table

ALIASES = {"file": ["path"], "emotion": ["label"]}
EXPECTED_CELLS = [
    {"file": "a b.wav", "emotion": "Zorn", "speaker": "03"},
    {"file": "ü.wav", "emotion": "Glück", "speaker": "3"},
]
CLEAN_CSV = "file,emotion,speaker\na b.wav,Zorn,03\nü.wav,Glück,3\n"


def read_cells(path):
    return [row.cells for row in read_table(path, ALIASES, ("file", "emotion"))]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN_CSV, "utf-8"),
        (CLEAN_CSV, "utf-8-sig"),
        (CLEAN_CSV, "cp1252"),
        (CLEAN_CSV.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN_CSV.replace(",", "|").replace("\n", "\r"), "utf-8"),
        (CLEAN_CSV.replace(",", " , "), "utf-8"),
        ("sep=;\n" + CLEAN_CSV.replace(",", ";"), "utf-8"),
        ("My corpus, 2024,,\n\n" + CLEAN_CSV.replace("\n", "\n,,\n\n"), "utf-8"),
        (CLEAN_CSV.replace("file,emotion,speaker", "Path,LABEL,Speaker"), "utf-8"),
        (CLEAN_CSV.replace("\nü", "\nfile,emotion,speaker\nü"), "utf-8"),
        (CLEAN_CSV.replace("\n", ",,\n"), "utf-8"),
        ('My file emotion labels\n\nfile emotion speaker \n"a b.wav" Zorn 03\nü.wav Glück 3', "utf-8"),
        (',file,emotion,speaker\n0,"a b.wav","Zorn","03"\n1,ü.wav,Glück,3', "utf-8"),
    ],
)
def test_cells_are_independent_of_encoding_delimiter_and_padding(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_cells(tmp_path / "t.csv") == EXPECTED_CELLS


def test_workbook_is_read_from_worksheet_with_header(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Notes"])
    worksheet = workbook.create_sheet()
    for row in (
        ["A title"],
        [],
        ["Path", "Label", "Speaker"],
        ["a b.wav", "Zorn", "03"],
        ["ü.wav", "Glück", 3],
    ):
        worksheet.append(row)
    workbook.save(tmp_path / "t.xlsx")
    assert read_cells(tmp_path / "t.xlsx") == EXPECTED_CELLS


def test_workbook_time_cell_parses_as_seconds(tmp_path):
    workbook = Workbook()
    workbook.active.append(["file", "emotion", "start"])
    workbook.active.append(["a.wav", "sad", datetime.time(0, 1, 2, 500000)])
    workbook.save(tmp_path / "t.xlsx")
    assert parse_seconds(read_cells(tmp_path / "t.xlsx")[0]["start"]) == 62.5


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "no header row"),
        ("t.csv", b"a.wav,sad\n", "no header row with the columns 'file' and 'emotion'"),
        ("t.csv", b"My file emotion labels\nfile,mood\na.wav,sad\n", "no header row"),
        ("t.csv", b"file,emotion\na,b.wav,sad\n", "line 2 has more cells"),
        ("t.csv", b"file,emotion,Emotion\na.wav,sad,sad\n", "two columns are named 'emotion'"),
        ("t.csv", b'file,emotion\na.wav,"sad\nb.wav,fear\nc.wav,fear\n', "quote"),
        ("t.xlsx", b"file,emotion\n", "not a readable xlsx"),
    ],
)
def test_malformed_table_raises_input_error_with_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_cells(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("12.5", 12.5),
        ("12,5", 12.5),
        ("1:02.5", 62.5),
        ("1:00:01", 3601),
        ("2 s", 2),
        ("1e-3", 0.001),
        ("-1", None),
        ("nan", None),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1,250", 1.25),
        ("1,2,3", None),
        ("9" * 400, None),
    ],
)
def test_parse_seconds_accepts_only_valid_times(text, seconds):
    assert parse_seconds(text) == seconds
