import json
import os
import shutil
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import soundfile
import synthetic
from recordings import UTTERANCE_TIME_RANGES

MIEN_COMMAND = [sys.executable, "-m", "mien"]


@pytest.fixture
def input_directory(tmp_path, talk_file):
    (tmp_path / "in" / "nested").mkdir(parents=True)
    shutil.copy(talk_file, tmp_path / "in" / "a.wav")
    (tmp_path / "in" / "b.wav").write_text("not audio")
    shutil.copy(talk_file, tmp_path / "in" / "nested" / "a.wav")
    return tmp_path / "in"


def test_default_output_is_plain_text_timeline(cli, talk_file):
    process = cli("analyze", talk_file)
    assert (process.returncode, process.stderr) == (0, "")
    assert "0:00.4 - 0:02." in process.stdout
    assert "Overall: " in process.stdout
    assert "\x1b" not in process.stdout


def test_unreadable_file_does_not_affect_other_results(cli, input_directory):
    process = cli("analyze", input_directory, "missing.wav", "--format", "jsonl")
    first_timeline, unreadable, second_timeline, missing = map(json.loads, process.stdout.splitlines())
    assert process.returncode == 1
    np.testing.assert_allclose(
        [(segment["start"], segment["end"]) for segment in first_timeline["segments"]],
        UTTERANCE_TIME_RANGES,
        atol=0.25,
    )
    assert first_timeline["segments"] == second_timeline["segments"]
    assert {"start", "end", "speaker", "emotion", "confidence", "scores", "sources"} <= set(
        first_timeline["segments"][0]
    )
    assert unreadable == {
        "file": str(input_directory / "b.wav"),
        "error": "not audio or video, or too damaged to open",
    }
    assert missing == {"file": "missing.wav", "error": "no such file or directory"}
    assert len(process.stderr.splitlines()) == 2


def test_skipped_files_of_directory_are_reported(cli, talk_file, tmp_path):
    shutil.copy(talk_file, tmp_path)
    (tmp_path / "notes.xyz").write_text("not audio")
    process = cli("analyze", tmp_path, "--model", "classic")
    assert (process.returncode, process.stderr.count("notes.xyz")) == (0, 1)


def test_output_directory_mirrors_input_directory(cli, input_directory, tmp_path):
    assert cli("analyze", input_directory, "-o", f"{tmp_path}/out/", "--format", "vtt").returncode == 1
    output_names = sorted(str(path.relative_to(tmp_path / "out")) for path in (tmp_path / "out").rglob("*.*"))
    assert output_names == ["a.vtt", "nested/a.vtt"]


def test_csv_output_contains_all_recordings(cli, input_directory, tmp_path):
    cli("analyze", input_directory, "-o", tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 2 * 3


@pytest.mark.parametrize(
    "arguments",
    [
        ["-o", "out.doc"],
        ["--emotions", "glee"],
        ["-o", "missing/out.json"],
        ["-o", "in/a.wav", "--format", "json"],
        ["-o", "link.json"],
        ["--segments", "turns.csv", "-o", "turns.csv"],
        ["in/nested", "-o", "out.png"],
    ],
)
def test_usage_error_prints_one_line_and_preserves_inputs(cli, input_directory, talk_file, arguments):
    (input_directory.parent / "turns.csv").write_text("start,end\n0,3\n")
    (input_directory.parent / "link.json").symlink_to(input_directory / "a.wav")
    process = cli("analyze", "in/a.wav", *arguments, cwd=input_directory.parent)
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (2, "", 1)
    assert (input_directory / "a.wav").read_bytes() == talk_file.read_bytes()
    assert (input_directory.parent / "turns.csv").read_text() == "start,end\n0,3\n"


def test_failed_analysis_preserves_existing_output(cli, tmp_path):
    (tmp_path / "out.json").write_text("earlier")
    assert cli("analyze", "missing.wav", "-o", tmp_path / "out.json").returncode == 1
    assert (tmp_path / "out.json").read_text() == "earlier"


@pytest.mark.parametrize("is_raw_pcm", [False, True])
def test_stdin_segments_are_printed_before_end_of_input(cli, talk_file, is_raw_pcm):
    audio_bytes = talk_file.read_bytes()[44 * is_raw_pcm :]
    command = [*MIEN_COMMAND, "analyze", "-", "--format", "jsonl", *["--rate", "16000"] * is_raw_pcm]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(audio_bytes[: len(audio_bytes) // 2])
        process.stdin.flush()
        first_segment = json.loads(process.stdout.readline())
        process.stdin.write(audio_bytes[len(audio_bytes) // 2 :])
        process.stdin.close()
        timeline = json.loads(process.stdout.readlines()[-1])
    expected = json.loads(cli("analyze", talk_file, "--format", "json").stdout)["segments"]
    assert timeline["segments"] == expected
    assert first_segment["scores"] == expected[0]["scores"]


def test_closed_stdout_prints_no_error(talk_file):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = subprocess.run(
        [*MIEN_COMMAND, "analyze", talk_file, talk_file], stdout=write_descriptor, stderr=subprocess.PIPE
    )
    os.close(write_descriptor)
    assert process.stderr == b""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_interrupt_exits_with_130_without_traceback_or_output(tmp_path, signal_number):
    soundfile.write(
        tmp_path / "long.wav", np.tile(synthetic.synthesize_utterances(), 30), synthetic.SAMPLE_RATE
    )
    command = [*MIEN_COMMAND, "analyze", "missing.wav", *["long.wav"] * 50, "-o", "out.json"]
    # A shell starts a background job with SIGINT ignored, which mien would inherit from pytest and respect.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=restore_sigint
    ) as process:
        assert b"missing.wav" in process.stderr.readline()
        process.send_signal(signal_number)
        assert process.stderr.read().strip() == b""
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["long.wav"]


def test_redirected_output_is_utf8_in_any_locale(cli, talk_file, tmp_path):
    (turns := tmp_path / "turns.csv").write_text("start,end,speaker\n0,3,Björn 李\n", encoding="utf-8")
    options = {"env": {"PYTHONIOENCODING": "ascii"}, "text": False}
    process = cli("analyze", talk_file, "--segments", turns, "--format", "csv", **options)
    assert ",Björn 李,".encode() in process.stdout
