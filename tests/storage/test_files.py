import errno
import subprocess
import sys
import tempfile

import pytest

from mien.errors import InputError
from mien.storage.files import validate_output_directory, validate_output_path, write_atomically
from mien.storage.temporary_files import remove_stale_temporary_files

BLOCKED_WRITER = """
import sys
from mien.storage.files import write_atomically
with write_atomically(sys.argv[1]) as path:
    path.write_text("first")
    print(flush=True)
    sys.stdin.read()
"""


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.mark.parametrize(("is_killed", "expected_names"), [(True, ["b.csv"]), (False, ["a.csv", "b.csv"])])
def test_write_removes_temporary_files_only_of_dead_writers(tmp_path, is_killed, expected_names):
    command = [sys.executable, "-c", BLOCKED_WRITER, tmp_path / "a.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        if is_killed:
            process.kill()
            process.wait()
        with write_atomically(tmp_path / "b.csv") as path:
            path.write_text("second")
    assert list_names(tmp_path) == expected_names


def test_cleanup_preserves_other_hidden_files(tmp_path):
    (tmp_path / ".mien-notes.lock").touch()
    remove_stale_temporary_files(tmp_path)
    assert list_names(tmp_path) == [".mien-notes.lock"]


@pytest.mark.parametrize("validate", [validate_output_path, validate_output_directory])
def test_validation_reports_read_only_file_system(tmp_path, monkeypatch, validate):
    def raise_read_only_error(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    validate(tmp_path / "out")
    assert list_names(tmp_path) == []
    monkeypatch.setattr(tempfile, "TemporaryFile", raise_read_only_error)
    with pytest.raises(InputError, match="out: cannot be written: read-only file system"):
        validate(tmp_path / "out")


def test_validation_reports_overlong_name(tmp_path):
    with pytest.raises(InputError, match="file name too long"):
        validate_output_path(tmp_path / ("a" * 300))
