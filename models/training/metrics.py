"""Calibration of a set of predictions."""

import math

import numpy as np
from scipy.optimize import minimize

from ..arrays import Floats, Ints, logit, sigmoid


def calibration_slope(outcomes: Ints, probabilities: Floats) -> float:
    """1 is ideal; below 1 the predictions are too extreme."""
    log_odds = logit(probabilities)
    return _first_coefficient(outcomes, np.array([log_odds, np.ones(len(outcomes))]), 0.0)


def calibration_intercept(outcomes: Ints, probabilities: Floats) -> float:
    """With the slope held at 1. 0 is ideal; above 0 the predictions are too low."""
    return _first_coefficient(outcomes, np.ones((1, len(outcomes))), logit(probabilities))


def _first_coefficient(outcomes: Ints, design: Floats, offset: Floats | float) -> float:
    if outcomes.min() == outcomes.max():
        return math.nan

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = coefficients @ design + offset
        return (np.logaddexp(0, log_odds) - outcomes * log_odds).sum(), design @ (sigmoid(log_odds) - outcomes)

    return float(minimize(loss_and_gradient, np.zeros(len(design)), jac=True, method="L-BFGS-B").x[0])
