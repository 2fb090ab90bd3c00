"""Energy contours in five Butterworth bands."""

import numpy as np

from mien.dsp.butterworth import design_butterworth, iter_filtered_blocks
from mien.dsp.framing import Framing, resample_signal
from mien.errors import UsageError
from mien.media.audio import SAMPLE_RATE
from mien.voice.descriptors.energy import compute_floored_log, compute_frame_energy

BAND_EDGES_HZ = ((0, 500), (500, 1000), (1000, 2000), (2000, 4000), (4000, 8000))


def band_energies(
    signal: np.ndarray, rate: float, *, window: float = 0.025, hop: float = 0.010, order: int = 9
) -> np.ndarray:
    """Compute the log energy of each frame in the full band and in five sub-bands.

    The sub-bands are the outputs of causal Butterworth filters.

    Parameters
    ----------
    signal : np.ndarray, shape (samples,)
        Mono audio, as floating-point or integer samples.
    rate : float
        Sample rate of `signal` in Hz.
    window : float, default=0.025
        Length of the Hamming window in seconds.
    hop : float, default=0.010
        Distance between frame starts in seconds. It must not exceed `window`.
    order : int, default=9
        Order of the Butterworth filters.

    Returns
    -------
    np.ndarray of float32, shape (frames, 6)
        Natural log of the energy, floored 100 dB below the maximum. The columns are the full band, 0-500,
        500-1000, 1000-2000, 2000-4000 and 4000-8000 Hz.

    See Also
    --------
    log_energy : The full band only.

    References
    ----------
    S. Haq, P. J. B. Jackson and J. Edge, "Audio-visual feature selection and reduction for emotion
    classification", AVSP 2008.
    """
    framing = Framing.from_seconds(window, hop)
    samples = framing.pad_signal(resample_signal(signal, rate))
    if framing.hop > framing.length:
        raise UsageError(f"hop must not exceed window={window} s, got {hop}")
    filters = [design_butterworth(order, low_hz, high_hz, SAMPLE_RATE) for low_hz, high_hz in BAND_EDGES_HZ]
    energies = np.empty((framing.count_frames(len(samples)), 1 + len(filters)), np.float32)
    energies[:, 0] = compute_frame_energy(samples, framing)
    pending, first_frame = np.zeros((len(filters), 0), np.float32), 0
    # Filtering in blocks avoids holding five copies of a long signal.
    for block in iter_filtered_blocks(filters, samples):
        pending = np.concatenate([pending, block], axis=1)
        if pending.shape[1] >= framing.length:
            frame_count = framing.count_frames(pending.shape[1])
            for column, band in enumerate(pending, 1):
                energies[first_frame : first_frame + frame_count, column] = compute_frame_energy(
                    band, framing
                )
            pending, first_frame = pending[:, frame_count * framing.hop :], first_frame + frame_count
    return compute_floored_log(energies)
