"""The papers' networks, in PyTorch. Each reads a patient's fields as a sequence. This needs the deep extra."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, Self

import numpy as np
import torch
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from torch import Tensor, nn

from ...arrays import Floats, Ints
from ...splits import LARGE_COHORT
from .graphs import Graph
from .learner import PaperLearner

_PREDICTED_AT_ONCE = 2048
_USUAL_EPOCHS = 20
_MOST_ROWS_SEEN = 500_000
"""Over all epochs. A large cohort gets fewer of them."""
_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}
"""PyTorch's gates, in the order in which ONNX wants them."""


@dataclass(eq=False)
class Network:
    """Convolution and max-pooling, then a recurrent layer, then a dense one. Either of the first two may be absent."""

    random_state: int
    dense: int
    filters: int = 0
    kernel: int = 3
    pool: int = 2
    recurrent: Literal["LSTM", "GRU"] | None = None
    units: int = 0
    epochs: int | None = None
    batch: int | None = None
    rate: float = 2e-3
    tunes_last_layer: bool = False
    """Whether to go on for a tenth as many epochs with all other layers frozen."""
    layers: "Layers" = field(init=False, repr=False)

    def fit(self, rows: Floats, outcomes: Ints) -> Self:
        torch.set_num_threads(1)  # the same sums, and so the same network, on any number of cores
        # Not torch's global generator, which the threads of a Dask worker would share.
        generator = torch.Generator().manual_seed(self.random_state)
        layers = Layers(self, rows.shape[1], generator)
        inputs = torch.tensor(rows, dtype=torch.float32)
        targets = torch.tensor(outcomes, dtype=torch.float32)
        epochs = self.epochs or min(_USUAL_EPOCHS, math.ceil(_MOST_ROWS_SEEN / len(rows)))
        batch = self.batch or (500 if len(rows) >= LARGE_COHORT else 64)

        def train(forward: Callable[[Tensor], Tensor], free: Iterable[Tensor], inputs: Tensor, epochs: int) -> None:
            optimiser = torch.optim.Adam(free, lr=self.rate, fused=True)
            for _ in range(epochs):
                for chosen in torch.randperm(len(inputs), generator=generator).split(batch):
                    optimiser.zero_grad()
                    log_odds = forward(inputs[chosen])[:, 0]
                    nn.functional.binary_cross_entropy_with_logits(log_odds, targets[chosen]).backward()
                    optimiser.step()

        train(layers, layers.parameters(), inputs, epochs)
        if self.tunes_last_layer:
            train(layers.last, layers.last.parameters(), _frozen(layers.features, inputs), math.ceil(epochs / 10))
        self.layers = layers
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        diseased = _frozen(self.layers, torch.tensor(rows, dtype=torch.float32)).sigmoid().numpy()
        return np.hstack([1 - diseased, diseased])


class Layers(nn.Module):
    def __init__(self, shape: Network, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.convolution: nn.Conv1d | None = None
        self.recurrent: nn.LSTM | nn.GRU | None = None
        steps = width
        channels = 1
        if shape.filters:
            kernel = min(shape.kernel, width)
            windows = width - kernel + 1
            self.convolution = nn.Conv1d(1, shape.filters, kernel)
            self.pool = min(shape.pool, windows)
            steps = math.ceil(windows / self.pool)
            channels = shape.filters
        if shape.recurrent:
            self.recurrent = {"LSTM": nn.LSTM, "GRU": nn.GRU}[shape.recurrent](channels, shape.units)
            channels = shape.units
        self.dense = nn.Linear(steps * channels, shape.dense)
        self.last = nn.Linear(shape.dense, 1)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter, generator=generator)
            else:
                nn.init.zeros_(parameter)

    def features(self, rows: Tensor) -> Tensor:
        """What the last layer sees."""
        values = rows[:, None]
        if self.convolution:
            # Without ceil_mode, pooling could drop the only window that sees the last field.
            values = nn.functional.max_pool1d(self.convolution(values).relu(), self.pool, ceil_mode=True)
        if self.recurrent:
            values = self.recurrent(values.permute(2, 0, 1))[0].transpose(0, 1)
        return self.dense(values.flatten(1)).relu()

    def forward(self, rows: Tensor) -> Tensor:
        return self.last(self.features(rows))


def _frozen(forward: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([forward(part) for part in inputs.split(_PREDICTED_AT_ONCE)])


def _add_network(network: Network, graph: Graph, rows: str) -> str:
    """PyTorch's own exporter takes longer than training one of these."""
    layers = network.layers
    values = graph.add("Unsqueeze", graph.single(rows), [1])
    if layers.convolution:
        values = graph.add("Relu", graph.add("Conv", values, *_weights(layers.convolution)))
        values = graph.add("MaxPool", values, kernel_shape=[layers.pool], strides=[layers.pool], ceil_mode=1)
    if layers.recurrent:
        values = _add_recurrent(layers.recurrent, graph, values)
    features = graph.add("Relu", graph.add("Gemm", graph.add("Flatten", values), *_weights(layers.dense), transB=1))
    return graph.add("Sigmoid", graph.add("Gemm", features, *_weights(layers.last), transB=1))


def _add_recurrent(layer: nn.LSTM | nn.GRU, graph: Graph, values: str) -> str:
    def in_onnx_order(array: Floats) -> Floats:
        gates = np.split(array, len(_GATES[layer.mode]))
        return np.concatenate([gates[gate] for gate in _GATES[layer.mode]])[None]

    on_input, on_state, *biases = map(in_onnx_order, _weights(layer))
    options = {"hidden_size": layer.hidden_size}
    if layer.mode == "GRU":
        options["linear_before_reset"] = 1
    by_step = graph.add("Transpose", values, perm=[2, 0, 1])
    states = graph.add(layer.mode, by_step, on_input, on_state, np.hstack(biases), **options)
    return graph.add("Transpose", states, perm=[2, 0, 1, 3])


def _weights(layer: nn.Module) -> list[Floats]:
    return [parameter.detach().numpy() for parameter in layer.parameters()]


_hycard = partial(PaperLearner, Network, to_graph=_add_network, scaler=partial(MinMaxScaler, (-1, 1)))
_stacked = partial(
    PaperLearner,
    partial(Network, tunes_last_layer=True),
    to_graph=_add_network,
    choices={
        "filters": [16, 32, 64, 128],
        "kernel": range(2, 6),
        "pool": range(2, 6),
        "units": range(20, 501, 10),
        "dense": range(20, 501, 10),
    },
    is_bayesian=True,
    scaler=StandardScaler,
    oversamples=False,
)

NETWORKS: dict[str, PaperLearner] = {
    "cnn": _hycard({"filters": 32, "dense": 32}, {"filters": [32, 64]}),
    "lstm": _hycard({"recurrent": "LSTM", "units": 32, "dense": 32}, {"units": [16, 32]}),
    "cnn_lstm": _hycard({"filters": 32, "recurrent": "LSTM", "units": 32, "dense": 32}, {"units": [32, 64]}),
    # The smallest of the sizes that the deep-stacking paper's own search chose.
    "stacked_cnn_lstm": _stacked(
        {"filters": 16, "kernel": 4, "pool": 2, "recurrent": "LSTM", "units": 40, "dense": 50}
    ),
    "stacked_cnn_gru": _stacked({"filters": 16, "kernel": 5, "pool": 2, "recurrent": "GRU", "units": 80, "dense": 40}),
}
