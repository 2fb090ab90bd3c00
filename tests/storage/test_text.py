import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mien.errors import InputError
from mien.storage.text import read_text


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example("start,end,speaker\n0,3,\u04161\n")
@example('<?xml version="1.0" encoding="windows-1252"?>\u04161')
def test_valid_utf8_is_read_as_utf8(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(text.encode())
    assert read_text(path) == text


@pytest.mark.parametrize("contents", [b"RIFF\0\0", b"a\x81\x8d\xff"])
def test_binary_file_raises_input_error(tmp_path, contents):
    (tmp_path / "turns.csv").write_bytes(contents)
    with pytest.raises(InputError, match="not a text file"):
        read_text(tmp_path / "turns.csv")
