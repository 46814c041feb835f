"""What a bundle says about itself."""

from ..prior import Prior
from ..record import Record
from ..scoring import Cuts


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


class Gain(Record):
    """The taught model's figure less a rival's, with a 95% interval and the p-value of a paired test."""

    value: float
    interval: tuple[float, float] | None
    p_value: float | None


class Rival(Record):
    """The prior alone or the untaught ensemble, on the patients of the card's first held-out figures."""

    held_out: HeldOut
    auc_gain: Gain
    brier_gain: Gain
    """Below 0 where the taught model is better."""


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


class Site(Record):
    """The update for one site: a straight line in the log-odds before imaging."""

    slope: float
    intercept: float
    patients: int
    prevalence: float
    data_sha256: str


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
    """Between these, a gate passes the ensemble's own probability on to a language model. None means `cuts`."""
    held_out: tuple[HeldOut, ...] = ()
    verdicts: tuple[VerdictRecord, ...] = ()
    limits: tuple[str, ...] = ()
    """Those that come from this training, beside the schema's own."""
    sparse_correction: SparseCorrection | None = None
    provenance: Provenance
    site: Site | None = None
    rivals: dict[str, Rival] = {}  # noqa: RUF012
    """For a taught model, `prior` and `untaught`."""
