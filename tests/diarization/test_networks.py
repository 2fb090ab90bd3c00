import numpy as np
import pytest
import synthetic

from mien.assets.cache import fetch_asset
from mien.diarization.embedding import (
    _read_storages,
    compute_embeddings,
    compute_mel_power,
    compute_speaker_features,
)
from mien.diarization.segmentation import compute_local_activity
from mien.runtime.onnx_graph import create_session


def test_segmentation_agrees_with_the_published_graph():
    samples = synthetic.synthesize_utterances()
    session = create_session(fetch_asset("speaker-segmentation"))
    classes = session.run(None, {"input_values": samples[None, None]})[0][0].argmax(axis=1)
    speaker_sets = [set(), {0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}]
    expected = np.array([[speaker in speaker_sets[index] for speaker in range(3)] for index in classes])
    # The network's first frame is centred on sample 495, which is in the second hop of 270 samples.
    actual = compute_local_activity(samples, 270)[1 : 1 + len(expected)]
    assert expected.any()
    assert (actual == expected).all(axis=1).mean() > 0.97


def test_mel_power_matches_librosa():
    librosa = pytest.importorskip("librosa")
    samples = synthetic.synthesize_speech(1)
    expected = librosa.feature.melspectrogram(y=samples, sr=16000, n_fft=400, hop_length=160, n_mels=40).T
    np.testing.assert_allclose(compute_mel_power(samples), expected[:-1], rtol=1e-3, atol=1e-6)


def test_encoder_output_matches_pytorch():
    torch = pytest.importorskip("torch")
    _, _, linear_bias, linear_matrix, lstm_storage = _read_storages(fetch_asset("speaker-embedding"), 5)
    lstm = torch.nn.LSTM(40, 256, 3)
    # Offsets of weight_ih, weight_hh, bias_ih and bias_hh of each layer, from the checkpoint's pickle.
    offsets = [
        (0, 40960, 1351680, 1352704),
        (303104, 565248, 1353728, 1354752),
        (827392, 1089536, 1355776, 1356800),
    ]
    for parameter, offset in zip(lstm.parameters(), np.ravel(offsets), strict=True):
        parameter.data = torch.tensor(lstm_storage[offset : offset + parameter.numel()]).view_as(parameter)
    mel_power = compute_mel_power(synthetic.synthesize_speech(1.6))
    mel_power *= 0.348 / mel_power.sum(axis=1).mean()
    last_step = lstm(torch.from_numpy(mel_power))[0][-1].detach().numpy()
    expected = np.maximum(linear_matrix.reshape(256, 256) @ last_step + linear_bias, 0)
    assert compute_speaker_features(mel_power)[0, :256] @ expected / np.linalg.norm(expected) > 0.99


def test_embeddings_have_unit_length_and_do_not_depend_on_the_gain():
    samples = synthetic.synthesize_speech(2)
    quiet_embeddings, quiet_arousals = compute_embeddings(compute_mel_power(0.01 * samples))
    loud_embeddings, loud_arousals = compute_embeddings(compute_mel_power(samples))
    assert (quiet_embeddings * loud_embeddings).sum(axis=1) == pytest.approx([1, 1], abs=0.01)
    assert quiet_arousals == pytest.approx(loud_arousals, abs=0.05)
