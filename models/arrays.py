"""Array types, and the log-odds scale."""

from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_NEARLY_CERTAIN = 1e-6
_LOWEST_LOG_ODDS = -80.0
"""Much lower ones would overflow in single precision."""


@overload
def logit(probability: float) -> float: ...
@overload
def logit(probability: Floats) -> Floats: ...
def logit(probability: Any) -> Any:
    """Log-odds, finite even at 0 and 1."""
    bounded = np.minimum(np.maximum(probability, _NEARLY_CERTAIN), 1 - _NEARLY_CERTAIN)
    return np.log(bounded / (1 - bounded))


@overload
def sigmoid(log_odds: float) -> float: ...
@overload
def sigmoid(log_odds: Floats) -> Floats: ...
def sigmoid(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(-np.maximum(log_odds, _LOWEST_LOG_ODDS)))


@overload
def reported(probability: float) -> float: ...
@overload
def reported(probability: Floats) -> Floats: ...
def reported(probability: Any) -> Any:
    """A probability at the precision that every interface shows."""
    rounded = np.rint(probability * 1e4) / 1e4 + 0.0  # adding zero clears the sign of -0.0
    return rounded if isinstance(rounded, np.ndarray) else float(rounded)
