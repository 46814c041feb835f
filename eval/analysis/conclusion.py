"""The sentences that a reader must see before any table."""

from ...models.measures import Estimate
from .summary import Summary, WeakSubgroup
from .wording import against, in_full, in_parts, percent, standing

_NOTABLE_RATIO = 1.1
"""Observed against expected must differ by this factor, as well as beyond chance, to be called too high or too low."""
_NOTABLE_SLOPE = 1.25


def alarms(summary: Summary) -> list[str]:
    """What puts the run's other figures in doubt."""
    sentences: list[str] = []
    if summary.is_incomplete:
        sentences.append(
            f"Answers are missing for {summary.unanswered:,} of {summary.asked:,} patients "
            f"({percent(summary.unanswered / summary.asked)}), so this run makes no claim about which system is better."
        )
    if summary.faithfulness and summary.faithfulness.is_unfaithful:
        sentences.append(
            f"{summary.faithfulness.headline} The fused figures rest on those calls, and not on the patients as "
            "recorded."
        )
    return sentences


def findings(summary: Summary) -> list[str]:
    """A short paragraph for each topic."""
    if summary.is_incomplete:
        return [_performance(summary)]
    paragraphs = [
        " ".join(filter(None, [_performance(summary), _remedy(summary)])),
        " ".join(_against_others(summary)),
        " ".join(_weak_subgroups(summary)),
        _fusion(summary),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _calibration_in_words(metrics: dict[str, Estimate], outcome: str) -> str:
    """What follows a system's name, to give its calibration together with its discrimination."""
    ratio = metrics["observed_over_expected"]
    verdict = {1: "too low, with ", -1: "too high, with ", 0: ""}[_side_of_one(ratio, _NOTABLE_RATIO)]
    text = (
        f"predicts {percent(metrics['expected'].value)} on average where {percent(metrics['observed'].value)} have "
        f"{outcome}: {verdict}observed over expected {in_full(ratio, 'observed_over_expected')}."
    )
    if metrics["auc"].value is None:
        return f"{text} It has no AUC, which takes patients with each outcome."
    text += f" Its AUC is {in_full(metrics['auc'])}."
    slope = metrics["calibration_slope"]
    side = _side_of_one(slope, _NOTABLE_SLOPE)
    if side:
        fault = "too cautious" if side > 0 else "too extreme"
        text += f" Its probabilities are {fault}, with a calibration slope of {in_full(slope, 'calibration_slope')}."
    return text


def _performance(summary: Summary) -> str:
    who = f"In the {summary.setting} setting, the model" if summary.setting else "The model"
    return f"{who} {_calibration_in_words(summary.systems[summary.roles.served], summary.outcome)}"


def _remedy(summary: Summary) -> str:
    metrics = summary.systems[summary.roles.served]
    other = summary.other_setting
    if other and other.fits_better:
        return (
            f"The {other.setting} setting would fit these patients better: it predicts {percent(other.expected.value)}"
            f", with a Brier score of {in_parts(other.brier).value} against {in_parts(metrics['brier']).value}."
        )
    if summary.is_outside_test and _side_of_one(metrics["observed_over_expected"], _NOTABLE_RATIO):
        return "The command “heartfuse calibrate” can adjust it for this site."
    return ""


def _against_others(summary: Summary) -> list[str]:
    roles = summary.roles
    others = {"guideline": "the guideline"} if "guideline" in roles.rivals else {}
    others |= {name: f"“{name}”" for name in roles.baselines}
    return [
        standing("The model", called, summary.comparisons[f"{roles.served} - {name}"], refits_site=summary.refits_site)
        for name, called in others.items()
    ]


def _weak_subgroups(summary: Summary) -> list[str]:
    """Those that the model serves much worse, and any more that fusion does."""
    named: set[tuple[str, str]] = set()
    sentences: list[str] = []
    for system, who in zip(summary.roles.answers, ["The model", "Fusion"], strict=False):
        weak = [each for each in summary.weak_subgroups[system] if (each.name, each.fault) not in named]
        named |= {(each.name, each.fault) for each in weak}
        sure = "; ".join(_weakness(summary, system, each) for each in weak if each.is_beyond_chance)
        unsure = "; ".join(_weakness(summary, system, each) for each in weak if not each.is_beyond_chance)
        if sure:
            sentences.append(f"{who} serves some patients much worse than the rest: {sure}.")
        if unsure:
            sentences.append(f"{who} did much worse for {unsure}; among so many subgroups, that could be chance.")
    return sentences


def _weakness(summary: Summary, system: str, weak: WeakSubgroup) -> str:
    metrics = summary.subgroups[weak.name].systems[system]
    if weak.fault == "discrimination":
        return f"“{weak.name}”, with an AUC of {metrics['auc'].value:.2f} against {weak.auc_of_the_rest:.2f}"
    expected = percent(metrics["expected"].value)
    return f"“{weak.name}”, with {expected} predicted and {percent(metrics['observed'].value)} observed"


def _fusion(summary: Summary) -> str:
    if "fused" not in summary.systems:
        return "No language model was asked."
    gain = summary.comparisons[f"fused - {summary.roles.served}"]["auc"]
    sentences = [f"Fusion {against('the model', gain)}."]
    if gain.p is None:
        return sentences[0]
    over_llm = summary.comparisons["fused - llm"]["auc"]
    llm = "gated LLM" if summary.gate and summary.gate.is_on else "LLM alone"
    if (over_llm.value or 0) < 0:
        sentences.append(f"The {llm} scores higher, and fusion {against('it', over_llm)}.")
    else:
        sentences.append(f"It {against(f'the {llm}', over_llm)}.")
    fused = summary.systems["fused"]
    mean = percent(fused["expected"].value)
    sentences.append(f"Fusion predicts {mean} on average, with an AUC of {in_full(fused['auc'])}.")
    return " ".join(sentences)


def _side_of_one(estimate: Estimate, factor: float) -> int:
    """1 or -1 where a ratio is above or below 1 by this factor and beyond chance; otherwise 0."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return 0
    if estimate.low > 1 and estimate.value > factor:
        return 1
    if estimate.high < 1 and estimate.value < 1 / factor:
        return -1
    return 0
