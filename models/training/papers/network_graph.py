"""A trained network as an ONNX graph. PyTorch's own exporter takes longer than training one of these."""

import numpy as np
from torch import nn

from ...arrays import Floats
from .graph import Graph
from .network import Network

_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}
"""PyTorch's gates, in the order in which ONNX wants them."""


def from_network(network: Network, graph: Graph, rows: str) -> str:
    layers = network.layers
    values = graph.add("Unsqueeze", graph.single(rows), [1])
    if layers.convolution:
        values = graph.add("Relu", graph.add("Conv", values, *_weights(layers.convolution)))
        values = graph.add("MaxPool", values, kernel_shape=[layers.pool], strides=[layers.pool], ceil_mode=1)
    if layers.recurrent:
        kind = layers.recurrent.mode
        on_input, on_state, *biases = (
            np.concatenate([np.split(array, len(_GATES[kind]))[gate] for gate in _GATES[kind]])[None]
            for array in _weights(layers.recurrent)
        )
        options = {"hidden_size": network.units} | ({"linear_before_reset": 1} if kind == "GRU" else {})
        by_step = graph.add("Transpose", values, perm=[2, 0, 1])
        states = graph.add(kind, by_step, on_input, on_state, np.hstack(biases), **options)
        values = graph.add("Transpose", states, perm=[2, 0, 1, 3])
    features = graph.add("Relu", graph.add("Gemm", graph.add("Flatten", values), *_weights(layers.dense), transB=1))
    return graph.add("Sigmoid", graph.add("Gemm", features, *_weights(layers.last), transB=1))


def _weights(layer: nn.Module) -> list[Floats]:
    return [parameter.detach().numpy() for parameter in layer.parameters()]
