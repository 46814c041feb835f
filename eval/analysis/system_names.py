"""What a reader is told that each system is called, and what it is."""

from ...models.record import Record
from .scored_run import ScoredRun

DEFAULT_FUSION = "Default fusion"
_SERVED = "the probability that heartfuse's tools give a patient, with no language model"
_NAMES = {
    "ensemble": ("Ensemble alone", "what the trained learners say, before a published model or a site's calibration"),
    "llm": ("Language model", "the language model's own probability or, for several, their mean weighted by accuracy"),
    "llm_from_fields": ("Language model, fields only", "its probability without the further columns that it saw"),
    "fused": (DEFAULT_FUSION, "the model and the language model combined with nothing fitted"),
    "fitted": ("Fitted fusion", "the model and the language model combined by a rule fitted on the other patients"),
    "llm_mean": ("Language model, mean answer", "the mean of its answers, which a user who asks once does not get"),
    "fused_mean": ("Default fusion, mean answer", "the default fusion of that mean"),
    "prior": ("Prior alone", "the score written from the columns' descriptions, before any patient corrected it"),
    "untaught": ("Untaught model", "the same learners trained on the same patients, without the prior"),
    "esc_2019": ("ESC 2019 table", "the ESC's earlier table of pre-test probability (Juarez-Orozco et al., 2019)"),
    "diamond_forrester": ("Diamond-Forrester", "the table of Diamond and Forrester (1979)"),
}
_IN_CLINIC = "the risk-factor-weighted clinical likelihood of the ESC 2024 guideline (RF-CL; Winther et al., 2020)"
_REFERRED = "the CAD Consortium's model for patients referred for angiography (Genders et al., 2012)"
_POOLING_STRATEGIES = ("zero-shot", "few-shot", "panel", "agent")


class SystemName(Record):
    title: str
    meaning: str
    """It follows the title and "is"."""


def system_names(scored: ScoredRun) -> dict[str, SystemName]:
    manifest = scored.manifest
    names = {name: (name, "one of the strategy's members or votes") for name in scored.probabilities} | _NAMES
    names |= {name: (name, "a column of probabilities in the table") for name in scored.baselines}
    names[scored.served] = ("Taught model" if "untaught" in scored.rivals else "Model", _SERVED)
    if "guideline" in scored.rivals:
        names["guideline"] = ("Guideline", _IN_CLINIC if manifest.setting == "clinic" else _REFERRED)
    if manifest.method.strategy not in _POOLING_STRATEGIES:
        names["fused"] = ("Strategy's answer", "the final probability that the strategy gave")
    if manifest.method.gate:
        names["llm"] = ("Gated language model", "its probability where it was asked, and elsewhere the model's")
    return {
        system: SystemName(title=title, meaning=meaning)
        for system, (title, meaning) in names.items()
        if system in scored.probabilities
    }
