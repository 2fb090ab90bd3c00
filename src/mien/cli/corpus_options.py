"""The options with which `train` and `evaluate` read a user's own corpus."""

from typing import Annotated

import typer

TargetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--target", metavar="COLUMN[,COLUMN]", help="Predict these numeric columns, such as arousal,valence."
    ),
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=NAME",
        help="Read the column NAME as file, emotion, speaker, start, ... Repeatable.",
    ),
]
LabelOption = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="OLD=NEW", help="Rename or merge a label; OLD= excludes it. Repeatable."),
]
