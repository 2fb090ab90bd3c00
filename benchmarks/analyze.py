"""Speed and memory of `mien analyze`, compared with openSMILE. Takes about eight minutes.

Usage: python benchmarks/analyze.py [speed] [latency] [memory]
"""

from timing import (
    build_opensmile_extractor,
    limit_cores,
    measure_peak_megabytes,
    print_result,
    time_call,
    time_command,
)

# isort: split
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from clips import read_clips, read_manifest

import mien
from mien.media.audio import SAMPLE_RATE
from mien.vad.segmenter import find_speech

SPEEDUP_TARGETS = {"default": "1.5, at least 1", "fast": "4"}


def write_wav(path: Path, samples: np.ndarray, repeats: int = 1) -> Path:
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        for _ in range(repeats):
            file.write(samples)
    return path


def build_long_recording(clips: list[np.ndarray], minutes: int) -> np.ndarray:
    """Concatenate the utterances of `clips`, with pauses of 0.25 s, to a duration of `minutes`."""
    pause = np.zeros(SAMPLE_RATE // 4, np.float32)
    parts = [part for clip in clips for utterance in find_speech(clip) for part in (utterance.samples, pause)]
    return np.resize(np.concatenate(parts), minutes * 60 * SAMPLE_RATE)


def analyze_files(files: list[Path], **options: object) -> None:
    list(mien.Analyzer(jobs=1, **options).analyze_many(files))


def benchmark_speed(name: str, files: list[Path]) -> None:
    """Compare CPU times on one core. The programs run in turn, and each one's fastest run counts."""
    duration = sum(soundfile.info(file).duration for file in files)
    extract_opensmile = build_opensmile_extractor()
    programs = {"openSMILE eGeMAPSv02": lambda: [extract_opensmile(str(file)) for file in files]}
    for model in SPEEDUP_TARGETS:
        programs[model] = partial(analyze_files, files, model=model)
        if len(files) == 1:  # a short clip is never diarized
            programs[f"{model}, --speakers 1"] = partial(analyze_files, files, model=model, speakers=1)
    with limit_cores(1):
        runs = [[time_call(run, clock=time.process_time) for run in programs.values()] for _ in range(2)]
    cpu_seconds = np.min(runs, axis=0)
    for program, seconds in zip(programs, cpu_seconds, strict=True):
        print_result(f"{name}: {program}", duration / seconds, "x real time")
        if target := SPEEDUP_TARGETS.get(program.partition(",")[0]):
            print_result(f"{name}: {program}, speedup", cpu_seconds[0] / seconds, "x", target)


def benchmark_latency(file: Path) -> None:
    for model in SPEEDUP_TARGETS:
        seconds = time_command("analyze", file, "--model", model)
        print_result(f"{model}: a 3 s clip from the shell", seconds, "s", "under 1")
    print_result("mien --help", time_command("--help"), "s", "under 0.25")


def benchmark_memory(speech: np.ndarray, path: Path) -> None:
    """Measure recordings that repeat 3 minutes of speech and 15 minutes of silence."""
    period = np.pad(speech[: 3 * 60 * SAMPLE_RATE], (0, 15 * 60 * SAMPLE_RATE))
    short, long = (measure_peak_megabytes("analyze", write_wav(path, period, repeats)) for repeats in (1, 10))
    print_result("default: peak memory, 3 hours", long, "MB", "under 500")
    print_result("default: peak memory, 3 hours relative to 18 minutes", long / short, "x", "under 1.15")


def main(directory: Path, parts: list[str]) -> None:
    clips = read_clips(read_manifest("cremad").sample(100, random_state=0))
    speech = build_long_recording(clips, 4)
    if "speed" in parts:
        files = [write_wav(directory / f"{index}.wav", clip) for index, clip in enumerate(clips)]
        benchmark_speed("100 clips", files)
        benchmark_speed("4 minutes", [write_wav(directory / "long.wav", speech)])
    if "latency" in parts:
        benchmark_latency(write_wav(directory / "short.wav", speech[: 3 * SAMPLE_RATE]))
    if "memory" in parts:
        benchmark_memory(speech, directory / "memory.wav")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory), sys.argv[1:] or ["speed", "latency", "memory"])
