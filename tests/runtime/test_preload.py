"""In a new process with several jobs, no command imports a library in a way that can race."""

import json
import subprocess
import sys

import pytest

# Libraries that others look up in `sys.modules`, or that threads enter through different submodules.
MAIN_THREAD_LIBRARIES = {"pandas", "pyarrow", "sklearn", "scipy", "numba", "matplotlib", "torch", "dask"}

# Recording the thread of each first import detects a race even when its timing is harmless.
TRACED_COMMAND = """
import json, sys, threading
from mien.cli.main import main

worker_imports = []

def record_import(event, arguments):
    if event == "import" and threading.current_thread() is not threading.main_thread():
        worker_imports.append(arguments[0])

sys.addaudithook(record_import)
main()
print(json.dumps(worker_imports))
"""


@pytest.mark.parametrize(
    "command_line",
    [
        "analyze {corpus} -o out.parquet",
        "analyze {corpus} --model classic -o out.html",
        "features {corpus} --set classic,encoder -o out.csv",
        "features {corpus} --set mfcc --frames -o out.parquet",
        "train {corpus} --recipe classic -o out.mien",
        "evaluate {corpus} --recipe cheng",
        "evaluate {corpus} --recipe default,haq2008,meudt2014 --report out.html",
        "reproduce cheng {corpus}",
    ],
)
def test_cold_command_imports_shared_libraries_on_main_thread(synthetic_manifest, tmp_path, command_line):
    arguments = [argument.format(corpus=synthetic_manifest.parent) for argument in command_line.split()]
    command = [sys.executable, "-c", TRACED_COMMAND, *arguments, "--jobs", "4"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stderr
    worker_imports = set(json.loads(process.stdout.splitlines()[-1]))
    assert not worker_imports & MAIN_THREAD_LIBRARIES
