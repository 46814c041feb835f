"""From a user's table to a cohort that is safe to train or test on."""

from .infer import why_unusable
from .intake import Intake, take_in
from .overlap import shared_patients
from .prior import prior_by_header
from .rows import LeftOut
from .sharing import DescribedColumn, describe_columns, shareable_context

__all__ = [
    "DescribedColumn",
    "Intake",
    "LeftOut",
    "describe_columns",
    "prior_by_header",
    "shareable_context",
    "shared_patients",
    "take_in",
    "why_unusable",
]
