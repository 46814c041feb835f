"""Checks that a table's patients are new to a model: that it was neither trained nor calibrated on them."""

from ..bundle import Bundle
from ..bundle.tally import Tally
from ..errors import InputError
from ..schema import Cohort
from ..uci import uci_cohort
from .intake import Intake, shared_patients


def training_patients(bundle: Bundle) -> Cohort | None:
    """Those that the model was trained on, if it keeps them or they are the embedded ones."""
    if bundle.cases is not None and bundle.site is None:  # a calibrated model's examples are its site's
        return bundle.cases
    return uci_cohort() if bundle.card.provenance.data_sha256 == uci_cohort().fingerprint() else None


def check_new_to_training(intake: Intake, bundle: Bundle, training: Cohort | None, advice: str) -> list[str]:
    """Refuses a table that holds training patients, and ends the message with `advice`.

    Without those patients it can only be checked as a whole, and the caveat that is returned says so.
    """
    provenance = bundle.card.provenance
    return _check(intake, training, provenance.tally, provenance.data_sha256, "trained", advice)


def check_new_to_site(intake: Intake, bundle: Bundle, advice: str) -> list[str]:
    """The same for the patients of the model's update for a site."""
    assert bundle.site
    return _check(intake, bundle.cases, bundle.site.tally, bundle.site.data_sha256, "calibrated", advice)


def _check(
    intake: Intake, known: Cohort | None, tally: Tally | None, fingerprint: str, fitted: str, advice: str
) -> list[str]:
    name = intake.table.name
    if known is not None:
        is_shared = shared_patients(intake, known)
        if is_shared.any():
            raise InputError(
                f"{is_shared.sum():,} of the {len(is_shared):,} patients in {name} are among those that the model "
                f"was {fitted} on (the first is on {intake.table.place(int(is_shared.argmax()))}), {advice}"
            )
        return []
    rows = intake.cohort.schema.narrow(intake.cohort.rows)
    if intake.cohort.fingerprint() == fingerprint or (tally and tally.recognises(rows)):
        raise InputError(f"Many or all of the patients in {name} are those that the model was {fitted} on, {advice}")
    checked = "this is not that table, nor a large part of it" if tally else "this is not that whole table"
    return [
        f"The model keeps no row of the table that it was {fitted} on, so it is known only that {checked}. A few of "
        "those patients may be here."
    ]
