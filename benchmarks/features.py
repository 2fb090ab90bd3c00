"""Speed of each voice feature compared with other libraries on one core, and pitch agreement with Praat.

python benchmarks/features.py
"""

import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import timing  # isort: skip

import antropy
import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import parselmouth
import soundfile
from spafe.features import lpc as spafe_lpc
from spafe.features import mfcc as spafe_mfcc
from spafe.features import rplp as spafe_rplp
from spafe.utils.preprocessing import SlidingWindow

import mien
from mien import voice
from mien.dsp.framing import SHORT_TIME_FRAMING

SAMPLE_RATE = 16000
CLIP_COUNT, CLIP_SECONDS, LONG_SECONDS = 30, 3, 1800
TIME_BUDGET_SECONDS = 10  # a slower reference processes only the start of the long recording
FeatureFunction = Callable[[np.ndarray], object]


def build_praat_sound(samples: np.ndarray) -> parselmouth.Sound:
    return parselmouth.Sound(samples, SAMPLE_RATE)


def frame_samples(samples: np.ndarray, length: int, hop: int) -> np.ndarray:
    return librosa.util.frame(samples, frame_length=length, hop_length=hop, axis=0)


def compute_kaldi_mfcc(
    samples: np.ndarray, window: int, hop: int, filter_count: int, coefficient_count: int
) -> np.ndarray:
    options = kaldi.MfccOptions()
    frame_options = options.frame_opts
    frame_options.frame_length_ms, frame_options.frame_shift_ms, frame_options.window_type = (
        window,
        hop,
        "hamming",
    )
    frame_options.dither, frame_options.remove_dc_offset = 0, False
    options.mel_opts.num_bins, options.num_ceps, options.use_energy = filter_count, coefficient_count, False
    extractor = kaldi.OnlineMfcc(options)
    extractor.accept_waveform(SAMPLE_RATE, samples.data)
    extractor.input_finished()
    return np.array([extractor.get_frame(index) for index in range(extractor.num_frames_ready)])


def build_mfcc_references(
    window: int, hop: int, fft_size: int, filter_count: int, coefficient_count: int
) -> dict[str, FeatureFunction]:
    """Return equivalent MFCC functions of other libraries; `window` and `hop` are in milliseconds."""
    window_seconds, hop_seconds, mel_spacing = window / 1000, hop / 1000, 2840 / (filter_count + 1.5)
    frame_options = {"win_length": 16 * window, "hop_length": 16 * hop, "window": "hamming", "center": False}
    return {
        "librosa": lambda y: librosa.feature.mfcc(
            y=y,
            sr=SAMPLE_RATE,
            n_fft=fft_size,
            n_mels=filter_count,
            n_mfcc=coefficient_count,
            **frame_options,
        ),
        "kaldi-native-fbank": partial(
            compute_kaldi_mfcc,
            window=window,
            hop=hop,
            filter_count=filter_count,
            coefficient_count=coefficient_count,
        ),
        "spafe": partial(
            spafe_mfcc.mfcc,
            num_ceps=coefficient_count,
            nfilts=filter_count,
            nfft=fft_size,
            window=SlidingWindow(window_seconds, hop_seconds),
        ),
        # Praat's effective window is twice its window length parameter.
        "Praat": lambda y: (
            build_praat_sound(y)
            .to_mfcc(coefficient_count - 1, window_seconds / 2, hop_seconds, mel_spacing, mel_spacing)
            .to_array()
        ),
    }


def bind_sample_rate(feature: Callable[..., object]) -> FeatureFunction:
    return partial(feature, rate=SAMPLE_RATE)


FEATURES: dict[str, tuple[FeatureFunction, dict[str, FeatureFunction]]] = {
    "MFCC": (bind_sample_rate(voice.mfcc), build_mfcc_references(40, 20, 640, 20, 20)),
    "HTK's MFCC": (bind_sample_rate(voice.htk_mfcc), build_mfcc_references(25, 10, 512, 26, 13)),
    "LPC": (
        bind_sample_rate(voice.lpc),
        {
            "librosa": lambda y: librosa.lpc(
                frame_samples(y, 640, 320) * np.hamming(640).astype("f"), order=12
            ),
            "spafe": partial(spafe_lpc.lpc, order=13, pre_emph=False, window=SlidingWindow(0.04, 0.02)),
            "Praat": lambda y: parselmouth.praat.call(
                build_praat_sound(y), "To LPC (autocorrelation)", 12, 0.02, 0.02, 8000
            ),
        },
    ),
    "RASTA-PLP": (
        bind_sample_rate(voice.rasta_plp),
        {"spafe": partial(spafe_rplp.rplp, order=22, nfilts=24)},
    ),
    "pitch": (
        bind_sample_rate(voice.pitch),
        {
            "librosa": partial(
                librosa.yin, sr=SAMPLE_RATE, fmin=60, fmax=650, frame_length=576, hop_length=160
            ),
            "Praat": lambda y: build_praat_sound(y).to_pitch_ac(0.01, pitch_floor=60, pitch_ceiling=650),
        },
    ),
    "log energy": (
        bind_sample_rate(voice.log_energy),
        {
            "librosa": lambda y: librosa.feature.rms(y=y, frame_length=400, hop_length=160, center=False),
            "Praat": lambda y: build_praat_sound(y).to_intensity(256, 0.01, False),
        },
    ),
    "zero-crossing rate": (
        bind_sample_rate(voice.zero_crossing_rate),
        {
            "librosa": partial(
                librosa.feature.zero_crossing_rate, frame_length=400, hop_length=160, center=False
            ),
            "antropy": lambda y: antropy.num_zerocross(frame_samples(y, 400, 160), normalize=True),
        },
    ),
    "Higuchi": (voice.higuchi, {"antropy": antropy.higuchi_fd}),
    "Katz": (voice.katz, {"antropy": antropy.katz_fd}),
    "EAC": (bind_sample_rate(voice.eac), {}),
    "modulation spectrum": (bind_sample_rate(voice.modulation_spectrum), {}),
    "band energies": (bind_sample_rate(voice.band_energies), {}),
    "cepstral pitch": (bind_sample_rate(voice.cepstral_pitch), {}),
    "Teager energy": (bind_sample_rate(voice.teager_energy), {}),
    "fractal pattern": (bind_sample_rate(voice.fractal_pattern), {}),
}


def measure_speed(function: Callable[..., object], inputs: Sequence[object], audio_seconds: float) -> float:
    """Return the speed as a multiple of real time, from the fastest of up to eight runs."""

    def process_inputs() -> list[object]:
        return [function(item) for item in inputs]

    elapsed_seconds = timing.time_call(process_inputs, 1, time.process_time)
    return audio_seconds / min(
        elapsed_seconds, timing.time_call(process_inputs, min(7, int(1 / elapsed_seconds)), time.process_time)
    )


def compare_feature(
    name: str,
    mien_function: FeatureFunction,
    references: dict[str, FeatureFunction],
    clips: list,
    long_samples: np.ndarray,
) -> None:
    for function in (mien_function, *references.values()):
        function(clips[0])  # triggers JIT compilation
    short_speeds = {
        reference_name: measure_speed(function, clips, CLIP_COUNT * CLIP_SECONDS)
        for reference_name, function in references.items()
    }
    long_speeds = {}
    for reference_name, speed in short_speeds.items():
        if speed > max(short_speeds.values()) / 4:
            audio_seconds = min(LONG_SECONDS, int(TIME_BUDGET_SECONDS * speed))
            long_speeds[reference_name] = measure_speed(
                references[reference_name], [long_samples[: audio_seconds * SAMPLE_RATE]], audio_seconds
            )
    for size_label, inputs, reference_speeds in (
        ("3 s", clips, short_speeds),
        ("30 min", [long_samples], long_speeds),
    ):
        speed = measure_speed(mien_function, inputs, sum(map(len, inputs)) / SAMPLE_RATE)
        if reference_speeds:
            fastest_name = max(reference_speeds, key=reference_speeds.__getitem__)
            label = f"{name}, {size_label}: {speed:,.0f}x real time, speedup over {fastest_name}"
            timing.print_result(label, speed / reference_speeds[fastest_name], "x", "2")
        else:
            timing.print_result(f"{name}, {size_label}", speed, "x real time")


def compare_classic(clips: list, long_samples: np.ndarray, directory: Path) -> None:
    """Compare the `classic` set with eGeMAPSv02, each from WAV files to a table."""
    files = [str(directory / f"{index}.wav") for index in range(len(clips) + 1)]
    for file, samples in zip(files, [*clips, long_samples], strict=True):
        soundfile.write(file, samples, SAMPLE_RATE)
    mien_function, extract_opensmile = (
        partial(mien.features, sets="classic", jobs=1),
        timing.build_opensmile_extractor(),
    )
    mien_function(files[0]), extract_opensmile(files[0])
    for size_label, input_files, audio_seconds in (
        ("3 s", files[:-1], CLIP_COUNT * CLIP_SECONDS),
        ("30 min", files[-1:], LONG_SECONDS),
    ):
        speed = measure_speed(mien_function, input_files, audio_seconds)
        label = f"classic, {size_label}: {speed:,.0f}x real time, speedup over eGeMAPSv02"
        timing.print_result(
            label, speed / measure_speed(extract_opensmile, input_files, audio_seconds), "x", "4"
        )
    table_path = directory / "table.csv"
    elapsed_seconds = timing.time_command("features", files[0], "--set", "classic", "-o", table_path)
    timing.print_result("mien features on one clip, from the shell", elapsed_seconds, "s", "under 1.5")
    timing.print_result(
        "peak memory for 30 min", timing.measure_peak_megabytes("features", files[-1], "-o", table_path), "MB"
    )


def compare_pitch(recordings: list[np.ndarray]) -> None:
    mien_tracks, praat_tracks = [], []
    for samples in recordings:
        track, frequencies = build_praat_sound(samples).to_pitch_ac(0.01), voice.pitch(samples, SAMPLE_RATE)
        frame_indices = np.interp(
            track.xs(), SHORT_TIME_FRAMING.compute_frame_times(len(frequencies)), np.arange(len(frequencies))
        ).round()
        mien_tracks.append(frequencies[frame_indices.astype(int)])
        praat_tracks.append(track.selected_array["frequency"])
    actual, expected = np.concatenate(mien_tracks), np.concatenate(praat_tracks)
    is_voiced_in_both = (actual > 0) & (expected > 0)
    is_close = np.abs(actual[is_voiced_in_both] / expected[is_voiced_in_both] - 1) < 0.2
    timing.print_result("emodb: pitch within 20% of Praat's", 100 * is_close.mean(), "%", "95")
    timing.print_result(
        "emodb: voicing agreement with Praat", 100 * np.mean((actual > 0) == (expected > 0)), "%", "85"
    )


def main() -> None:
    warnings.simplefilter("ignore")
    paths = sorted((timing.get_corpora_directory() / "emodb/audio").iterdir())
    recordings = [soundfile.read(path, dtype="float32")[0] for path in paths]
    long_samples = np.resize(np.concatenate(recordings), LONG_SECONDS * SAMPLE_RATE)
    # Dither, because spafe fails on digital silence.
    long_samples += 1e-5 * np.random.default_rng(0).standard_normal(len(long_samples), "f")
    clips = np.split(long_samples[: CLIP_COUNT * CLIP_SECONDS * SAMPLE_RATE], CLIP_COUNT)
    with timing.limit_cores(1), tempfile.TemporaryDirectory() as directory:
        for name, (mien_function, references) in FEATURES.items():
            compare_feature(name, mien_function, references, clips, long_samples)
        compare_classic(clips, long_samples, Path(directory))
        compare_pitch(recordings)


if __name__ == "__main__":
    main()
