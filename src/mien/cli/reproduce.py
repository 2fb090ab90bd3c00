"""The command `mien reproduce`."""

from typing import Annotated

import typer

from mien.cli import options
from mien.cli.choices import PAPERS, format_choices
from mien.cli.console import show_progress
from mien.cli.reporting import print_audit_findings, print_report


def run_reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help=f"{format_choices(PAPERS)}.")],
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help=options.CORPUS_HELP)],
    as_json: options.JsonOption = False,
    report_path: options.ReportOption = None,
    seed: options.SeedOption = 0,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Rerun a paper's experiment, and compare with its published results."""
    from mien.papers.reproduce import reproduce

    with print_audit_findings() as notify, show_progress("reproducing") as progress:
        report = reproduce(
            paper,
            corpus,
            report=report_path,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            notify=notify,
        )
        print_report(report, as_json)
