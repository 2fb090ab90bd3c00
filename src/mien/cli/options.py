"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.choices import TIMELINE_FORMATS, format_choices

CORPUS_HELP = "A manifest, a directory per emotion, or a download of EmoDB, RAVDESS, CREMA-D, SAVEE or TESS."

EmotionsOption = Annotated[
    str | None, typer.Option("--emotions", metavar="A,B,C", help="Restrict the labels to these emotions.")
]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", metavar="N", min=1, help="Number of cores to use.  [default: all]")
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Process files on this Dask cluster.")
]
ModalitiesOption = Annotated[
    str | None,
    typer.Option("--use", metavar="voice|face|both", help="Modalities to use.  [default: all available]"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")]
ReportOption = Annotated[
    Path | None, typer.Option("--report", metavar="FILE", help="Write an HTML report with plots.")
]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", help="Random seed.")]
TimelineOutputsOption = Annotated[
    list[str] | None,
    typer.Option(
        "-o",
        "--output",
        metavar="OUT",
        help="Output file, or a directory for one file per recording. Repeatable.",
    ),
]
TimelineFormatOption = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="F", help=f"{format_choices(TIMELINE_FORMATS)}.  [default: OUT's extension]"
    ),
]
SummaryOption = Annotated[
    str | None,
    typer.Option(
        "--summary", metavar="FILE", help="Write one row per file and speaker, as CSV, xlsx or Parquet."
    ),
]
