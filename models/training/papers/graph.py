"""Writes ONNX graphs step by step."""

from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

# Fixed, so that a bundle opens in the oldest ONNX Runtime that heartfuse supports, whatever onnx wrote it.
_OPSET, _IR_VERSION = 18, 8


class Graph:
    """Collects the steps from one input, which is named as the graph is, to one output."""

    def __init__(self, name: str, *shape: int | None) -> None:
        self.input, self._shape = name, shape
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """Add a step whose inputs are earlier results or arrays, and name its last output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        results = [f"{self.input}_{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(operator, names, results, **attributes))
        return results[-1]

    def single(self, values: str) -> str:
        return self.add("Cast", values, to=TensorProto.FLOAT)

    def double(self, values: str) -> str:
        return self.add("Cast", values, to=TensorProto.DOUBLE)

    def finish(self, output: str, *shape: int | None) -> GraphProto:
        first = helper.make_tensor_value_info(self.input, TensorProto.FLOAT, self._shape)
        last = helper.make_tensor_value_info(output, TensorProto.FLOAT, shape)
        return helper.make_graph(self._nodes, self.input, [first], [last], self._constants)

    def stored(self, output: str) -> bytes:
        """The whole model, given the step that yields one column."""
        graph, opsets = self.finish(self.single(output), None, 1), [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()

    def _constant(self, value: Any) -> str:
        name = f"{self.input}_constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
