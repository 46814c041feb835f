"""What a reader is told that each system is called, and what it is."""

from ...models.record import Record
from .scored_run import ScoredRun


class SystemName(Record):
    title: str
    meaning: str
    """It follows the title and "is"."""


def _named(title: str, meaning: str) -> SystemName:
    return SystemName(title=title, meaning=meaning)


_MODEL = _named("Model", "the probability that heartfuse's tools give a patient, with no language model")
DEFAULT_FUSION = _named(
    "Default fusion", "the model and the language model combined with nothing fitted, as the server does by default"
)
_NAMES = {
    "served": _MODEL,
    "ensemble": _named(
        "Ensemble alone",
        "what the machine-learning models say together, before a published model or a site's calibration is applied",
    ),
    "llm": _named(
        "Language model", "the language model's own probability or, for several, their mean weighted by accuracy"
    ),
    "llm_from_fields": _named(
        "Language model, fields only",
        "its probability from the model's fields, without the further columns that it alone saw",
    ),
    "fused": DEFAULT_FUSION,
    "fitted": _named(
        "Fitted fusion",
        "the model and the language model combined by a rule that was fitted on other patients of this run, which is "
        "the rule that can be served",
    ),
    "llm_mean": _named(
        "Language model, mean answer", "the mean of its repeated answers, which a user who asks once does not get"
    ),
    "fused_mean": _named("Default fusion, mean answer", "the default fusion of that mean"),
    "prior": _named(
        "Prior alone", "the score that was written from the columns' descriptions, before any patient corrected it"
    ),
    "untaught": _named("Untaught model", "the same learners trained on the same patients, without the prior"),
    "esc_2019": _named(
        "ESC 2019 table", "the ESC's earlier table of pre-test probability (Juarez-Orozco et al., 2019)"
    ),
    "diamond_forrester": _named("Diamond-Forrester", "the table of Diamond and Forrester (1979)"),
}
_CLINIC_GUIDELINE = _named(
    "Guideline", "the risk-factor-weighted clinical likelihood of the ESC 2024 guideline (RF-CL; Winther et al., 2020)"
)
_REFERRED_GUIDELINE = _named(
    "Guideline", "the CAD Consortium's model for patients referred for angiography (Genders et al., 2012)"
)
_OWN_FUSION = _named("Strategy's answer", "the final probability that the strategy itself gave")
_POOLING_STRATEGIES = ("zero-shot", "few-shot", "panel", "agent")


def system_names(scored: ScoredRun) -> dict[str, SystemName]:
    manifest = scored.manifest
    names = _NAMES | {
        scored.served: _named("Taught model", _MODEL.meaning) if "untaught" in scored.rivals else _MODEL,
        "guideline": _CLINIC_GUIDELINE if manifest.setting == "clinic" else _REFERRED_GUIDELINE,
    }
    if manifest.method.strategy not in _POOLING_STRATEGIES:
        names["fused"] = _OWN_FUSION
    if manifest.method.gate:
        names["llm"] = _named("Gated language model", f"{names['llm'].meaning}, and the model's where it was not asked")
    names |= {name: _named(name, "a column of probabilities in the table") for name in scored.baselines}
    return {
        name: names.get(name) or _named(name, "one of the strategy's members or votes") for name in scored.probabilities
    }
