"""The names that `--help` lists.

The registries import NumPy, so their names are repeated here. tests/cli/test_main.py checks that they match.
"""

from collections.abc import Sequence

TIMELINE_FORMATS = (
    "text",
    "json",
    "jsonl",
    "csv",
    "parquet",
    "html",
    "textgrid",
    "eaf",
    "vtt",
    "rttm",
    "png",
    "svg",
    "mp4",
)
FEATURE_FORMATS = ("csv", "tsv", "parquet", "npz", "arff")
CLASSIC_FEATURE_SETS = ("mfcc", "lpc", "rasta-plp", "modulation", "eac", "haq", "fractal", "screening")
MODEL_FEATURE_SETS = (
    "higuchi",
    "profile",
    "whisper-small",
    "whisper-base",
    "encoder",
    "encoder-tuned",
    "encoder-portable",
)
FACE_FEATURE_SETS = ("markers", "face")
RECIPES = ("default", "fast", "tuned", "classic", "meudt2014", "haq2008", "cheng")
PAPERS = ("meudt2014", "haq2008", "cheng")


def format_choices(names: Sequence[str]) -> str:
    """Join two or more names as `a, b or c`."""
    return f"{', '.join(names[:-1])} or {names[-1]}"
