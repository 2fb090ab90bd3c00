"""Active speaker detection: the association of speakers with faces, from all of their utterances."""

import numpy as np

from mien.face.lip_sync import VIDEO_DELAYS, LipSync

# The fraction that a face speaks of those utterances of a speaker that no other face speaks. It is near 0 for
# another person's face, near 1 for the speaker's own, and intermediate if the label covers several people.
_SPEAKING_RATES = np.array([0.02, 0.5, 0.98])[:, None]
_DELAY_WEIGHTS = np.exp(-0.5 * ((VIDEO_DELAYS + 0.025) / 0.025) ** 2) + 0.01
_DELAY_LOG_PRIOR = np.log(_DELAY_WEIGHTS / _DELAY_WEIGHTS.sum())
_DELAY_OUTLIER_RATE = 0.2  # fraction of utterances with a delay of their own, as after a cut
_LOG_ODDS_THRESHOLD = 0.7  # gives 5% false positives on isolated utterances of the Javanese corpus


class ActiveSpeakerDetector:
    """Infers which face speaks each utterance of one recording.

    Each pair of a speaker and a face has a posterior over its speaking rate and its audio-video delay, given
    the utterances that have been added. The order of the utterances does not matter.
    """

    def __init__(self) -> None:
        self._log_likelihoods: dict[tuple[str | None, str], np.ndarray] = {}

    def add_utterance(self, lip_sync: LipSync, speaker: str | None = None) -> None:
        """Update the posteriors with the `lip_sync` of one utterance by `speaker`."""
        speaking_face = ActiveSpeakerDetector().find_speaking_face(lip_sync)
        for face_id, log_ratios in lip_sync.items():
            # An utterance that another face speaks is no evidence that the remaining speech is off screen.
            if speaking_face not in (None, face_id):
                continue
            log_likelihood = np.logaddexp(*_compute_log_joints(log_ratios))
            key = speaker, face_id
            self._log_likelihoods[key] = self._log_likelihoods.get(key, 0) + log_likelihood

    def find_speaking_face(
        self, lip_sync: LipSync, speaker: str | None = None, *, is_added: bool = False
    ) -> str | None:
        """Find the face that speaks an utterance.

        Parameters
        ----------
        lip_sync : mapping of str to np.ndarray
            The result of `compute_lip_sync` for the utterance.
        speaker : str, optional
            Speaker label of the utterance.
        is_added : bool
            Whether the utterance has been passed to `add_utterance`, so that it is not counted twice.

        Returns
        -------
        str or None
            The track name, or None if the speaker is off screen.
        """
        log_odds = {}
        for face_id, log_ratios in lip_sync.items():
            speaking, not_speaking = _compute_log_joints(log_ratios)
            log_prior = _DELAY_LOG_PRIOR + self._log_likelihoods.get((speaker, face_id), 0)
            if is_added:
                log_prior = log_prior - np.logaddexp(speaking, not_speaking)
            log_odds[face_id] = _sum_logs(log_prior + speaking) - _sum_logs(log_prior + not_speaking)
        best_face_id = max(log_odds, key=log_odds.__getitem__, default=None)
        return best_face_id if best_face_id and log_odds[best_face_id] > _LOG_ODDS_THRESHOLD else None


def _compute_log_joints(log_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute the log joint densities that the face speaks and that it does not, per rate and delay."""
    outlier_log_ratio = _sum_logs(_DELAY_LOG_PRIOR + log_ratios)
    mixed_log_ratios = np.logaddexp(
        np.log1p(-_DELAY_OUTLIER_RATE) + log_ratios, np.log(_DELAY_OUTLIER_RATE) + outlier_log_ratio
    )
    return np.log(_SPEAKING_RATES) + mixed_log_ratios, np.log1p(-_SPEAKING_RATES)


def _sum_logs(log_values: np.ndarray) -> float:
    """Compute the logarithm of the sum of `exp(log_values)`."""
    return float(np.logaddexp.reduce(log_values, axis=None))
