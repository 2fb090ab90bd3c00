"""The Slaney mel filter bank, which the descriptors and the encoder share."""

import subprocess
import sys

import librosa
import numpy as np
import pytest

from mien.dsp.filterbanks import build_slaney_filterbank


@pytest.mark.parametrize(("fft_size", "filter_count"), [(400, 80), (512, 8), (640, 20)])
def test_slaney_filterbank_matches_librosa(fft_size, filter_count):
    expected = librosa.filters.mel(sr=16000, n_fft=fft_size, n_mels=filter_count).T
    np.testing.assert_allclose(build_slaney_filterbank(fft_size, filter_count), expected, atol=1e-8)


def test_encoder_front_end_imports_neither_scipy_nor_numba():
    code = "import sys, mien.dsp.filterbanks, mien.dsp.stft; print({'scipy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
