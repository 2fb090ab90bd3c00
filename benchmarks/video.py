"""Video analysis: speed compared with MediaPipe, memory, the face head, and active speaker detection.

python benchmarks/video.py [speed] [memory] [labels] [head] [speaking]

Each benchmark takes a few minutes; by default all run. For the comparison, set MEDIAPIPE_PYTHON to the
Python of another environment that has `mediapipe==0.10.21`. The `ffmpeg` command generates the videos.
"""

from timing import (
    get_corpora_directory,
    limit_cores,
    measure_peak_megabytes,
    print_result,
    time_call,
    time_command,
)

# isort: split
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
import pandas as pd
from clips import compute_uar, read_manifest

import mien
from mien.corpus.reader import read_corpus
from mien.datasets.dataset import Dataset
from mien.datasets.execution import ExecutionOptions
from mien.datasets.loader import load_dataset
from mien.datasets.splits import build_splits
from mien.face.active_speaker import ActiveSpeakerDetector
from mien.face.lip_sync import LipSync, compute_lip_sync
from mien.face.track_loader import load_track, read_landmarks
from mien.feature_sets.clip import Clip
from mien.feature_sets.registry import extract_features
from mien.media.audio import read_audio
from mien.training.heads.face import fit_face_head
from mien.vad.segmenter import find_speech

MEDIAPIPE_SCRIPT = """
import sys, time, cv2, mediapipe
with mediapipe.solutions.face_mesh.FaceMesh() as mesh:
    video, detection_count = cv2.VideoCapture(sys.argv[1]), 0
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    while (frame := video.read()[1]) is not None:
        detection_count += bool(mesh.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).multi_face_landmarks)
    assert detection_count > 0.9 * video.get(cv2.CAP_PROP_FRAME_COUNT)
    print(time.perf_counter() - start_time, time.process_time() - start_cpu_time)
"""
VIDEO_FILTERS = {
    "rotated by metadata": "transpose=clock",
    "mirrored": "hflip",
    "at twice the size": "scale=720:540",
    "at two thirds of the size": "scale=240:180",
    "stretched to 16:9": "scale=480:270,setsar=1",
}


def run_ffmpeg(*arguments: object) -> Path:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)
    return Path(str(arguments[-1]))


def build_video(directory: Path, duration: int) -> Path:
    """Concatenate one actor's clips into `duration` seconds of 720p H.264 at 30 fps and 2.5 Mbit/s."""
    path = directory / f"{duration}.mp4"
    if not path.exists():
        files = read_manifest("javanese").query("speaker == '01'").file
        (directory / "list.txt").write_text("".join(f"file '{Path(file).absolute()}'\n" for file in files))
        video_options = (
            "-vf",
            "scale=1280:720,setsar=1,fps=30,noise=alls=4:allf=t",
            "-b:v",
            "2.5M",
            "-preset",
            "veryfast",
        )
        run_ffmpeg(
            "-f", "concat", "-safe", 0, "-i", directory / "list.txt", "-t", duration, *video_options, path
        )
    return path


def benchmark_speed(directory: Path) -> None:
    analyzer = mien.Analyzer(jobs=2)
    for duration in (4, 60):
        path, name = build_video(directory, duration), f"{duration} s of 720p"
        with limit_cores(2):
            assert any(len(segment.sources) == 2 for segment in analyzer.analyze(path).segments)
            wall_seconds, cpu_seconds = (
                time_call(lambda path=path: analyzer.analyze(path), 2, clock)
                for clock in (time.perf_counter, time.process_time)
            )
            command_seconds = time_command("analyze", path, "--format", "jsonl", repeats=2)
            print_result(
                f"{name}: file to fused timeline, two cores", duration / wall_seconds, "x real time", "10"
            )
            print_result(
                f"{name}: the command, including start-up", duration / command_seconds, "x real time"
            )
            print_result(f"{name}: per second of CPU time", duration / cpu_seconds, "s of video")
            if python := os.environ.get("MEDIAPIPE_PYTHON"):
                runs = [
                    subprocess.run([python, "-c", MEDIAPIPE_SCRIPT, path], check=True, capture_output=True)
                    for _ in range(2)
                ]
                mediapipe_wall_seconds, mediapipe_cpu_seconds = np.array(
                    [run.stdout.split() for run in runs], float
                ).min(axis=0)
                print_result(
                    f"{name}: MediaPipe FaceMesh on every frame",
                    duration / mediapipe_wall_seconds,
                    "x real time",
                )
                print_result(
                    f"{name}: speedup over MediaPipe", mediapipe_wall_seconds / wall_seconds, "x", "2"
                )
                print_result(f"{name}: speedup in CPU time", mediapipe_cpu_seconds / cpu_seconds, "x")


def benchmark_memory(directory: Path) -> None:
    for minutes in (6, 60):
        path = run_ffmpeg(
            "-stream_loop",
            minutes - 1,
            "-i",
            build_video(directory, 60),
            "-c",
            "copy",
            directory / "long.mp4",
        )
        peak = measure_peak_megabytes("analyze", path, "--jobs", 2, "--format", "jsonl")
        print_result(f"peak memory, {minutes} minutes of 720p", peak, "MB", "under 600")


def benchmark_label_stability(directory: Path) -> None:
    """Score each clip and its transformed copies with a face head trained without its actor."""
    rows, predictions = read_manifest("javanese"), []
    for speaker, speaker_rows in rows[rows.sentence.isin(["03", "04"])].groupby("speaker"):
        rows[rows.speaker != speaker].to_csv(directory / "others.csv", index=False)
        analyzer = mien.Analyzer(mien.train(directory / "others.csv", use="face", notify=None), jobs=1)
        for file in speaker_rows.file:
            summaries = {"plain": analyzer.analyze(file).summary}
            for name, video_filter in VIDEO_FILTERS.items():
                path = run_ffmpeg(
                    "-i",
                    file,
                    "-an",
                    "-vf",
                    video_filter,
                    "-crf",
                    18,
                    "-preset",
                    "ultrafast",
                    directory / "a.mp4",
                )
                if "transpose" in video_filter:
                    path = copy_with_rotation(path, directory / "b.mp4")
                summaries[name] = analyzer.analyze(path).summary
            predictions.append({name: summary and summary.emotion for name, summary in summaries.items()})
    table = pd.DataFrame(predictions)
    for name in VIDEO_FILTERS:
        print_result(
            f"{len(table)} clips that keep their face label, {name}",
            100 * (table[name] == table.plain).mean(),
            "%",
            "90",
        )


def copy_with_rotation(path: Path, output_path: Path) -> Path:
    """Remux with a display rotation of 90 degrees; the ffmpeg option for this varies by version."""
    with av.open(path) as original, av.open(output_path, "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        stream.set_display_rotation(90)
        for packet in original.demux(video=0):
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    return output_path


def load_face_dataset(corpus: str) -> Dataset:
    corpora = [read_corpus(get_corpora_directory() / corpus)]
    return load_dataset(corpora, {"face": ["face"]}, ExecutionOptions()).dataset


def benchmark_face_head(directory: Path) -> None:
    """Measure the face head on held-out actors, and its confidence on faces unlike its training data."""
    datasets = {corpus: load_face_dataset(corpus) for corpus in ("javanese", "ravdess")}
    for corpus, dataset in datasets.items():
        probabilities, silent_confidences = np.zeros((len(dataset), len(dataset.classes))), []
        for train, test in build_splits(dataset.columns.get("fold", dataset.speakers)):
            head, test_set = fit_face_head(dataset.select_rows(train), 0), dataset.select_rows(test)
            probabilities[test] = head.predict(test_set.features)
            if corpus == "ravdess":
                silent_confidences += head.predict(extract_silent_features(test_set)).max(axis=1).tolist()
        uar = compute_uar(pd.DataFrame(probabilities, columns=dataset.classes), pd.Series(dataset.labels))
        print_result(f"{corpus}: UAR on held-out actors", uar, "%")
        print_result(f"{corpus}: mean confidence", 100 * probabilities.max(axis=1).mean(), "%")
        if silent_confidences:
            print_result(
                f"{corpus}: mean confidence before the speech", 100 * np.mean(silent_confidences), "%"
            )
        report_face_adaptation(corpus, dataset, probabilities)
    confidences = fit_face_head(datasets["javanese"], 0).predict(datasets["ravdess"].features).max(axis=1)
    print_result("javanese head on ravdess landmarks: mean confidence", 100 * confidences.mean(), "%")


def extract_silent_features(dataset: Dataset) -> dict[str, np.ndarray]:
    """Extract the face features of the first 0.8 s of every fifth RAVDESS clip, which precede the speech."""
    tracks = [read_landmarks(path).select_time_range(0, 0.8) for path in dataset.columns["landmarks"][::5]]
    return {"face": np.array([extract_features(Clip("", face=track), ["face"])["face"] for track in tracks])}


def report_face_adaptation(corpus: str, dataset: Dataset, probabilities: np.ndarray) -> None:
    """Measure the recall after subtracting a fraction of a face's mean logits, which mien does not do.

    The fraction grows with the clip count. The mixed sequences repeat an actor's neutral clips three times,
    and add four clips of one emotion.
    """
    labels, classes = dataset.labels, np.array(dataset.classes)
    for max_fraction in (0, 0.3, 0.6, 1):
        recalls, rng = defaultdict(list), np.random.default_rng(0)

        def score_sequence(rows: np.ndarray, max_fraction: float = max_fraction) -> np.ndarray:
            logits = np.log(probabilities[rows])
            offset = max_fraction * len(rows) / (len(rows) + 4) * logits.mean(axis=0)
            return classes[(logits - offset).argmax(axis=1)] == labels[rows]

        for speaker in np.unique(dataset.speakers):
            rows = np.flatnonzero(dataset.speakers == speaker)
            neutral_rows = np.tile(rows[labels[rows] == "neutral"], 3)
            for emotion in classes[classes != "neutral"]:
                emotion_rows = rows[labels[rows] == emotion]
                is_correct = score_sequence(np.r_[neutral_rows, rng.permutation(emotion_rows)[:4]])
                recalls["neutral"].append(is_correct[:-4].mean())
                recalls["4 emotional among 12 neutral"].append(is_correct[-4:].mean())
                recalls["one emotion throughout"].append(score_sequence(emotion_rows).mean())
        for name, values in recalls.items():
            print_result(f"{corpus}: adaptation {max_fraction}, recall, {name}", 100 * np.mean(values), "%")


def benchmark_active_speaker(directory: Path) -> None:
    """Measure how often a face is fused with its own speech, and with another sentence that starts with it.

    Each actor's clips form one recording. In a dialogue, every second clip has the other sentence.
    """
    for corpus in ("javanese", "ravdess"):
        rows = read_manifest(corpus).sample(240, random_state=0).reset_index(drop=True)
        own_speech, other_speech = compute_corpus_lip_syncs(corpus, rows)
        outcomes = defaultdict(list)
        for indices in rows.groupby("speaker").indices.values():
            own = [[("own", lip_sync) for lip_sync in own_speech[index]] for index in indices]
            other = [[("other", lip_sync) for lip_sync in other_speech[index]] for index in indices]
            dialogue = [(own, other)[index % 2][index] for index in range(len(indices))]
            for name, clips, has_labels in (
                ("one speaker", own, False),
                ("one speaker", other, False),
                ("labelled dialogue", dialogue, True),
                ("unlabelled dialogue", dialogue, False),
            ):
                utterances = list(chain.from_iterable(clips))
                for mode, origin, face_id in iter_face_decisions(utterances, has_labels=has_labels):
                    outcomes[f"{name}, {origin} speech, {mode}"].append(face_id is not None)
        for name, is_fused in sorted(outcomes.items()):
            print_result(f"{corpus}: fused, {name}", 100 * np.mean(is_fused), "%")


def compute_corpus_lip_syncs(corpus: str, rows: pd.DataFrame) -> tuple[list[list[LipSync]], ...]:
    """Score each clip's face against its own utterances, and against those of another sentence."""
    utterances = [find_speech(read_audio(file)[0]) for file in rows.file]
    rng, own_speech, other_speech = np.random.default_rng(0), [], []
    for (_, row), own in zip(rows.iterrows(), utterances, strict=True):
        landmarks = get_corpora_directory() / corpus / row.landmarks if "landmarks" in row else None
        faces = {"1": load_track(row.file, landmarks=landmarks)}
        other = utterances[rng.choice(np.flatnonzero(rows.sentence != row.sentence))]
        offset = own[0].start - other[0].start
        own_speech.append([compute_lip_sync(faces, item.start, item.samples) for item in own])
        other_speech.append([compute_lip_sync(faces, item.start + offset, item.samples) for item in other])
    return own_speech, other_speech


def iter_face_decisions(
    utterances: list[tuple[str, LipSync]], *, has_labels: bool
) -> Iterator[tuple[str, str, str | None]]:
    """Yield the mode, origin and selected face for each utterance alone, in a stream, and in a file."""
    detector = ActiveSpeakerDetector()
    speakers = [origin if has_labels else None for origin, _ in utterances]
    for (origin, lip_sync), speaker in zip(utterances, speakers, strict=True):
        yield "alone", origin, ActiveSpeakerDetector().find_speaking_face(lip_sync)
        yield "stream", origin, detector.find_speaking_face(lip_sync, speaker)
        detector.add_utterance(lip_sync, speaker)
    for (origin, lip_sync), speaker in zip(utterances, speakers, strict=True):
        yield "file", origin, detector.find_speaking_face(lip_sync, speaker, is_added=True)


if __name__ == "__main__":
    benchmarks = {
        "speed": benchmark_speed,
        "memory": benchmark_memory,
        "labels": benchmark_label_stability,
        "head": benchmark_face_head,
        "speaking": benchmark_active_speaker,
    }
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(temporary_directory))
