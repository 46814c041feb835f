"""Remarks on how the language model did, beside the tables."""

from ...models.wording import joined
from ..analysis import Summary, Weight, in_full, in_parts, percent
from ..llm.usage import Usage, as_money


def llm_findings(summary: Summary) -> dict[str, str]:
    """What a summary says about the language model beside its tables, by topic."""
    topics = {
        "Failures": _failures(summary),
        "Faithfulness": _faithfulness(summary),
        "Weight": _weight(summary),
        "Gate": _gate(summary),
        "Memorisation": _memorisation(summary),
        "Repeats": repeats_in_words(summary),
        "Snapshots": snapshots_in_words(summary.usage),
        "Usage": " ".join(filter(None, [usage_in_words(summary.usage), for_one_patient(summary)])),
    }
    return {topic: text for topic, text in topics.items() if text}


def _failures(summary: Summary) -> str:
    if not summary.failure_causes:
        return ""
    cause, count = next(iter(summary.failure_causes.items()))
    withheld = ""
    if summary.withheld:
        withheld = (
            f" The endpoint withheld the answer for {summary.withheld:,} of them, who are left out of that model's "
            "figures instead."
        )
    return (
        f"{summary.failures:,} of {summary.n:,} patients lack an answer. A missing answer counts as a wrong call for "
        f"its model, and fusion goes on without it.{withheld} The commonest cause ({count:,} of "
        f"{sum(summary.failure_causes.values()):,} failed questions): {cause}"
    )


def _faithfulness(summary: Summary) -> str:
    """That of an unfaithful run is in its headline instead."""
    faithfulness = summary.faithfulness
    return "" if faithfulness is None or faithfulness.is_unfaithful else faithfulness.counts_in_words


def _weight(summary: Summary) -> str:
    weight = summary.weight
    if weight is None or summary.is_incomplete:
        return ""
    low, high = min(weight.by_fold), max(weight.by_fold)
    used = f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
    text = f"{rule_in_words(summary, weight)} Each patient was scored with a weight fitted on other patients ({used})."
    if low == 0 or weight.fitted == 0:
        text += " A weight is 0 until enough answers show that the language model improves on the model."
    return text


def rule_in_words(summary: Summary, weight: Weight) -> str:
    text = f"Fitted on all patients, the language model's weight was {weight.fitted:.2f}."
    if "llm_from_fields" in summary.systems:
        text += f" What the further columns changed in its judgement had the weight {weight.findings_weight:.2f}."
    if weight.llm_bias or weight.llm_slope != 1:
        intercept = f"{-weight.llm_bias:z.2f}"
        text += (
            f" Its log-odds were recalibrated with an intercept of {intercept} and a slope of {weight.llm_slope:.2f}."
        )
    return text


def _gate(summary: Summary) -> str:
    gate = summary.gate
    if gate is None:
        return ""
    saved = f"the calls for {gate.calls_saved:,} of {summary.n:,} patients ({gate.calls_saved / summary.n:.0%})"
    if gate.is_on:
        text = f"Asking only where the model is uncertain saved {saved}. For them every system gives its answer."
    else:
        text = f"Asking only where the model is uncertain would save {saved}."
    if summary.is_incomplete:
        return text
    if gate.cost:
        auc = in_full(gate.cost["auc"])
        return f"{text} Its effect on fusion: AUC {auc}, accuracy {in_full(gate.cost['accuracy'])}."
    return (
        f"{text} That answer is wrong for {gate.ensemble_errors:,}, so the gate cost at most "
        f"{gate.ensemble_errors / summary.n:.3f} in accuracy. A run without the gate measures the cost."
    )


def _memorisation(summary: Summary) -> str:
    check = summary.memorisation
    if check is None:
        return ""
    drop = check.llm["auc"]
    if drop.p is None or summary.is_incomplete:
        verdict = "There are too few answers to judge that."
    elif drop.is_beyond_chance and (drop.value or 0) < min(check.ensemble["auc"].value or 0, 0):
        verdict = (
            "The drop is more than chance: the language model may recall these patients, or depend on the wording."
        )
    else:
        verdict = "That is no sign of recall, though it does not rule recall out."
    text = (
        f"Reworded and slightly perturbed, the language model's AUC changes by {in_full(drop)}, and the ensemble's by "
        f"{in_full(check.ensemble['auc'])}. {verdict}"
    )
    if check.failures:
        text += f" {check.failures:,} reworded patients failed."
    return text


def repeats_in_words(summary: Summary) -> str:
    if summary.repeat_spread is None:
        return ""
    text = f"Repeated answers about one patient spanned {summary.repeat_spread:.3f} on average."
    repeats = summary.repeats
    if repeats is None:
        return f"{text} Their mean was used."
    text += f" Of the {repeats.count} answers, the first gave the main figures, since a user gets one."
    if aucs := [auc for auc in repeats.auc["llm"] if auc is not None]:
        of_mean = in_parts(summary.systems["llm_mean"]["auc"]).value
        text += f" Single answers had an AUC from {min(aucs):.3f} to {max(aucs):.3f}, and their mean had {of_mean}."
    if repeats.same_call is not None:
        text += f" Two answers about one patient made the same call {percent(repeats.same_call)} of the time."
    if repeats.intraclass_correlation is not None:
        text += f" The intraclass correlation of single answers was {repeats.intraclass_correlation:.2f}."
    return text


def snapshots_in_words(usage: Usage) -> str:
    return " ".join(
        f"The replies for {model} came from {joined([f'{name} ({count:,})' for name, count in counts.items()])}."
        for model, counts in usage.snapshots.items()
    )


def usage_in_words(usage: Usage) -> str:
    if not usage.requests and not usage.from_cache:
        return ""
    return (
        f"{usage} The endpoint gave no cost, and no price was given."
        if usage.cost is None and usage.prompt_tokens
        else str(usage)
    )


def for_one_patient(summary: Summary) -> str:
    if summary.seconds_a_patient is None:
        return ""
    text = f"The replies about one patient took {summary.seconds_a_patient:.2f} s on average"
    if summary.cost_a_patient is None:
        return f"{text}."
    return f"{text}, and cost {as_money(summary.cost_a_patient)}."
