"""The papers' five networks as learners. Importing this needs the deep extra."""

from functools import partial

from sklearn.preprocessing import MinMaxScaler, StandardScaler

from .method import Method
from .network import Network
from .network_graph import from_network

_hycard = partial(Method, Network, from_network, scaler=partial(MinMaxScaler, (-1, 1)))
_stacked = partial(
    Method,
    partial(Network, tunes_last_layer=True),
    from_network,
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

NETWORKS: dict[str, Method] = {
    "cnn": _hycard({"filters": 32, "dense": 32}, {"filters": [32, 64]}),
    "lstm": _hycard({"recurrent": "LSTM", "units": 32, "dense": 32}, {"units": [16, 32]}),
    "cnn_lstm": _hycard({"filters": 32, "recurrent": "LSTM", "units": 32, "dense": 32}, {"units": [32, 64]}),
    # The smallest of the sizes that the deep-stacking paper's own search chose.
    "stacked_cnn_lstm": _stacked(
        {"filters": 16, "kernel": 4, "pool": 2, "recurrent": "LSTM", "units": 40, "dense": 50}
    ),
    "stacked_cnn_gru": _stacked({"filters": 16, "kernel": 5, "pool": 2, "recurrent": "GRU", "units": 80, "dense": 40}),
}
