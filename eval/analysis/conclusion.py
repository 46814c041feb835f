"""The sentences that a reader must see before any table."""

from collections.abc import Mapping

from ...models.measures import FEWEST_FOR_A_TEST, Estimate
from ...models.wording import joined
from .summary import Summary, WeakSubgroup, pair_name
from .wording import in_full, in_parts, percent, standing

_NOTABLE_RATIO = 1.1
"""Observed against expected must differ by this factor, as well as beyond chance, to be called too high or too low."""
_NOTABLE_SLOPE = 1.25
_NEARLY_PERFECT_AUC = 0.99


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
    if summary.fusion_beats.get("llm") is not None:
        auc = summary.systems["llm"]["auc"]
        if (auc.value or 0) >= _NEARLY_PERFECT_AUC:
            sentences.append(
                f"The language model is nearly perfect, with an AUC of {in_full(auc)}. Check that it saw neither the "
                "outcome nor anything that was known only with it."
            )
    return sentences


def findings(summary: Summary) -> list[str]:
    """A short paragraph for each topic. With a language model, the first say whether fusion helped."""
    return [*headline(summary), *other_findings(summary)]


def headline(summary: Summary) -> list[str]:
    """Whether the fusion that this run would serve beat each of its parts, and the guideline."""
    if not summary.fusion_beats:
        return []
    called = {
        summary.roles.served: "the model",
        "llm": f"the {summary.titles['llm'].lower()}",
        "guideline": "the guideline",
    }
    tests = [
        standing("It", called[name], summary.comparisons[pair_name("fitted", name)])
        for name, beats in summary.fusion_beats.items()
        if beats is not None
    ]
    return [f"{_answer(summary, called)} {_which_fusion(summary)}", *tests]


def other_findings(summary: Summary) -> list[str]:
    if summary.is_incomplete:
        return [_performance(summary)]
    paragraphs = [
        _default_fusion(summary),
        " ".join(filter(None, [_performance(summary), _remedy(summary)])),
        _teaching(summary),
        " ".join(_against_others(summary)),
        _net_benefit(summary),
        " ".join(_weak_subgroups(summary)),
        "" if "fused" in summary.systems else "No language model was asked.",
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def _answer(summary: Summary, called: Mapping[str, str]) -> str:
    beats = summary.fusion_beats
    if None in beats.values():
        return f"Whether fusion helps cannot be tested: that takes {FEWEST_FOR_A_TEST} patients with each outcome."
    beaten = [called[name] for name in beats if beats[name]]
    lost_to = [called[name] for name in beats if _loses_to(summary, name)]
    level = [called[name] for name in beats if called[name] not in (*beaten, *lost_to)]
    failures = [f"lost to {joined(lost_to)}"] if lost_to else []
    if level:
        failures.append(f"was not shown to beat {joined(level, 'or')}")
    if not beaten:
        return f"Fusion {', and '.join(failures)}."
    if not failures:
        return f"Fusion beat {joined(beaten)}."
    return f"Fusion beat {joined(beaten)}, but {' and '.join(failures)}."


def _loses_to(summary: Summary, name: str) -> bool:
    """A rule that follows one part alone differs from it only in the folds, and not as it would be served."""
    gain = summary.comparisons[pair_name("fitted", name)]["auc"]
    return gain.is_beyond_chance and (gain.value or 0) < 0 and name != _only_part(summary)


def _only_part(summary: Summary) -> str | None:
    """The system that has all the weight in the rule that would be served, if one has."""
    weight = summary.weight
    if weight and not weight.fitted and not weight.findings_weight:
        return summary.roles.served
    if weight and weight.fitted == 1 and "llm_from_fields" not in summary.systems:
        return "llm"
    return None


def _which_fusion(summary: Summary) -> str:
    auc = summary.systems["fitted"]["auc"]
    text = "That is for the fitted fusion, which “heartfuse serve --run” serves"
    text += "." if auc.value is None else f", judged by its AUC of {in_full(auc)}."
    only_part = _only_part(summary)
    if only_part == "llm":
        return (
            f"{text} The language model earned all the weight in it, so it only recalibrates and bounds that "
            "judgement. Each fold does that a little differently, which can lower the pooled AUC."
        )
    if only_part and summary.weight:
        text += " The language model earned no weight in it, so it would serve the model's own probability."
        by_fold = summary.weight.by_fold
        if any(by_fold):
            text += (
                f" It did earn some in {sum(map(bool, by_fold))} of the {len(by_fold)} folds that test the rule, so "
                "these figures are not quite the model's."
            )
    return text


def _default_fusion(summary: Summary) -> str:
    if "fused" not in summary.systems:
        return ""
    who = f"The {summary.titles['fused'].lower()}, which is not fitted,"
    return standing(who, "the model", summary.comparisons[pair_name("fused", summary.roles.served)])


def _teaching(summary: Summary) -> str:
    if "untaught" not in summary.systems:
        return ""
    over_untaught, over_prior = (summary.comparisons[pair_name("ensemble", name)] for name in ("untaught", "prior"))
    return (
        f"{standing('The taught model', 'the untaught model', over_untaught)} "
        f"{standing('It', 'the prior alone', over_prior)}"
    )


def _calibration_in_words(metrics: dict[str, Estimate], outcome: str) -> str:
    """What follows a system's name, to give its calibration together with its discrimination."""
    ratio = metrics["observed_over_expected"]
    verdict = {1: "too low, with ", -1: "too high, with ", 0: ""}[_side_of_one(ratio, _NOTABLE_RATIO)]
    text = (
        f"predicts {percent(metrics['expected'].value)} on average where {percent(metrics['observed'].value)} have "
        f"{outcome}: {verdict}observed over expected {in_full(ratio, 'observed_over_expected')}."
    )
    if metrics["auc"].value is None:
        return f"{text} Too few patients have one of the outcomes for it to have an AUC."
    text += f" Its AUC is {in_full(metrics['auc'])}."
    slope = metrics["calibration_slope"]
    side = _side_of_one(slope, _NOTABLE_SLOPE)
    if side:
        fault = "too cautious" if side > 0 else "too extreme"
        text += f" Its probabilities are {fault}, with a calibration slope of {in_full(slope, 'calibration_slope')}."
    return text


def _performance(summary: Summary) -> str:
    who = f"In the {summary.setting} setting, the model" if summary.setting else "The model"
    metrics = summary.systems[summary.roles.served]
    text = (
        f"{who} {_calibration_in_words(metrics, summary.outcome)} It gives the probability that "
        f"{summary.outcome_meaning}."
    )
    if summary.setting and _side_of_one(metrics["observed_over_expected"], _NOTABLE_RATIO) > 0:
        text += " CT alone finds more narrowing, so if these outcomes were read from CT, that is a likely cause."
    return text


def _remedy(summary: Summary) -> str:
    metrics = summary.systems[summary.roles.served]
    other = summary.other_setting
    sentences: list[str] = []
    if other and other.fits_better:
        sentences.append(
            f"The {other.setting} setting would fit these patients better: it predicts {percent(other.expected.value)}"
            f", with a Brier score of {in_parts(other.brier).value} against {in_parts(metrics['brier']).value}. Use it "
            "only if that is where they were seen, since the advice follows the setting."
        )
    if summary.is_outside_test and _side_of_one(metrics["observed_over_expected"], _NOTABLE_RATIO):
        sentences.append("The command “heartfuse calibrate” can adjust the model for this site.")
    return " ".join(sentences)


def _against_others(summary: Summary) -> list[str]:
    roles = summary.roles
    others = {"guideline": "the guideline"} if "guideline" in roles.rivals else {}
    others |= {name: f"“{name}”" for name in roles.baselines}
    return [
        standing(
            "The model", called, summary.comparisons[pair_name(roles.served, name)], refits_site=summary.refits_site
        )
        for name, called in others.items()
    ]


def _weak_subgroups(summary: Summary) -> list[str]:
    """Those that the model serves much worse, and any more that fusion does."""
    named: set[tuple[str, str]] = set()
    sentences: list[str] = []
    for system in summary.roles.answers:
        who = f"The {summary.titles[system].lower()}"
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


def _net_benefit(summary: Summary) -> str:
    """What the served answer saves against testing everyone, and which systems do worse than that."""
    titles = summary.titles
    avoided = {
        name: summary.systems[name]["tests_avoided"] for name in summary.systems if name not in summary.roles.members
    }
    system = summary.roles.headline
    if summary.systems[system]["auc"].value is None:
        return ""
    sentences = [
        f"At a threshold of {summary.threshold:g}, the {titles[system].lower()} avoids a net "
        f"{in_full(avoided[system], 'tests_avoided')} tests for each 100 patients, against testing everyone."
    ]
    worse = {titles[name]: each for name, each in avoided.items() if (each.value or 0) < 0}
    if sure := [title for title, each in worse.items() if (each.high or 0) < 0]:
        sentences.append(f"Worse than testing everyone, by more than chance: {'; '.join(sure)}.")
    if unsure := [title for title in worse if title not in sure]:
        sentences.append(f"Worse than testing everyone, though within chance: {'; '.join(unsure)}.")
    if (summary.systems[system]["net_benefit"].value or 0) < 0:
        sentences.append(f"The {titles[system].lower()} does worse than testing no one.")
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
