"""Sad clips are the longest in acted corpora, so a model can learn duration as a spurious cue."""

import numpy as np
import pandas as pd

import mien
from mien.media.audio import read_audio
from mien.vad.segmenter import find_speech

SAMPLE_RATE = 16000
PADDING_SAMPLES = 1600


def test_built_in_model_does_not_score_repeated_speech_as_sadder(corpora):
    analyzer = mien.Analyzer()
    rows = pd.read_csv(corpora / "ravdess/manifest.csv").query("fold <= 3 and emotion == 'neutral'")
    score_increases = []
    for file in rows.groupby("speaker").file.first():
        utterances = find_speech(read_audio(corpora / "ravdess" / file)[0])
        longest = max((utterance.samples for utterance in utterances), key=len)
        samples = longest[PADDING_SAMPLES:-PADDING_SAMPLES]
        original_scores = analyzer.analyze(samples, SAMPLE_RATE).summary.scores
        repeated_scores = analyzer.analyze(np.resize(samples, 6 * SAMPLE_RATE), SAMPLE_RATE).summary.scores
        score_increases.append(
            sum(repeated_scores[label] - original_scores[label] for label in ("sadness", "disgust"))
        )
    assert len(score_increases) == 12
    assert np.mean(score_increases) < 0.05
