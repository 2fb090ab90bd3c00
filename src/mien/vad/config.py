"""Frame geometry, and the parameters of the heuristics in voice activity detection (VAD)."""

from dataclasses import dataclass

HOP_LENGTH = 512
"""Samples from one VAD frame to the next: 32 ms at 16 kHz."""
CONTEXT_LENGTH = 64
"""Samples that a frame shares with the previous frame."""
FRAME_LENGTH = HOP_LENGTH + CONTEXT_LENGTH
SILENCE_DB = -100.0
"""Frames below this level, in dB relative to full scale (dBFS), are digital silence."""


@dataclass(frozen=True, kw_only=True)
class VadConfig:
    """Parameters of the VAD heuristics. Frame counts are in hops of 32 ms.

    Attributes
    ----------
    target_peak_db : float
        Level, in dBFS, to which gain control scales the recent peak.
    min_peak_db : float
        Lower bound of the recent peak, in dBFS, which limits the gain.
    release_db_per_frame : float
        Rate at which the recent peak decays and the noise floor rises.
    loud_below_peak_db, loud_above_floor_db : float
        A frame is loud if it is within the first of the peak and more than the second above the noise
        floor. Stationary noise has no loud frames.
    retry_threshold : float
        Silero scores a loud frame a second time if its speech probability is below this value.
    retry_pitch_ratio : float
        Factor by which the pitch is scaled for that second pass.
    silero_min_probability_sum : float
        Minimum sum of an utterance's Silero probabilities. It rejects short false positives on breaths,
        and on room noise at the start of a recording.
    onset_threshold, offset_threshold : float
        Speech probabilities that start and that sustain an utterance.
    min_pause_frames : int
        Consecutive frames below `offset_threshold` that end an utterance.
    padding_frames : int
        Frames kept before and after the speech.
    min_speech_frames : int
        Minimum number of an utterance's frames that reach `offset_threshold`.
    max_utterance_frames : int
        Length at which an utterance is split.
    split_range_frames : tuple of int
        Range, from the utterance's onset, in which the split point is chosen.
    split_probability_weight_db : float
        The split point minimizes the level plus this multiple of the speech probability.
    split_smoothing_frames : int
        Length of the moving sum that is applied to that cost.
    min_level_range_db : float
        Utterances are rejected unless their 10th and 90th level percentiles differ by more than this.
    tone_similarity_threshold : float
        Utterances whose spectral similarity over time reaches this value are rejected as tones.
    crosstalk_attenuation_db : float
        Minimum attenuation, relative to the loudest channel, of a frame that can be crosstalk.
    crosstalk_correlation_threshold : float
        Normalized cross-correlation with the loudest channel above which such a frame is crosstalk.
    crosstalk_window_frames : int
        Number of frames, ending with the current one, over which that correlation is computed.
    crosstalk_margin_db : float
        A frame that exceeds the channel's median crosstalk level by more than this is overlapping speech.
    crosstalk_hangover_frames : int
        Frames that are masked after crosstalk.
    crosstalk_attenuated_hangover_frames, crosstalk_hangover_attenuation_db : int, float
        A longer hangover, for frames that are attenuated by more than the given level.
    """

    target_peak_db: float = -16.5
    min_peak_db: float = -80.0
    release_db_per_frame: float = 0.25
    loud_below_peak_db: float = 10.0
    loud_above_floor_db: float = 15.0

    retry_threshold: float = 0.35
    retry_pitch_ratio: float = 0.7
    silero_min_probability_sum: float = 4.0

    onset_threshold: float = 0.35
    offset_threshold: float = 0.2
    min_pause_frames: int = 10
    padding_frames: int = 4
    min_speech_frames: int = 3
    max_utterance_frames: int = 200
    split_range_frames: tuple[int, int] = (62, 175)
    split_probability_weight_db: float = 20.0
    split_smoothing_frames: int = 5
    min_level_range_db: float = 1.0

    tone_similarity_threshold: float = 0.985

    crosstalk_attenuation_db: float = 1.0
    crosstalk_correlation_threshold: float = 0.27
    crosstalk_window_frames: int = 4
    crosstalk_margin_db: float = 3.0
    crosstalk_hangover_frames: int = 2
    crosstalk_attenuated_hangover_frames: int = 6
    crosstalk_hangover_attenuation_db: float = 1.0


DEFAULT_VAD_CONFIG = VadConfig()
