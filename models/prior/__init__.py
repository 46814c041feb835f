"""A prior: the risk score that a language model or a person writes for a table, without seeing a patient."""

from .averaging import average_priors
from .prior import MOST_LOG_ODDS, Author, FieldPrior, Prior, PriorSource
from .reading import parse_prior, read_prior, write_prior

__all__ = [
    "MOST_LOG_ODDS",
    "Author",
    "FieldPrior",
    "Prior",
    "PriorSource",
    "average_priors",
    "parse_prior",
    "read_prior",
    "write_prior",
]
