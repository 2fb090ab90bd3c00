"""The examples of docs/api.md, run against the test's own server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from serving import STEREO_SPEECH, encode_wav

_API_DOCUMENTATION = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
EXAMPLES = re.findall(r"```(sh|python)\n(.*?)```", _API_DOCUMENTATION, re.DOTALL)


@pytest.mark.parametrize(("language", "code"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_documented_example_runs_and_prints_segments(server, tmp_path, language, code):
    if language == "sh" and not shutil.which(program := code.split()[0]):
        pytest.skip(f"this example needs {program}")
    (tmp_path / "call.wav").write_bytes(encode_wav(STEREO_SPEECH))
    (tmp_path / "call.json").write_bytes(server.post_analyze(encode_wav(STEREO_SPEECH)).content)
    code = code.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
    command = ["bash", "-eo", "pipefail", "-c", code] if language == "sh" else [sys.executable, "-c", code]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert len(re.findall(r"\d\.\d", result.stdout)) >= 3
