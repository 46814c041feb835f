"""How well predictions are calibrated. Undefined where they are all alike or all right."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, logit, sigmoid


class Coefficient(NamedTuple):
    value: float
    influence: Floats
    """Each patient's; their squares add up to its variance."""


def fit_slope(outcomes: Ints, probabilities: Floats) -> Coefficient | None:
    """1 is ideal; below 1 the predictions are too extreme."""
    return _first_coefficient(outcomes, np.array([logit(probabilities), np.ones(len(outcomes))]), 0)


def fit_intercept(outcomes: Ints, probabilities: Floats) -> Coefficient | None:
    """With the slope held at 1. 0 is ideal; above 0 the predictions are too low."""
    return _first_coefficient(outcomes, np.ones((1, len(outcomes))), logit(probabilities))


def _first_coefficient(outcomes: Ints, design: Floats, offset: Floats | float) -> Coefficient | None:
    """Of a logistic regression, by Newton's method: importing SciPy would double the time of a cached evaluation."""
    coefficients = np.zeros(len(design))
    for _ in range(50):
        fitted = sigmoid(coefficients @ design + offset)
        information = design * (fitted * (1 - fitted)) @ design.T
        if np.linalg.eigvalsh(information)[0] < 1e-7:
            break
        influences = np.linalg.inv(information) @ design * (outcomes - fitted)
        step = influences.sum(axis=1)
        if (size := np.abs(step).max()) < 1e-7:
            return Coefficient(float(coefficients[0]), influences[0])
        coefficients += step / max(size, 1)
    return None
