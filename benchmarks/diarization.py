"""Accuracy, speed and memory of speaker diarization.

    python benchmarks/diarization.py [--split development] [--sets calls ...] [--limit N] [--cache DIRECTORY]

`--cache` stores the networks' outputs, so that a change to the clustering is evaluated in seconds.
"""

from timing import print_result, time_call

# isort: split
import argparse
import math
import pickle
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import conversations
import numpy as np
from conversations import Recording
from diarization_error import COLLAR_SECONDS, compute_error_seconds

from mien.assets.cache import get_asset_directory
from mien.assets.registry import ASSETS
from mien.diarization.diarizer import Diarizer, LocalSpeaker, assign_speakers, diarize_audio
from mien.media.audio import SAMPLE_RATE
from mien.timeline.turn import Turn

type Case = tuple[list[Turn], list[LocalSpeaker]]
"""The reference turns and the local speakers of a recording."""

RECORDING_SETS: dict[str, Callable[[str], Iterator[Recording]]] = {
    "calls": conversations.iter_calls,
    "meetings": conversations.iter_meetings,
    "readings": conversations.iter_readings,
    "alternating": conversations.iter_alternating_monologues,
    **{
        f"acted-{count}": partial(conversations.iter_acted_recordings, speaker_count=count)
        for count in (1, 2, 3, 6)
    },
}


def extract_cases(name: str, split: str, limit: int | None, cache_directory: Path | None) -> list[Case]:
    """Run the networks on the first `limit` recordings of a set, or read their cached outputs."""
    path = cache_directory / f"{split}-{name}-{limit or 'all'}.pickle" if cache_directory else None
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    cases = []
    for recording in islice(RECORDING_SETS[name](split), limit):
        diarizer = Diarizer()
        diarizer.process_audio(recording.samples)
        cases.append((recording.turns, diarizer.flush_local_speakers()))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(cases))
    return cases


def count_speakers(turns: list[Turn]) -> int:
    """Return the number of distinct speakers in `turns`."""
    return len({turn.speaker for turn in turns})


def report_accuracy(name: str, cases: list[Case]) -> None:
    """Print the share of correct speaker counts and, for conversations, the error rates."""
    estimates = [assign_speakers(speakers, None) for _, speakers in cases]
    references = [reference for reference, _ in cases]
    expected_counts = np.array([count_speakers(turns) for turns in references])
    is_correct = expected_counts == [count_speakers(turns) for turns in estimates]
    print_result(f"{name}: correct count in {is_correct.sum()} of {len(cases)}", 100 * is_correct.mean(), "%")
    if expected_counts.max() == 1:
        return
    hypotheses = {
        "count estimated": estimates,
        "count given": [assign_speakers(speakers, count_speakers(turns)) for turns, speakers in cases],
        "one label": [assign_speakers(speakers, 1) for _, speakers in cases],
    }
    for condition, hypothesis in hypotheses.items():
        errors = map(compute_error_seconds, references, hypothesis, strict=True)
        missed, false_alarm, confusion, total = sum(errors)
        print_result(f"{name}, {condition}: DER", 100 * (missed + false_alarm + confusion) / total, "%")
        print_result(f"{name}, {condition}: confusion", 100 * confusion / total, "%")


def check_scorer(cases: list[Case]) -> None:
    """Print the largest difference between the error components of our scorer and of pyannote.metrics."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    def convert_turns(turns: list[Turn]) -> Annotation:
        annotation = Annotation()
        for index, turn in enumerate(turns):
            annotation[Segment(turn.start, turn.end), index] = turn.speaker
        return annotation

    metric = DiarizationErrorRate(collar=2 * COLLAR_SECONDS)  # pyannote's collar is the total width
    differences = []
    for reference, speakers in cases:
        hypothesis = assign_speakers(speakers, None)
        extent = Timeline([Segment(0, max(turn.end for turn in reference + hypothesis))])
        details = metric(convert_turns(reference), convert_turns(hypothesis), uem=extent, detailed=True)
        expected = [details[key] for key in ("missed detection", "false alarm", "confusion", "total")]
        differences.append(np.abs(compute_error_seconds(reference, hypothesis) - expected).max())
    print_result("largest difference from pyannote.metrics", 1000 * max(differences), "ms")


def build_sherpa_diarizer(segmentation_path: Path, embedding_path: Path) -> Callable[[np.ndarray], object]:
    """Return sherpa-onnx's diarization function, with its default settings and one thread."""
    import sherpa_onnx

    segmentation = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(str(segmentation_path))
    config = sherpa_onnx.OfflineSpeakerDiarizationConfig(
        segmentation=sherpa_onnx.OfflineSpeakerSegmentationModelConfig(pyannote=segmentation),
        embedding=sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(embedding_path)),
        clustering=sherpa_onnx.FastClusteringConfig(),
    )
    return sherpa_onnx.OfflineSpeakerDiarization(config).process


def write_sherpa_segmentation(path: Path) -> None:
    """Write the published segmentation model to `path`, with the metadata that sherpa-onnx requires."""
    import onnx

    model = onnx.load(get_asset_directory() / ASSETS["speaker-segmentation"].file_name)
    metadata = {
        "sample_rate": 16000,
        "window_size": 160000,
        "receptive_field_size": 991,
        "receptive_field_shift": 270,
        "num_speakers": 3,
        "powerset_max_classes": 2,
        "num_classes": 7,
    }
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)


def report_speed(samples: np.ndarray, sherpa_embedding_path: Path | None) -> None:
    """Print the speed on one core in CPU time, and that of sherpa-onnx if its embedding model is given."""
    duration = len(samples) / SAMPLE_RATE
    seconds = time_call(lambda: diarize_audio([samples]), 3, time.process_time)
    print_result("speed", duration / seconds, "x real time", "100")
    if sherpa_embedding_path:
        segmentation_path = sherpa_embedding_path.with_name("sherpa-segmentation.onnx")
        write_sherpa_segmentation(segmentation_path)
        diarize_with_sherpa = build_sherpa_diarizer(segmentation_path, sherpa_embedding_path)
        sherpa_seconds = time_call(lambda: diarize_with_sherpa(samples), 1, time.process_time)
        print_result("speed of sherpa-onnx", duration / sherpa_seconds, "x real time")
        print_result("speed relative to sherpa-onnx", sherpa_seconds / seconds, "x", "5")


def report_scaling(samples: np.ndarray, hours: float) -> None:
    """Print the speed on `samples` repeated for `hours`, and the peak memory of this process."""
    blocks = [samples] * math.ceil(hours * 3600 * SAMPLE_RATE / len(samples))
    seconds = time_call(lambda: diarize_audio(blocks), 1, time.process_time)
    print_result(f"speed on {hours:g} h", len(blocks) * len(samples) / SAMPLE_RATE / seconds, "x real time")
    print_result("peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, "MB")


def main() -> None:
    """Run the measurements that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--split", choices=["development", "test"], default="test")
    parser.add_argument("--sets", nargs="+", choices=RECORDING_SETS, default=list(RECORDING_SETS))
    parser.add_argument("--limit", type=int, help="maximum number of recordings per set")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--sherpa-embedding", type=Path, help="a CAM++ model in sherpa-onnx's format")
    parser.add_argument("--hours", type=float, default=3, help="duration of the scaling test")
    arguments = parser.parse_args()

    samples = next(conversations.iter_calls(arguments.split)).samples
    report_scaling(samples, arguments.hours)  # first, because peak memory never decreases
    report_speed(samples, arguments.sherpa_embedding)
    for name in arguments.sets:
        cases = extract_cases(name, arguments.split, arguments.limit, arguments.cache)
        if cases:
            report_accuracy(name, cases)
        if cases and name in {"calls", "meetings"}:
            check_scorer(cases)


if __name__ == "__main__":
    main()
