"""Check that mien, installed from its wheel without extras, has every file and library that it needs."""

import subprocess
import sys
import tempfile
from pathlib import Path

import mien

PACKAGED_SUFFIXES = (".py", ".pyi", ".js", ".css", ".html", ".svg", ".mien", ".npz", ".typed")


def check_packaged_files() -> None:
    installed_directory = Path(mien.__file__).parent
    assert "site-packages" in installed_directory.parts, installed_directory
    source_directory = Path(__file__).parents[1] / "src" / "mien"
    for path in source_directory.rglob("*.*"):
        if path.suffix in PACKAGED_SUFFIXES:
            installed_path = installed_directory / path.relative_to(source_directory)
            assert installed_path.is_file(), f"the wheel lacks {path}"


def check_commands(recording: Path) -> None:
    for model in ("default", "classic"):
        assert mien.analyze(recording, model=model).segments, model
    executable = Path(sys.executable).with_name("mien")
    with tempfile.TemporaryDirectory() as directory:
        for output in ("out.html", "out.png", "out.TextGrid", "out.eaf", "out.parquet"):
            subprocess.run([executable, "analyze", recording, "-o", output], cwd=directory, check=True)
        arguments = ["features", recording, "--set", "classic,encoder", "-o", "out.csv"]
        subprocess.run([executable, *arguments], cwd=directory, check=True)


if __name__ == "__main__":
    check_packaged_files()
    check_commands(Path(sys.argv[1]).resolve())
    print("the wheel check passed")
