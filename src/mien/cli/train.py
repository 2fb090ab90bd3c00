"""The command `mien train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import corpus_options, options
from mien.cli.choices import RECIPES, format_choices
from mien.cli.console import print_message, show_progress
from mien.cli.reporting import print_audit_findings

if TYPE_CHECKING:
    from mien.models.model import Model


def run_train(
    corpora: Annotated[list[str], typer.Argument(metavar="CORPUS...", help=options.CORPUS_HELP)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")],
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{format_choices(RECIPES)}.  [default: default]")
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="SET", help="A feature set, in place of a recipe.")
    ] = None,
    targets: corpus_options.TargetOption = None,
    columns: corpus_options.ColumnOption = None,
    labels: corpus_options.LabelOption = None,
    rating_scale: Annotated[
        str | None,
        typer.Option(
            metavar="MIN,MAX", help="The ratings that map to -1 and 1.  [default: from their range]"
        ),
    ] = None,
    use: options.ModalitiesOption = None,
    emotions: options.EmotionsOption = None,
    credits: Annotated[
        list[str] | None,
        typer.Option("--credit", metavar="TEXT", help="An attribution for the data, stored in the model."),
    ] = None,
    seed: options.SeedOption = 0,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
) -> None:
    """Train a model on labelled recordings, for `mien analyze --model`."""
    from mien.training.train import train

    with print_audit_findings() as notify, show_progress("training") as progress:
        model = train(
            corpora,
            output,
            recipe=recipe,
            features=features,
            target=targets or None,
            columns=columns,
            labels=labels,
            rating_scale=rating_scale,
            use=use,
            emotions=emotions,
            credits=credits or (),
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            notify=notify,
        )
        print_message(f"wrote {output}, which {_describe_model(model)}")


def _describe_model(model: Model) -> str:
    """Describe the outputs of `model`, and its estimators or rating scales."""
    if (rating_head := model.rating_head) is not None:
        parts = [f"predicts {', '.join(rating_head.targets)} from voice"]
        for target, (low, high) in rating_head.scales.items():
            parts.append(f"{target} from {low:g} to {high:g} is reported as -1 to 1")
        parts.append(f"its emotions are those of the built-in model '{model.emotion_model}'")
    else:
        parts = [f"predicts {', '.join(model.labels)} from {' and '.join(model.heads)}"]
        parts += [
            f"its {modality} head is {head.estimator}"
            for modality, head in model.heads.items()
            if head.estimator
        ]
    return "; ".join(parts)
