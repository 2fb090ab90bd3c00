import subprocess
import sys
from pathlib import Path

import pytest
import typer

from mien.cli import choices
from mien.cli.main import app
from mien.errors import UsageError
from mien.extraction.writers import TABLE_FORMATS
from mien.feature_sets.registry import CLASSIC_SET_NAMES, SET_NAMES
from mien.formats.registry import EXTENSIONS
from mien.papers.reproduce import EXPERIMENTS
from mien.training.recipes.registry import RECIPE_LOADERS

FEATURE_SETS = (
    *choices.CLASSIC_FEATURE_SETS,
    "classic",
    *choices.MODEL_FEATURE_SETS,
    *choices.FACE_FEATURE_SETS,
)


@pytest.mark.parametrize(
    ("help_names", "registry"),
    [
        (choices.TIMELINE_FORMATS, EXTENSIONS),
        (choices.FEATURE_FORMATS, TABLE_FORMATS),
        (choices.CLASSIC_FEATURE_SETS, CLASSIC_SET_NAMES),
        (FEATURE_SETS, SET_NAMES),
        (choices.RECIPES, RECIPE_LOADERS),
        (choices.PAPERS, EXPERIMENTS),
    ],
    ids=["timeline formats", "feature formats", "classic sets", "feature sets", "recipes", "papers"],
)
def test_names_in_help_match_registry(help_names, registry):
    assert sorted(help_names) == sorted(registry)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "mien", "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "analyze" in process.stdout
    assert not imported_modules & {"numpy", "rich", "fastapi"}


def test_models_list_reports_missing_files_until_fetched(cli, tmp_path):
    assert "missing" in cli("models", "list", env={"MIEN_HOME": str(tmp_path)}).stdout
    assert cli("models", "fetch").returncode == 0
    assert "missing" not in cli("models", "list").stdout


def test_every_single_valued_option_rejects_repetition():
    checked_names = set()
    for command in typer.main.get_command(app).commands.values():
        for option in command.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                with pytest.raises(UsageError, match="may be given once, got it 2 times"):
                    command.make_context(command.name, [option.opts[0], "1", option.opts[-1], "2"])
                checked_names.update(option.opts)
    assert {"--model", "--emotions", "--port", "--seed", "-o"} <= checked_names


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
@pytest.mark.parametrize(
    "arguments",
    [
        ["--version"],
        ["analyze", "talk.wav", "--model", "classic"],
        ["features", "talk.wav", "--set", "mfcc", "--frames", "--format", "parquet"],
        ["features", "talk.wav", "--set", "mfcc", "--frames", "--format", "npz"],
    ],
    ids=["version", "text", "parquet", "npz"],
)
def test_full_disk_on_stdout_prints_one_line(cli, talk_file, arguments):
    with Path("/dev/full").open("wb") as device:
        streams = {"capture_output": False, "stdout": device, "stderr": subprocess.PIPE}
        process = cli(*arguments, cwd=talk_file.parent, **streams)
    expected_message = "mien: standard output: cannot be written: no space left on device\n"
    assert (process.returncode, process.stderr) == (1, expected_message)
