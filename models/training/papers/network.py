"""The papers' networks, in PyTorch. Each reads a patient's fields as a sequence."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from ...arrays import Floats, Ints
from ..learner import LARGE_COHORT

_PREDICTED_AT_ONCE = 2048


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
    """By default 20, and fewer on a large cohort."""
    batch: int | None = None
    rate: float = 2e-3
    tunes_last_layer: bool = False
    """Whether to go on for a tenth as many epochs with all other layers frozen."""
    layers: "Layers" = field(init=False, repr=False)

    def fit(self, rows: Floats, outcomes: Ints) -> Self:
        torch.set_num_threads(1)  # the same sums, and so the same network, on any number of cores
        # Not torch's global generator, which the threads of a Dask worker would share.
        generator = torch.Generator().manual_seed(self.random_state)
        layers = self.layers = Layers(self, rows.shape[1], generator)
        inputs, targets = torch.tensor(rows, dtype=torch.float32), torch.tensor(outcomes, dtype=torch.float32)
        epochs = self.epochs or min(20, math.ceil(500_000 / len(rows)))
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
        return self

    def predict_proba(self, rows: Floats) -> Floats:
        diseased = _frozen(self.layers, torch.tensor(rows, dtype=torch.float32)).sigmoid().numpy()
        return np.hstack([1 - diseased, diseased])


class Layers(nn.Module):
    def __init__(self, shape: Network, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.convolution: nn.Conv1d | None = None
        self.recurrent: nn.LSTM | nn.GRU | None = None
        steps, channels = width, 1
        if shape.filters:
            kernel = min(shape.kernel, width)
            self.convolution, self.pool = nn.Conv1d(1, shape.filters, kernel), min(shape.pool, width - kernel + 1)
            steps, channels = math.ceil((width - kernel + 1) / self.pool), shape.filters
        if shape.recurrent:
            self.recurrent = {"LSTM": nn.LSTM, "GRU": nn.GRU}[shape.recurrent](channels, shape.units)
            channels = shape.units
        self.dense, self.last = nn.Linear(steps * channels, shape.dense), nn.Linear(shape.dense, 1)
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
