"""What a bundle says about itself."""

from ..measures import Difference
from ..prior import Prior
from ..record import Record
from ..scoring import Cuts
from .tally import Tally


class HeldOut(Record):
    """Performance on patients that took no part in any fitted choice."""

    method: str
    patients: int
    auc: float
    auc_interval: tuple[float, float] | None = None
    """A 95% interval, like the next. Bundles of format 1 have none."""
    brier: float
    brier_interval: tuple[float, float] | None = None
    accuracy: float
    calibration_slope: float | None
    calibration_intercept: float | None


class Rival(Record):
    """The prior alone or the untaught ensemble, on the patients of the card's first held-out figures."""

    held_out: HeldOut
    auc_difference: Difference
    """The taught model's less this one's, like the next."""
    brier_difference: Difference


class VerdictRecord(Record):
    """How the held-out predictions that set the cuts fared, at one hospital or at all."""

    site: str
    patients: int
    prevalence: float
    auc: float | None
    diseased_called_unlikely: float | None
    right_when_unlikely: float | None
    right_when_likely: float | None
    share_uncertain: float


class Provenance(Record):
    recipe: str
    seed: int
    data_sha256: str
    versions: dict[str, str]
    prior: Prior | None = None
    """The one that taught the ensemble, keyed by the fields' names."""
    tally: Tally | None = None
    """Of the training patients, where the bundle does not keep them."""


class Site(Record):
    """The update for one site: a straight line in the log-odds before imaging."""

    slope: float
    intercept: float
    patients: int
    prevalence: float
    data_sha256: str
    tally: Tally | None = None
    """Of the site's patients. Bundles before format 3 have none."""


class SparseCorrection(Record):
    """Moves patients with most fields unknown, so that one with none known lands on the prevalence.

    Calibration is fitted on patients of whom much is known, and stretches or shifts the answers for the others.
    """

    from_share: float
    """The share of unknown fields at which it starts. It grows evenly from there."""
    log_odds: float
    """What it adds when every field is unknown."""


class Card(Record):
    patients: int
    prevalence: float
    cuts: Cuts
    """Those of the verdict, unless the guideline's apply."""
    gate_cuts: Cuts | None = None
    """Between these, a gate passes the ensemble's own probability on to a language model. None means `cuts`.

    A model that is calibrated for a site has none of its own: its gate judges the served probability by `cuts`.
    """
    held_out: tuple[HeldOut, ...] = ()
    verdicts: tuple[VerdictRecord, ...] = ()
    limits: tuple[str, ...] = ()
    """Those that come from this training, beside the schema's own."""
    sparse_correction: SparseCorrection | None = None
    provenance: Provenance
    site: Site | None = None
    rivals: dict[str, Rival] = {}  # noqa: RUF012
    """For a taught model, `prior` and `untaught`."""
