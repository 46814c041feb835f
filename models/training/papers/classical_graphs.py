"""Fitted scikit-learn models as steps of a graph, from scaled double-precision rows to one column."""

from typing import Any

import numpy as np

from ...arrays import Floats
from .graph import Graph


def from_logistic(model: Any, graph: Graph, rows: str) -> str:
    return graph.add("Sigmoid", _linear(graph, rows, model.coef_.T, model.intercept_))


def from_mlp(model: Any, graph: Graph, rows: str) -> str:
    *hidden, last = zip(model.coefs_, model.intercepts_, strict=True)
    for weights, biases in hidden:
        rows = graph.add("Relu", _linear(graph, rows, weights, biases))
    return graph.add("Sigmoid", _linear(graph, rows, *last))


def from_naive_bayes(model: Any, graph: Graph, rows: str) -> str:
    """The log-odds of two Gaussians are a quadratic in each field."""
    means, variances, contrast = model.theta_, model.var_, np.array([[-1.0], [1.0]])
    constants = np.log(model.class_prior_) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    weights = np.hstack([means / variances, -0.5 / variances]).T @ contrast
    return graph.add("Sigmoid", _linear(graph, _with_squares(graph, rows), weights, constants @ contrast))


def from_neighbours(model: Any, graph: Graph, rows: str) -> str:
    """One patient at a time: memory stays small, and no batch can change how a tie falls."""
    known, outcomes = model._fit_X, model._y.astype(np.float32)
    one = Graph("patient", known.shape[1])
    nearness = _linear(one, one.double(one.input), known.T, -(known**2).sum(axis=1) / 2)
    nearest = one.add("TopK", nearness, [model.n_neighbors], outputs=2)
    share = one.add("ReduceMean", one.add("Gather", outcomes, nearest))
    return graph.add("Scan", graph.single(rows), body=one.finish(share, 1), num_scan_inputs=1)


def from_svm(model: Any, graph: Graph, rows: str) -> str:
    """An SVC inside a CalibratedClassifierCV."""
    (calibrated,) = model.calibrated_classifiers_
    (platt,) = calibrated.calibrators
    decision = svm_decision(calibrated.estimator, graph, rows)
    return graph.add("Sigmoid", _linear(graph, decision, np.array([[-platt.a_]]), np.array([-platt.b_])))


def svm_decision(model: Any, graph: Graph, rows: str) -> str:
    """An SVC's decision value. ONNX's own SVM operator is in single precision, and moves by 0.0003 with the batch."""
    if model.kernel == "linear":
        return _linear(graph, rows, model.coef_.T, model.intercept_)
    vectors = model.support_vectors_
    weights = model._gamma * np.hstack([2 * vectors, -np.ones_like(vectors)]).T
    exponents = _linear(graph, _with_squares(graph, rows), weights, -model._gamma * (vectors**2).sum(axis=1))
    return _linear(graph, graph.add("Exp", exponents), model.dual_coef_.T, model.intercept_)


def _with_squares(graph: Graph, rows: str) -> str:
    return graph.add("Concat", rows, graph.add("Mul", rows, rows), axis=1)


def _linear(graph: Graph, rows: str, weights: Floats, biases: Floats) -> str:
    return graph.add("Add", graph.add("MatMul", rows, weights), biases)
