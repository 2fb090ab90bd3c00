"""`python -m mien.cli.nuisance DIRECTORY`: the command that makes the packaged nuisance files."""

from pathlib import Path

import typer

from mien.cli import console
from mien.encoders.registry import ENCODER_SPECS
from mien.errors import MienError
from mien.media.audio import read_audio
from mien.media.source import expand_paths
from mien.training.nuisance import estimate_nuisance, get_nuisance_path, save_nuisance
from mien.training.recipes.encoder import DEFAULT_DISCRIMINANT, FAST_DISCRIMINANT
from mien.vad.segmenter import find_speech


def run_nuisance(directory: Path) -> None:
    """Estimate the nuisance covariance of the encoder recipes from a directory of unlabelled speech."""
    try:
        recordings = (read_audio(path)[0] for path in expand_paths([directory]))
        utterances = [utterance.samples for samples in recordings for utterance in find_speech(samples)]
        for spec in (DEFAULT_DISCRIMINANT, FAST_DISCRIMINANT):
            nuisance = estimate_nuisance(ENCODER_SPECS[spec.feature_key], utterances, spec.column_count)
            save_nuisance(nuisance, get_nuisance_path(spec.feature_key))
    except MienError as error:
        console.print_message(str(error))
        raise typer.Exit(1) from error


if __name__ == "__main__":
    typer.run(run_nuisance)
