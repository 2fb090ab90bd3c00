"""Construction of small ONNX graphs from weights, and their ONNX Runtime sessions."""

import os
from typing import Any

import numpy as np


def create_session(graph: bytes) -> Any:
    """Create a thread-safe `InferenceSession` that runs a serialized graph on the calling thread."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # must be set before the import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # input lengths rarely repeat
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class GraphBuilder:
    """A builder of ONNX graphs. A node's input is either the name of a tensor or a constant array."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._initializers: list[Any] = []

    def add_node(
        self, op_type: str, *inputs: Any, outputs: list[str] | None = None, **attributes: Any
    ) -> str:
        """Add a node with the operator `op_type`, and return the name of its first output."""
        from onnx import helper

        outputs = outputs or [f"value{len(self._nodes)}"]
        input_names = [value if isinstance(value, str) else self._add_initializer(value) for value in inputs]
        self._nodes.append(helper.make_node(op_type, input_names, outputs, **attributes))
        return outputs[0]

    def add_contrib_node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one of ONNX Runtime's contrib operators, and return the name of its output."""
        return self.add_node(op_type, *inputs, domain="com.microsoft", **attributes)

    def add_unfold(self, sequence: str, stride: int) -> str:
        """Unfold (batch, time, width) to (batch, time / stride, 3 * width), with zero padding.

        A convolution with kernel size 3 is then one MatMul with the result of `flatten_conv_kernel`.
        """
        padded = self.add_node("Pad", sequence, [0, 1, 0, 0, 1, 0])
        ends = (-2, -1, 1 << 30)
        taps = [
            self.add_node("Slice", padded, [start], [end], [1], [stride]) for start, end in enumerate(ends)
        ]
        return self.add_node("Concat", *taps, axis=2)

    def serialize(self, inputs: dict[str, list[int | str]], outputs: list[str]) -> bytes:
        """Return the ONNX model, given the shape of each float input and the names of the outputs."""
        from onnx import TensorProto, helper

        graph = helper.make_graph(
            self._nodes,
            "mien",
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._initializers,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _add_initializer(self, value: Any) -> str:
        from onnx import numpy_helper

        name = f"constant{len(self._initializers)}"
        self._initializers.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name


def flatten_conv_kernel(kernel: np.ndarray) -> np.ndarray:
    """Reshape a kernel from (outputs, inputs, 3) to (outputs, 3 * inputs), to multiply unfolded input."""
    return kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
