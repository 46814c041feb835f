"""A run: everything from which its figures follow."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from ...models.arrays import Floats
from ...models.bundle import SITE_FOLDS
from ...models.errors import InputError
from ...models.record import Record
from ...models.schema import Schema
from ...models.scoring import Cuts
from ...models.version import VERSION
from ...prompts import Templates
from ..folds import Cases, HeldOutCohort, Selection
from ..llm import ChatSettings, Exchange, sent_parameters
from ..strategies import Judgement, Judges, Prompting, Replies

FORMAT = 2

Source = Literal["none", "recorded", "endpoint", "imported", "desktop", "notes"]
"""A run from "notes" has no outcomes, and so no cases: only an agent's judgements, by their rows in the table."""


class Usage(Record):
    """Tokens and cost are those of the run's answers, whenever they were paid for; null if the endpoint gave none."""

    requests: int = 0
    from_cache: int = 0
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | None = None
    seconds: float = 0

    @classmethod
    def of(cls, exchanges: Sequence[Exchange], seconds: float) -> "Usage":
        def total(name: str, digits: int | None = None) -> Any:
            amounts = [exchange.usage(name) for exchange in exchanges]
            known = [amount for amount in amounts if amount is not None]
            return round(sum(known), digits) if known else None

        cached = sum(exchange.cached for exchange in exchanges)
        return cls(
            requests=len(exchanges) - cached,
            from_cache=cached,
            prompt_tokens=total("prompt_tokens"),
            completion_tokens=total("completion_tokens"),
            cost=total("cost", digits=6),
            seconds=round(seconds, 1),
        )


class Manifest(Record):
    heartfuse_run_format: int = FORMAT
    heartfuse: str = VERSION
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    source: Source
    """Where the judgements came from."""
    models: dict[str, str | None] = {}  # noqa: RUF012
    """Each one's endpoint."""
    method: Prompting = Prompting()
    chat: ChatSettings | None = None
    sent: dict[str, Any] = {}  # noqa: RUF012
    """The parameters that the requests really carried."""
    design: Selection
    split: str
    setting: str | None = None
    """The one that the model answered for. A user's own bundle has none."""
    usage: Usage = Usage()
    notes: tuple[str, ...] = ()
    model_sha256: str
    patients_sha256: str
    prompts_sha256: str | None = None
    prompts: dict[str, str] = {}  # noqa: RUF012
    cuts: tuple[Cuts, ...]
    """For the verdict: each fold's, or one pair for all."""
    cohort_schema: Schema
    sha256: dict[str, str] = {}  # noqa: RUF012

    @property
    def is_outside_test(self) -> bool:
        """Whether the model was tested as it is, with nothing fitted again."""
        return self.split.startswith("outside test")

    @property
    def refits_site(self) -> bool:
        """Whether a site update was fitted again in folds."""
        return self.split.startswith(f"{SITE_FOLDS}-fold calibration on ")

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
    """The fields of a manifest that record the templates."""
    texts = templates.texts()
    return {"prompts": texts, "prompts_sha256": hashlib.sha256(json.dumps(texts).encode()).hexdigest()}


def describe_judges(judges: Judges, replies: Replies) -> dict[str, Any]:
    """The fields of a manifest that record who was asked, how, and what that took."""
    exchanges = [exchange for _, exchange in replies.exchanges]
    return {
        "models": {model.label: model.endpoint.url for model in judges.models},
        "method": judges.prompting,
        "chat": judges.settings,
        "sent": sent_parameters(exchanges),
        "usage": Usage.of(exchanges, replies.seconds),
        **describe_prompts(judges.templates),
    }


def describe_run(held_out: HeldOutCohort, source: Source, notes: Sequence[str] = (), **fields: Any) -> Manifest:
    """A manifest from the study, and any further fields."""
    return Manifest(
        source=source,
        design=held_out.selection.stored(),
        setting=held_out.model.setting,
        split=held_out.description,
        notes=(*notes, *held_out.patients.notes),
        model_sha256=held_out.model_sha256,
        patients_sha256=held_out.patients_sha256,
        cuts=tuple(held_out.cuts),
        cohort_schema=held_out.model.schema,
        **fields,
    )
