"""The three figures of Meudt and Schwenker 2014, plotted for one recording."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from mien.dsp.framing import SHORT_TIME_FRAMING, Framing, resample_signal
from mien.dsp.spectra import map_power_spectra
from mien.errors import UsageError
from mien.feature_sets.clip import Clip
from mien.feature_sets.definitions.contours import get_contour, get_zero_mean_samples
from mien.feature_sets.definitions.meudt import MEUDT_SETS
from mien.feature_sets.feature_set import Frames
from mien.media.audio import SAMPLE_RATE
from mien.storage.files import StrPath, write_atomically
from mien.voice.descriptors.eac import EAC_FRAMING, EAC_SAMPLE_RATE, compute_eac_stages, eac

_IMAGE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_TARGET_COLUMN_COUNT = 2000  # longer recordings are downsampled to about this many time steps
_MIN_PITCH_LAG = 30  # 735 Hz; shorter lags contain formant peaks that exceed the pitch peak
_LABEL_BY_FEATURE_SET = {
    "mfcc": "MFCC",
    "modulation": "Modulation\nspectrum",
    "lpc": "LPC",
    "rasta-plp": "RASTA-PLP",
    "eac": "EAC",
}
_LAG_AXIS_LABEL = "Lag (samples at 22.05 kHz)"
_BLUE, _ORANGE, _GREEN = "#0072b2", "#d55e00", "#009e73"


def validate_plot_path(path: StrPath) -> None:
    """Raise `UsageError` unless the extension of `path` is a supported image format."""
    if Path(path).suffix.lower() not in _IMAGE_SUFFIXES:
        raise UsageError(f"{path}: the plot's extension must be one of {', '.join(_IMAGE_SUFFIXES)}")


def save_plot(clip: Clip, path: StrPath) -> None:
    """Write the figure of `draw_features` atomically to `path`, in the format of its extension."""
    validate_plot_path(path)
    with write_atomically(path) as temporary_path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font may lack characters of the file name
        figure = Figure(figsize=(15, 10), layout="constrained")
        draw_features(figure, clip)
        figure.savefig(temporary_path, dpi=110)


def draw_features(figure: Figure, clip: Clip) -> None:
    """Draw on `figure` the frame-level features of `clip`, its EAC, and the EAC stages of one frame."""
    title = "".join(character if character.isprintable() else "?" for character in Path(clip.name).name)
    figure.suptitle(title, parse_math=False, fontweight="bold")
    left, right = figure.subfigures(1, 2, squeeze=False).flat
    top_right, bottom_right = right.subfigures(2, 1)
    _draw_feature_panels(left, clip)
    peak_frame_index = int(get_contour(clip, eac)[:, _MIN_PITCH_LAG:].max(axis=1).argmax())
    _draw_eac(top_right, clip, peak_frame_index)
    _draw_eac_stages(bottom_right, clip, peak_frame_index)


def _compute_frame_features(clip: Clip, feature_set_name: str) -> Frames:
    compute_frames = MEUDT_SETS[feature_set_name].extract_frames
    assert compute_frames is not None
    return compute_frames(clip)


def _draw_feature_panels(figure: SubFigure, clip: Clip) -> None:
    figure.suptitle("Features over time (coefficients are standardized)")
    *feature_axes, spectrogram_axes, waveform_axes = figure.subplots(
        len(_LABEL_BY_FEATURE_SET) + 2, sharex=True
    )
    for axes, (name, label) in zip(feature_axes, _LABEL_BY_FEATURE_SET.items(), strict=True):
        frames = _compute_frame_features(clip, name)
        values = _downsample_frames(frames.values)
        if name in ("mfcc", "lpc", "rasta-plp"):
            values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6)
        _draw_heatmap(axes, frames.times, values, values.shape[1], label)
    samples = get_zero_mean_samples(clip)
    hop = max(SHORT_TIME_FRAMING.hop // 2, len(samples) // _TARGET_COLUMN_COUNT)
    framing = Framing(SHORT_TIME_FRAMING.length, hop)
    power = map_power_spectra(samples, framing, lambda spectra: spectra, fft_size=512)
    decibels = 10 * np.log10(power + 1e-8 * power.max() + 1e-20)
    _draw_heatmap(
        spectrogram_axes,
        framing.compute_frame_times(len(power)),
        decibels,
        SAMPLE_RATE / 2000,
        "Spectrogram\n(kHz)",
    )
    _draw_waveform(waveform_axes, samples)
    waveform_axes.set_xlabel("Time (s)")


def _draw_eac(figure: SubFigure, clip: Clip, marked_frame_index: int) -> None:
    figure.suptitle("Enhanced autocorrelation over time")
    waveform_axes, eac_axes = figure.subplots(2, sharex=True, height_ratios=(1, 3))
    frames = _compute_frame_features(clip, "eac")
    values = _downsample_frames(frames.values)
    _draw_heatmap(eac_axes, frames.times, values, values.shape[1], _LAG_AXIS_LABEL)
    _draw_waveform(waveform_axes, get_zero_mean_samples(clip))
    waveform_axes.axvline(frames.times[marked_frame_index], color=_ORANGE)
    eac_axes.set_xlabel("Time (s)")
    ticks_hz = np.array([50, 70, 100, 150, 250, 600])
    pitch_axis = eac_axes.secondary_yaxis("right", ylabel="Pitch (Hz)")
    pitch_axis.set_ticks(EAC_SAMPLE_RATE / ticks_hz, map(str, ticks_hz))


def _draw_eac_stages(figure: SubFigure, clip: Clip, frame_index: int) -> None:
    frame_time = EAC_FRAMING.compute_frame_times(frame_index + 1)[-1]
    figure.suptitle(f"EAC stages of the marked frame, at {frame_time:.2f} s")
    samples = EAC_FRAMING.pad_signal(
        resample_signal(get_zero_mean_samples(clip), SAMPLE_RATE, EAC_SAMPLE_RATE)
    )
    frame = samples[frame_index * EAC_FRAMING.hop :][: EAC_FRAMING.length]
    clipped, doubled, enhanced = compute_eac_stages(frame)
    frame_axes, autocorrelation_axes, eac_axes = figure.subplots(3)
    frame_axes.plot(frame * np.hamming(len(frame)), color=_BLUE, linewidth=0.8)
    frame_axes.set(xlim=(0, len(frame)), xlabel="Sample", ylabel="Hamming\nwindow")
    autocorrelation_axes.plot(clipped, color=_ORANGE, linewidth=1, label="clipped at zero")
    autocorrelation_axes.plot(doubled, color=_GREEN, linewidth=1, label="time-doubled")
    autocorrelation_axes.legend(loc="upper right", ncols=2, frameon=False)
    eac_axes.plot(enhanced, color=_BLUE, linewidth=1)
    axis_limits = {"xlim": (0, len(enhanced)), "ylim": (0, 1.5 * clipped[_MIN_PITCH_LAG:].max() or 1)}
    autocorrelation_axes.set(ylabel="Autocorrelation", **axis_limits)
    eac_axes.set(ylabel="EAC", xlabel=_LAG_AXIS_LABEL, **axis_limits)


def _downsample_frames(values: np.ndarray) -> np.ndarray:
    """Average groups of consecutive rows, leaving about `_TARGET_COLUMN_COUNT` of them."""
    factor = max(1, len(values) // _TARGET_COLUMN_COUNT)
    return values[: len(values) // factor * factor].reshape(-1, factor, values.shape[1]).mean(axis=1)


def _draw_heatmap(axes: Axes, times: np.ndarray, values: np.ndarray, y_max: float, label: str) -> None:
    half_hop = (times[1] - times[0]) / 2 if len(times) > 1 else times[0]
    vmin, vmax = np.percentile(values, [1, 99.7])
    extent = (times[0] - half_hop, times[-1] + half_hop, 0, y_max)
    axes.imshow(values.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=vmin, vmax=vmax)
    axes.set_ylabel(label)


def _draw_waveform(axes: Axes, samples: np.ndarray) -> None:
    bin_starts = np.arange(0, len(samples), max(1, len(samples) // _TARGET_COLUMN_COUNT))
    minima, maxima = np.minimum.reduceat(samples, bin_starts), np.maximum.reduceat(samples, bin_starts)
    axes.fill_between(bin_starts / SAMPLE_RATE, minima, maxima, color=_BLUE, linewidth=0.5)
    axes.set(xlim=(0, len(samples) / SAMPLE_RATE), ylabel="Waveform")
