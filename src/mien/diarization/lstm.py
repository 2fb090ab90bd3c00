"""LSTM layers with 8-bit weights, for ONNX Runtime's `DynamicQuantizeLSTM` operator."""

import numpy as np

# Seven bits: with all eight, CPUs that have AVX2 but no VNNI saturate their 16-bit accumulators.
_MAX_QUANTIZED_WEIGHT = 63


def quantize_lstm_inputs(
    input_weights: np.ndarray, recurrent_weights: np.ndarray, biases: np.ndarray
) -> list[np.ndarray | str]:
    """Convert the `W`, `R` and `B` of an ONNX LSTM to the inputs of `DynamicQuantizeLSTM` that follow `X`."""
    input_matrix, *input_parameters = _quantize_weights(input_weights)
    recurrent_matrix, *recurrent_parameters = _quantize_weights(recurrent_weights)
    omitted_inputs = [""] * 4  # sequence lengths, both initial states and peepholes
    return [input_matrix, recurrent_matrix, biases, *omitted_inputs, *input_parameters, *recurrent_parameters]


def _quantize_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the transposed int8 matrix, scales and zero points of weights (directions, outputs, inputs)."""
    scales = np.abs(weights).max(axis=2) / _MAX_QUANTIZED_WEIGHT + np.float32(1e-12)
    quantized = np.round(weights / scales[:, :, None]).astype(np.int8)
    return quantized.transpose(0, 2, 1), scales, np.zeros(scales.shape, np.int8)
