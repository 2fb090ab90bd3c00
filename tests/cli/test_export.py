import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from mien.cli.main import app
from mien.errors import InputError, UsageError
from mien.timeline.segment import Segment
from mien.timeline.timeline import Timeline


def build_document(file, end=2.0):
    segment = Segment({"anger": 0.75, "neutral": 0.25}, start=0.5, end=end, speaker="1")
    return Timeline(file, 3.0, "default", (segment,)).to_dict()


DOCUMENTS = [build_document("calls/a.wav"), build_document("calls/b/c.wav")]


@pytest.fixture(autouse=True)
def saved_timelines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("all.json").write_text(json.dumps(DOCUMENTS, indent=2))
    Path("all.jsonl").write_text("\n\n".join(map(json.dumps, DOCUMENTS)), "utf-16", newline="\r\n")
    Path("each").mkdir()
    for name, document in zip(["a.json", "c.JSON"], DOCUMENTS, strict=True):
        Path("each", name).write_text(json.dumps(document))


def run_export(command_line):
    return CliRunner().invoke(app, ["export", *command_line.split()], catch_exceptions=False)


@pytest.mark.parametrize("paths", ["all.json", "all.jsonl", "each", "each/a.json each/c.JSON"])
def test_every_saved_layout_exports_to_all_outputs(paths):
    result = run_export(f"{paths} -o out.json -o out.csv -o out/ --format vtt --summary summary.csv")
    assert (result.exit_code, result.output) == (0, "")
    assert json.loads(Path("out.json").read_text()) == DOCUMENTS
    assert pd.read_csv("out.csv")["file"].tolist() == ["calls/a.wav", "calls/b/c.wav"]
    assert pd.read_csv("summary.csv")["seconds_anger"].tolist() == [1.5, 1.5]
    assert sorted(Path("out").rglob("*.vtt")) == [Path("out/a.vtt"), Path("out/b/c.vtt")]


def test_saved_stream_exports_each_segment_once():
    document = build_document("-")
    lines = [{"file": "-", **document["segments"][0], "final": True}, document]
    Path("stream.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert len(run_export("stream.jsonl --format csv").stdout.splitlines()) == 2
    assert json.loads(run_export("stream.jsonl --format json").stdout) == document


@pytest.mark.parametrize("text", ["", "start,end", "[]", "[1]", '{"file": 5}', '{"file": "a.wav"}', '{"file'])
def test_invalid_timeline_is_reported_and_others_are_exported(text):
    Path("bad.json").write_text(text)
    result = run_export("bad.json all.json --format csv")
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 3)
    assert [line[:15] for line in result.stderr.splitlines()] == ["mien: bad.json:"]


def test_saved_error_keeps_its_summary_row():
    Path("failed.json").write_text('{"file": "d.wav", "error": "no such file or directory"}')
    assert run_export("failed.json --summary summary.csv").exit_code == 1
    assert pd.read_csv("summary.csv")[["file", "error"]].to_numpy().tolist() == [
        ["d.wav", "no such file or directory"]
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o all.json", "is also an input"),
        ("-o a.csv -o ./a.csv", "written twice"),
        ("-o a.csv --summary a.csv", "written twice"),
        ("-o a.csv -o a.html --format json", "applies to no output"),
        ("-o a.csv -o out/", "--format is required"),
        ("-o a.csv --summary a.doc", "names no format"),
        ("-o a.csv -o a.vtt", "holds one recording"),
        ("-o a.csv -o all.jsonl/out/ --format vtt", "cannot be written"),
        ("other.json -o out/ --format vtt", "two different timelines"),
    ],
)
def test_invalid_outputs_raise_before_anything_is_written(options, message):
    Path("other.json").write_text(json.dumps(build_document("calls/a.wav", end=1.0)))
    with pytest.raises((UsageError, InputError), match=message):
        run_export(f"all.json {options}")
    assert not Path("a.csv").exists()
