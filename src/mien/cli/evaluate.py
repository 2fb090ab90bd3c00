"""The command `mien evaluate`."""

from typing import Annotated

import typer

from mien.cli import corpus_options, options
from mien.cli.choices import RECIPES, format_choices
from mien.cli.console import show_progress
from mien.cli.reporting import print_audit_findings, print_report


def run_evaluate(
    corpora: Annotated[list[str], typer.Argument(metavar="CORPUS...", help=options.CORPUS_HELP)],
    recipes: Annotated[
        list[str] | None,
        typer.Option(
            "--recipe", metavar="NAME[,NAME]", help=f"{format_choices(RECIPES)}; several are compared."
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            "--features",
            metavar="SET|FILE",
            help="A feature set, or your own table keyed by file; several are compared.",
        ),
    ] = None,
    targets: corpus_options.TargetOption = None,
    columns: corpus_options.ColumnOption = None,
    labels: corpus_options.LabelOption = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Evaluate this trained model.")
    ] = None,
    test_corpus: Annotated[
        str | None,
        typer.Option("--test", metavar="CORPUS", help="Train on the arguments, and test on this corpus."),
    ] = None,
    fold_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Column that defines the folds.  [default: speaker]")
    ] = None,
    use: options.ModalitiesOption = None,
    emotions: options.EmotionsOption = None,
    group_columns: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="NAME[,NAME]", help="Columns to break the results down by."),
    ] = None,
    as_json: options.JsonOption = False,
    report_path: options.ReportOption = None,
    seed: options.SeedOption = 0,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Measure the speaker-independent accuracy of a recipe or a model.

    With several corpora, each is left out in turn.
    """
    from mien.evaluation.evaluate import evaluate

    with print_audit_findings() as notify, show_progress("evaluating") as progress:
        evaluation = evaluate(
            corpora,
            recipe=recipes or None,
            features=features or None,
            target=targets or None,
            columns=columns,
            labels=labels,
            model=model,
            test=test_corpus,
            fold_column=fold_column,
            use=use,
            emotions=emotions,
            by=group_columns or None,
            report=report_path,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            notify=notify,
        )
        print_report(evaluation, as_json)
