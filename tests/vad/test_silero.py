import numpy as np
import synthetic

from mien.assets.cache import fetch_asset
from mien.runtime.onnx_graph import create_session
from mien.vad.silero import SileroNetwork


def test_rewritten_network_equals_the_published_graph_across_batches():
    frames = np.lib.stride_tricks.sliding_window_view(synthetic.synthesize_utterances(), 576)[::512].copy()
    session = create_session(fetch_asset("silero"))
    state = np.zeros((1, 1, 128), np.float32)
    input_names = [graph_input.name for graph_input in session.get_inputs()]
    expected = session.run(None, dict(zip(input_names, (frames, state, state), strict=True)))[0].ravel()
    network = SileroNetwork()
    actual = np.r_[network.compute_probabilities(frames[:100]), network.compute_probabilities(frames[100:])]
    assert expected.max() > 0.9
    np.testing.assert_allclose(actual, expected, atol=1e-4)
