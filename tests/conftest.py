import os
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import synthetic


@pytest.fixture(scope="session")
def corpora():
    """The directory of the real corpora. A test that uses it is skipped if MIEN_CORPORA is not set."""
    if not os.environ.get("MIEN_CORPORA"):
        pytest.skip("set MIEN_CORPORA to the directory of the corpora")
    return Path(os.environ["MIEN_CORPORA"])


@pytest.fixture(scope="session")
def cli():
    """A function that runs `mien` in a subprocess, and fails the test on a traceback."""

    def run_mien(*arguments, env=None, **options):
        command = [sys.executable, "-m", "mien", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 600} | options
        process = subprocess.run(command, env=os.environ | (env or {}), **options)
        assert "Traceback" not in str(process.stderr), process.stderr
        return process

    return run_mien


@pytest.fixture(scope="session")
def talk_file(tmp_path_factory):
    """A shared, read-only WAV file with utterances at 0.5-2.5 s, 3.5-5.5 s and 6.5-8.5 s."""
    path = tmp_path_factory.mktemp("talk") / "talk.wav"
    soundfile.write(path, synthetic.synthesize_utterances(), synthetic.SAMPLE_RATE)
    return path
