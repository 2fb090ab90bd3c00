"""Output shared by `train`, `evaluate` and `reproduce`: audit findings and reports."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from mien.cli.console import clear_progress_bars, print_message
from mien.storage.text import escape_control_characters

if TYPE_CHECKING:
    from mien.corpus.entries import Finding
    from mien.evaluation.reporting.report import Report


@contextmanager
def print_audit_findings() -> Iterator[Callable[[Finding], None]]:
    """Yield a callback that prints each finding. After the block, exit with status 1 if any was a failure."""
    has_failure = False

    def print_finding(finding: Finding) -> None:
        nonlocal has_failure
        print_message(str(finding))
        has_failure |= finding.is_failure

    yield print_finding
    if has_failure:
        raise typer.Exit(1)


def print_report(report: Report, as_json: bool) -> None:
    """Print `report` on standard output, as JSON or as text."""
    clear_progress_bars()
    if as_json:
        print(json.dumps(report.to_dict()))
        return
    for line in str(report).split("\n"):
        print(escape_control_characters(line))
