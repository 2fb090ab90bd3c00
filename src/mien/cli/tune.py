"""`python -m mien.cli.tune CORPUS FILE`: the command that made the weights of `encoder-tuned`."""

from pathlib import Path

import typer

from mien.cli import console, reporting
from mien.corpus.reader import read_corpus
from mien.datasets.execution import ExecutionOptions
from mien.encoders.weight_deltas import save_weight_deltas
from mien.errors import MienError
from mien.neural.dataset import load_training_clips
from mien.neural.trainer import tune_encoder
from mien.storage.files import validate_output_path


def run_tune(corpus_path: Path, output_path: Path) -> None:
    """Fine-tune the encoder on a corpus, and write the weight deltas."""
    try:
        corpus = read_corpus(corpus_path)
        validate_output_path(output_path, corpus.paths)
        with reporting.print_audit_findings() as notify, console.show_progress("tuning") as progress:
            clips, loaded = load_training_clips(corpus, ExecutionOptions(progress=progress, notify=notify))
            deltas = tune_encoder(clips, loaded.dataset, progress=progress)
            save_weight_deltas(output_path, deltas, loaded.fingerprints, corpus.credits)
    except MienError as error:
        console.print_message(str(error))
        raise typer.Exit(1) from error


if __name__ == "__main__":
    typer.run(run_tune)
