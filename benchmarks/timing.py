"""Timing and reporting utilities. Import this module before NumPy: it limits BLAS to one thread."""

import os

for _variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

MIEN_COMMAND = [sys.executable, "-m", "mien"]


def get_corpora_directory() -> Path:
    """Return the directory in MIEN_CORPORA, or exit if the variable is not set."""
    if not os.environ.get("MIEN_CORPORA"):
        sys.exit("set MIEN_CORPORA to the directory that contains the corpora")
    return Path(os.environ["MIEN_CORPORA"])


@contextmanager
def limit_cores(core_count: int) -> Iterator[None]:
    """Pin this thread, and the threads and processes that it starts, to `core_count` cores."""
    original_affinity = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(original_affinity)[:core_count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, original_affinity)


def time_call(
    function: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the minimum duration of `repeats` calls of `function`, in seconds."""
    min_seconds = float("inf")
    for _ in range(repeats):
        start_time = clock()
        function()
        min_seconds = min(min_seconds, clock() - start_time)
    return min_seconds


def time_command(*arguments: object, repeats: int = 5) -> float:
    """Return the minimum duration of a `mien` command, including start-up, in seconds."""
    command = [*MIEN_COMMAND, *map(str, arguments)]
    return time_call(lambda: subprocess.run(command, check=True, capture_output=True), repeats)


def measure_peak_megabytes(*arguments: object) -> float:
    """Return the peak resident memory of a `mien` command."""
    # A child inherits the peak memory of its parent, so a small intermediate process starts the command.
    launcher_script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", launcher_script, *MIEN_COMMAND, *map(str, arguments)]
    return int(subprocess.check_output(command)) / 1024


def build_opensmile_extractor() -> Callable[[str], object]:
    """Return the reference feature extractor, which computes the eGeMAPSv02 functionals of a file."""
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals).process_file


def print_result(description: str, value: float, unit: str = "", target: str = "") -> None:
    """Print one measurement as an aligned table row."""
    target_text = f"target: {target}" if target else ""
    print(f"{description:<66} {value:9.2f} {unit:<12} {target_text}".rstrip(), flush=True)
