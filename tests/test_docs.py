"""The examples in README.md and docs/analyze.md run, and the relative links in the docs resolve."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import synthetic

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE_PAGES = ("README.md", "docs/analyze.md")


def read_code_blocks(language):
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in EXAMPLE_PAGES)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def example_recordings(tmp_path, talk_file, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls").mkdir()
    for name in ("talk.wav", "neutral.wav", "calls/one.wav", "calls/two.wav"):
        shutil.copy(talk_file, name)
    speech, silence = synthetic.synthesize_utterances(), synthetic.generate_silence(9)
    stereo = np.column_stack([np.r_[speech, silence], np.r_[silence, speech]])
    soundfile.write("call.wav", stereo, synthetic.SAMPLE_RATE)


@pytest.mark.parametrize("code", read_code_blocks("python"), ids=lambda code: code[:12])
def test_python_example_runs_and_prints(code, example_recordings, capsys):
    exec(code)
    assert capsys.readouterr().out


def test_analyze_examples_exit_successfully(example_recordings, cli):
    command_lines = re.findall(r"^mien (analyze .*)", "".join(read_code_blocks("sh")), re.MULTILINE)
    assert len(command_lines) > 5
    for command_line in command_lines:
        process = cli(*shlex.split(command_line, comments=True))
        assert process.returncode == 0, (command_line, process.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
