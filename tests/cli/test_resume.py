import os
import shutil
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires named pipes")
@pytest.mark.parametrize(
    ("arguments", "output_names"),
    [
        (["analyze", "--model", "classic", "-o", "a.html", "--summary", "b.csv"], ["a.html", "b.csv"]),
        (["features", "--set", "mfcc", "--frames", "-o", "a.parquet"], ["a.parquet"]),
    ],
    ids=["analyze", "features"],
)
def test_killed_batch_resumes_with_identical_output(cli, talk_file, tmp_path, arguments, output_names):
    directory, environment = tmp_path / "work", {"MIEN_HOME": str(tmp_path / "home")}
    directory.mkdir()
    shutil.copy(talk_file, directory / "1.wav")
    os.mkfifo(directory / "2.wav")
    arguments = [*arguments, "--jobs", "1", "1.wav", "missing.wav", "2.wav"]
    command = [sys.executable, "-m", "mien", *arguments]
    with subprocess.Popen(
        command, cwd=directory, env=os.environ | environment, stderr=subprocess.PIPE
    ) as process:
        first_message = process.stderr.readline()  # the run then blocks on the pipe
        process.kill()
    assert b"missing.wav" in first_message
    (directory / "2.wav").unlink()
    shutil.copy(talk_file, directory / "2.wav")

    assert "resuming: 1 of 3" in cli(*arguments, cwd=directory, env=environment).stderr
    resumed_contents = [(directory / name).read_bytes() for name in output_names]
    assert sorted(path.name for path in directory.iterdir()) == ["1.wav", "2.wav", *output_names]
    assert not (tmp_path / "home" / "checkpoints").exists()
    assert "resuming" not in cli(*arguments, cwd=directory, env=environment).stderr
    assert resumed_contents == [(directory / name).read_bytes() for name in output_names]
