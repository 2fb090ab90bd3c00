"""The examples in docs/training.md."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from synthetic_corpus import read_manifest_rows, write_manifest

from mien.cli.main import app
from mien.corpus.reader import read_corpus

PAGE_TEXT = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")


def extract_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE_TEXT, re.DOTALL)


@pytest.fixture(autouse=True)
def example_directory(synthetic_manifest, talk_file, tmp_path, monkeypatch):
    """Change to a directory that contains the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(talk_file, "call.wav")
    Path("corpus").mkdir()
    write_manifest(Path("corpus/manifest.csv"), read_manifest_rows(synthetic_manifest))


def test_introductory_commands_succeed_and_write_report():
    for command in extract_code_blocks("sh")[0].splitlines():
        assert not app(shlex.split(command)[1:], standalone_mode=False)
    assert Path("report.html").exists()


@pytest.mark.parametrize("code", extract_code_blocks("python"), ids=lambda code: code[:11])
def test_python_example_prints_high_accuracy(code, capsys):
    exec(code)
    assert 0.8 < float(capsys.readouterr().out.split()[0]) <= 1


def test_example_manifest_parses_to_documented_entries():
    Path("manifest.csv").write_text(extract_code_blocks("csv")[0])
    assert [(entry.speaker, entry.label, entry.end) for entry in read_corpus("manifest.csv").entries] == [
        ("03", "anger", 15),
        ("07", "neutral", 19.8),
        ("03", "apologetic", None),
    ]
