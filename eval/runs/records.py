"""A run: everything from which its figures follow."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from ...models.arrays import Floats
from ...models.bundle import Site
from ...models.errors import InputError
from ...models.record import Record
from ...models.schema import Schema
from ...models.scoring import GUIDELINE_CUTS, Cuts
from ...models.training import advise_on_size
from ...models.version import VERSION
from ...prompts import Templates
from ..folds import Cases, Exclusion, HeldOutCohort, LearningCurve, Selection, SplitFolds, Validation
from ..llm import ChatSettings, Exchange, Usage, sent_parameters
from ..strategies import Judgement, Judges, Prompting, Replies
from ..tuning import TUNED_ON

FORMAT = 3

Source = Literal["none", "recorded", "file", "endpoint", "imported", "desktop", "notes"]
"""A run from "notes" has no outcomes, and so no cases: only an agent's judgements, by their rows in the table."""


class Training(Record):
    """What a paper would say of how the tested model was made."""

    recipe: str
    learners: tuple[str, ...]
    patients: int
    """Those that trained the model or, where there are folds, one fold on average."""
    limits: tuple[str, ...] = ()
    """As its card would word them, such as that the cohort is too small for its fields."""
    prior_credit: str | None = None
    """Who wrote the prior that taught it."""
    site: Site | None = None
    """Its update for a site, as fitted on all of that site's patients."""

    @classmethod
    def of(cls, held_out: HeldOutCohort) -> "Training":
        card = held_out.model.card
        patients = card.patients
        limits = card.limits
        if isinstance(held_out.folds, SplitFolds):
            scores = held_out.folds.scores
            patients = round(scores.training.sum() / len(scores.training))
            limits = tuple(advise_on_size(held_out.folds.cohort, scores.ensemble, scores.rivals))
        prior = card.provenance.prior
        return cls(
            recipe=card.provenance.recipe,
            learners=tuple(held_out.model.ensemble.committee.members),
            patients=patients,
            limits=limits,
            prior_credit=prior.credit if prior else None,
            site=card.site.model_copy(update={"tally": None}) if card.site else None,
        )


class Manifest(Record):
    heartfuse_run_format: int = FORMAT
    heartfuse: str = VERSION
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    label: str | None = None
    """The user's name for the run."""
    source: Source
    """Where the judgements came from."""
    models: dict[str, str | None] = {}  # noqa: RUF012
    """Each one's endpoint."""
    method: Prompting = Prompting()
    chat: ChatSettings | None = None
    sent: dict[str, Any] = {}  # noqa: RUF012
    """The parameters that the requests really carried."""
    design: Selection
    validation: Validation = "split"
    split: str
    """The same in words."""
    table_rows: int | None = None
    exclusions: tuple[Exclusion, ...] = ()
    """In order, from the table's rows to those tested. Runs before format 3 have neither these nor that count."""
    training: Training | None = None
    learning_curve: LearningCurve | None = None
    population: str | None = None
    """What the language model was told of the patients."""
    tuned_on: int = 0
    """How many patients the prompt was tuned on."""
    setting: str | None = None
    """The one that the model answered for. A user's own bundle has none."""
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    """Caveats on the figures."""
    reading_notes: tuple[str, ...] = ()
    """How the table was read: which column fed which field, what was repaired, and the lines that were left out."""
    model_sha256: str
    patients_sha256: str
    prompts_sha256: str | None = None
    prompts: dict[str, str] = {}  # noqa: RUF012
    cuts: tuple[Cuts, ...]
    """For the verdict: each fold's, or one pair for all."""
    cohort_schema: Schema
    sha256: dict[str, str] = {}  # noqa: RUF012

    @property
    def title(self) -> str:
        """The user's label, or else what was tested."""
        if self.label:
            return self.label
        if self.source == "none":
            return "The model alone"
        models = ", ".join(self.models)
        title = f"{self.method.strategy} with {models}" if self.source == "endpoint" else f"The model and {models}"
        return f"{title}, gated" if self.method.gate else title

    @property
    def is_outside_test(self) -> bool:
        """Whether the model was tested as it is, with nothing fitted again."""
        return self.validation == "outside"

    @property
    def refits_site(self) -> bool:
        """Whether a site update was fitted again in folds."""
        return self.validation == "site_folds"

    @property
    def cuts_suit_any_probability(self) -> bool:
        """The guideline's do. A bundle's own were chosen for its served probability, and hold for no other."""
        return self.cuts == (GUIDELINE_CUTS,)

    def require_outcomes(self) -> None:
        if self.source == "notes":
            raise InputError(
                f"The run on {self.split} has no outcomes, and so no figure but faithfulness, which `heartfuse runs` "
                "lists. Evaluate on a table that has them."
            )


@dataclass(frozen=True, eq=False)
class Run:
    manifest: Manifest
    cases: Cases
    judgements: Sequence[Judgement] = ()
    exchanges: Sequence[tuple[int, Exchange]] = ()
    """Every request and reply, with its case. A stored run opens without them; `load_exchanges` reads them."""
    combined: Mapping[str, Floats] = field(default_factory=dict[str, Floats])
    """What a user's own strategy combined, with a row for each fold, so that the run opens without its code."""


def describe_prompts(templates: Templates) -> dict[str, Any]:
    """The fields of a manifest that record the templates. The hashes of tuned patients must not reach a report."""
    texts = {name: text for name, text in templates.texts().items() if name != TUNED_ON}
    return {"prompts": texts, "prompts_sha256": hashlib.sha256(json.dumps(texts).encode()).hexdigest()}


def describe_judges(judges: Judges, replies: Replies) -> dict[str, Any]:
    """The fields of a manifest that record who was asked, how, and what that took."""
    exchanges = [exchange for _, exchange in replies.exchanges]
    return {
        "models": {model.label: model.endpoint.url for model in judges.models},
        "method": judges.prompting,
        "chat": judges.settings,
        "sent": sent_parameters(exchanges),
        "usage": Usage.of(exchanges, replies.seconds, judges.settings.price),
        **describe_prompts(judges.templates),
    }


def describe_run(held_out: HeldOutCohort, source: Source, notes: Sequence[str] = (), **fields: Any) -> Manifest:
    """A manifest from the held-out patients, and any further fields."""
    return Manifest(
        source=source,
        design=held_out.selection.stored().model_copy(update={"id": held_out.patients.id_header}),
        setting=held_out.model.setting,
        validation=held_out.validation,
        split=held_out.description,
        table_rows=len(held_out.chosen()) + sum(each.count for each in held_out.exclusions),
        exclusions=tuple(held_out.exclusions),
        training=Training.of(held_out),
        reading_notes=tuple(held_out.patients.reading_notes),
        notes=(*notes, *held_out.patients.notes),
        model_sha256=held_out.model_sha256,
        patients_sha256=held_out.patients_sha256,
        cuts=tuple(held_out.cuts),
        cohort_schema=held_out.model.schema,
        **fields,
    )
