"""Why a cohort may not be trained on: a leak, an identifier, or too few patients."""

import numpy as np

from ...cells import listed
from ...errors import InputError
from ...schema import Cohort
from ..audit import Audit, Survey
from ..tables import Table
from .fields import ColumnChoices, naming

FEWEST_OF_EACH_OUTCOME = 15
FEWEST_WITH_A_PRIOR = 5


def refuse_leaks(
    table: Table,
    audit: Audit,
    later: dict[str, str],
    columns: dict[str, str],
    choices: ColumnChoices,
    *,
    can_exclude: bool,
) -> None:
    """`later` has the prior's reason for each column that it says follows the outcome."""
    leaks = dict(table.known.leaks)
    for header, reason in later.items():
        leaks[header] = f"The prior says that {header!r} is known only with or after the outcome. {reason}".strip()
    leaks |= {finding.columns[0]: finding.text for finding in audit.findings if finding.kind == "leak"}
    refused = {header: name for name, header in columns.items() if header in leaks and header not in choices.trusted}
    for header, name in refused.items():
        dropping = naming("exclude", ",".join(refused)) if can_exclude else naming("map", f"{name}=NULL")
        also = f" The same goes for {listed(list(refused)[1:])}." if len(refused) > 1 else ""
        raise InputError(
            f"{leaks[header]}{also} A model would score well here and fail on new patients. Give {dropping} or, for a "
            f"column that is truly known before the outcome, {naming('trust', header)}."
        )


def refuse_identifiers(survey: Survey, untrusted: set[str]) -> None:
    """Only a schema that the user gave can have made one a field."""
    for header in untrusted.intersection(survey.identifiers):
        raise InputError(
            f"The schema has a field for {header!r}, which is an identifier and must not go into a bundle. Drop it "
            f"with {naming('exclude', header)} or, if it is a measurement, keep it with {naming('trust', header)}."
        )


def check_size(cohort: Cohort, *, has_prior: bool) -> None:
    rarer = np.bincount(cohort.outcomes, minlength=2).min()
    fewest = FEWEST_WITH_A_PRIOR if has_prior else FEWEST_OF_EACH_OUTCOME
    if rarer < fewest:
        taught = "" if has_prior else f", or {FEWEST_WITH_A_PRIOR} with `prior=`"
        raise InputError(
            f"Too few rows to train and test: {rarer} of {len(cohort)} have the rarer outcome. "
            f"Give at least {fewest} with each outcome{taught}."
        )
