"""What ships so that an evaluation needs no key: a cohort, its prior, and a language model's recorded judgements."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.schema import Setting
from ...models.uci import UCI_TABLE

_DATA = Path(__file__).parents[1] / "data"
TEHRAN = "tehran"
TEHRAN_TABLE = _DATA / "tehran.csv"
RECORDED_MODEL = "recorded judgements"
REFERRED: Setting = "angiography"
"""The setting of the embedded and the shipped patients, and the one for which their judgements were recorded."""


@dataclass(frozen=True, eq=False)
class Recording:
    """One language model's judgement of each of a table's patients. NaN is none."""

    probabilities: Floats
    from_fields: Floats | None = None
    reasoning: Sequence[str | None] | None = None
    caveat: str = ""
    reading_notes: Sequence[str] = ()
    """The lines that did not join."""
    model: str = RECORDED_MODEL
    source: Literal["recorded", "file"] = "recorded"
    """Whether it ships with heartfuse, or is the user's."""

    def take(self, chosen: Ints) -> "Recording":
        return replace(
            self,
            probabilities=self.probabilities[chosen],
            from_fields=None if self.from_fields is None else self.from_fields[chosen],
            reasoning=None if self.reasoning is None else [self.reasoning[at] for at in chosen.tolist()],
        )


@dataclass(frozen=True)
class ShippedCohort:
    """A public cohort of patients who were referred for angiography. `test=` finds it by its name."""

    title: str
    table: Path
    about: str
    """What a language model is told of the patients."""
    credit: str
    caveat_as_a_test: str
    caveat_with_a_prior: str
    prior: Path
    """Keyed by the table's headers. `prior=` finds it by the cohort's name."""
    load_recording: Callable[[], Recording]


def uci_recording() -> Recording:
    said = {(line["site"], line["row"]): line["probability"] for line in _lines(_DATA / "uci_judgements.csv")}
    caveat = (
        "The recorded judgements are model-labelled: one frontier language model made them on 2027-01-02, from the "
        "eleven fields in words, with outcomes and hospitals hidden, 230 shuffled patients to a request, and not from "
        "heartfuse's prompts. The table is famous and that model has probably met it, which may flatter it and its "
        "fusions."
    )
    return Recording(np.array([said[line["site"], line["row"]] for line in _lines(UCI_TABLE)], float), caveat=caveat)


def _tehran_recording() -> Recording:
    lines = _lines(_DATA / "tehran_judgements.csv")
    caveat = (
        "The recorded judgements are model-labelled: one frontier language model made them on 2027-01-02, with "
        "outcomes hidden and patients shuffled, from one list and not from heartfuse's prompts. It gave one number "
        "from the fields, and one that also had family history, the examination, lipids, ECG details and the "
        "echocardiogram, with both parts in view at once. The table is public and that model may have met it, which "
        "may flatter it and its fusions."
    )
    return Recording(
        np.array([line["probability"] for line in lines], float),
        np.array([line["probability_from_fields"] for line in lines], float),
        caveat=caveat,
    )


SHIPPED_COHORTS = {
    TEHRAN: ShippedCohort(
        title="the Tehran cohort",
        table=TEHRAN_TABLE,
        about="People who were referred for invasive coronary angiography at a heart centre in Tehran.",
        credit="The Tehran cohort is 303 people referred for angiography, none with an exercise test (Alizadehsani, "
        "Roshanzamir and Sani, doi:10.24432/C5Q31T, CC BY 4.0).",
        caveat_as_a_test="The embedded model was not fitted on it, but the risk-factor step, the two-step fusion and "
        "the way of fitting its weights were each compared there with other forms, which may flatter the model and "
        "its fusions by some thousandths.",
        caveat_with_a_prior="The table is public, so a language model that writes a prior for it may have met it, "
        "which may flatter the prior and the taught model.",
        prior=_DATA / "tehran_prior.json",
        load_recording=_tehran_recording,
    )
}


def find_shipped(source: object) -> ShippedCohort | None:
    return next((cohort for name, cohort in SHIPPED_COHORTS.items() if is_named(source, name)), None)


def is_named(source: object, name: str) -> bool:
    """Whether a table is given as the name of one that ships. A file of that name comes first."""
    return isinstance(source, str | Path) and str(source).lower() == name and not Path(source).is_file()


def _lines(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
