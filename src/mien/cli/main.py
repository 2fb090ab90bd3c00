"""The entry point of the `mien` command: subcommand registration, signals and exit statuses."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

import mien
from mien.cli import cache, models
from mien.cli.analyze import run_analyze
from mien.cli.console import print_message, show_downloads
from mien.cli.evaluate import run_evaluate
from mien.cli.export import run_export
from mien.cli.features import run_features
from mien.cli.reproduce import run_reproduce
from mien.cli.serve import run_serve
from mien.cli.standard_output import configure_standard_output
from mien.cli.strict_command import StrictCommand
from mien.cli.train import run_train
from mien.errors import MienError, UsageError

_EXIT_FAILURE = 1
_EXIT_USAGE = 2
_EXIT_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich would double the time that --help takes
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("analyze", cls=StrictCommand)(run_analyze)
app.command("export", cls=StrictCommand)(run_export)
app.command("features", cls=StrictCommand)(run_features)
app.command("evaluate", cls=StrictCommand)(run_evaluate)
app.command("train", cls=StrictCommand)(run_train)
app.command("reproduce", cls=StrictCommand)(run_reproduce)
app.command("serve", cls=StrictCommand)(run_serve)
app.add_typer(models.app, name="models")
app.add_typer(cache.app, name="cache")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"mien {mien.__version__}")
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Estimate the emotion that a voice and a face express, offline, on a CPU."""


def main() -> None:
    """Run the command in `sys.argv`, and exit the process if it fails."""
    _configure_process()
    exit_status = _run_command()
    if exit_status:  # output files are closed by now, so do not wait for the running worker threads
        with suppress(OSError, MienError):  # the first failure is already reported
            sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_status)
    gc.freeze()  # skips the garbage collection at interpreter shutdown


def _configure_process() -> None:
    gc.set_threshold(200_000)  # imports allocate many objects and leave no garbage
    # mien parallelizes over files and utterances, so BLAS threads would oversubscribe the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    configure_standard_output()


def _run_command() -> int:
    """Run the command and return its exit status."""
    try:
        return _invoke_app()
    except MienError as error:
        print_message(str(error))
        return _EXIT_USAGE if isinstance(error, UsageError) else _EXIT_FAILURE
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        return _EXIT_FAILURE


def _invoke_app() -> int:
    """Run the Typer application, flush standard output, and return the requested exit status."""
    exit_status = 0
    try:
        with show_downloads():
            app(prog_name="mien")
    except SystemExit as exit_request:
        exit_status = (
            exit_request.code if isinstance(exit_request.code, int) else int(bool(exit_request.code))
        )
    sys.stdout.flush()
    return exit_status
