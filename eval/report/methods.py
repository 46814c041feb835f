"""The methods of a run or a comparison, written from its own records so that a paper can use them as they are."""

import json
from collections.abc import Iterable

from ...models.measures import POWER
from ...models.version import VERSION
from ...models.wording import joined
from ...prompts import Templates
from ..analysis import (
    DEFAULT_FUSION,
    MUCH_LARGER_ODDS_ERROR,
    MUCH_LOWER_AUC,
    Comparison,
    Pairing,
    Summary,
    percent,
    predictions_of,
    system_names,
)
from ..llm.usage import as_money
from ..runs import Manifest, Run
from .prose import for_one_patient, repeats_in_words, rule_in_words, snapshots_in_words

_STATISTICS = (
    "Discrimination was measured by the area under the ROC curve (AUC), with DeLong's variance. Calibration was "
    "measured by observed over expected, by the slope and intercept of a logistic regression on the predicted "
    "log-odds, and by a curve from the same regression on a restricted cubic spline (four knots, or three with under "
    "100 of either outcome, and fewer where those could not be fitted). The 95% intervals are Wilson's for the AUC, "
    "the Brier score and proportions, by the log method for ratios, and from sandwich errors for the rest. Repeated "
    "rows and one person's rows counted as one observation. Systems were compared on the same patients by two-sided "
    "Wald tests at the 5% level, with no adjustment for their number. The smallest difference that could have been "
    f"shown is the one with {POWER:.0%} power at the observed standard error. Intervals cover the choice of test "
    "patients, and not the fitting of the model."
)
_SHRINKAGE = "The language model's log-odds were given an intercept and a slope, shrunk towards 0 and 1."
_STEPS = {
    "clinic": (
        "In this setting the probability starts from the risk-factor-weighted clinical likelihood of the ESC 2024 "
        "guideline. The ensemble contributes only the evidence of blood pressure, blood tests, the resting ECG and the "
        "exercise test. Imaging counts by published likelihood ratios."
    ),
    "angiography": (
        "In this setting the probability starts from the ensemble's. Risk factors and a calcium score count by the "
        "CAD Consortium's weights, and imaging by published likelihood ratios."
    ),
}
_STRATEGIES = {
    "zero-shot": "the language model judged each patient alone, with no examples",
    "few-shot": "the language model judged each patient after some solved examples",
    "panel": (
        "each language model judged each patient alone, and their probabilities were averaged by their accuracy in "
        "other patients"
    ),
    "meta": (
        "one language model advised, and an arbiter that saw this advice and the model's probability gave the final "
        "answer"
    ),
    "paper-fusion": (
        "the model, a zero-shot panel and a few-shot panel were averaged by their accuracy in other patients"
    ),
    "agent": "the language model called heartfuse's tools itself, and its answer was what the fusion tool returned",
}
_LEARNERS = {
    "catboost": "CatBoost",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "adaboost": "AdaBoost",
    "random_forest": "a random forest",
    "logistic": "logistic regression",
    "naive_bayes": "naive Bayes",
    "svm": "a support vector machine",
    "mlp": "a multilayer perceptron",
    "knn": "k-nearest neighbours",
    "taught": "a logistic regression shrunk towards the prior",
}
"""The others read well without their underscores."""
_SUBSETS = {"dev": "a fixed, stratified third kept for development", "final": "the two thirds not used in development"}
_FINGERPRINT_LENGTH = 12


def methods(run: Run, summary: Summary) -> list[str]:
    """A paragraph for each topic."""
    topics = {
        "Patients": _patients(run.manifest, summary),
        "Model": _model(run.manifest, summary),
        "Language model": _language_models(run, summary),
        "Fusion": _fusion(run.manifest, summary),
        "Statistical analysis": [*_statistics(summary.threshold), _subgroups(summary)],
        "Limitations": [*(run.manifest.training.limits if run.manifest.training else ()), *run.manifest.notes],
    }
    return [f"{topic}. {_paragraph(sentences)}" for topic, sentences in topics.items() if sentences]


def comparison_methods(comparison: Comparison, pairing: Pairing) -> list[str]:
    first = next(iter(predictions_of(pairing, comparison.compared).values()))
    paragraphs = [
        f"We used heartfuse {VERSION} to compare {len(comparison.compared)} systems on the {comparison.n:,} patients "
        f"whom they shared, of whom {percent(float(first.outcomes.mean()))} had the outcome."
    ]
    for label, run in pairing.runs.items():
        manifest = run.manifest
        names = system_names(run)
        shown = [
            f"“{each.title}” is {names[each.system].meaning}."
            for each in comparison.compared.values()
            if each.run == label
        ]
        asked = f"Its judgements came from “{', '.join(manifest.models)}”." if manifest.models else ""
        tested = f"The run “{label}” tested {_which_model(manifest)}."
        paragraphs.append(_paragraph([tested, *_training(manifest), _held_out(manifest), asked, *shown]))
    return [*paragraphs, _paragraph(_statistics(first.threshold))]


def _paragraph(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _patients(manifest: Manifest, summary: Summary) -> list[str]:
    selection = manifest.design
    sentences: list[str] = []
    if summary.flow and summary.flow.exclusions:
        excluded = [f"{each.count:,} who {each.reason}" for each in summary.flow.exclusions]
        sentences.append(f"Of the table's {summary.flow.rows:,} rows, we left out {joined(excluded)}.")
    elif summary.flow:
        sentences.append("No row of the table was left out.")
    observed = percent(summary.systems[summary.roles.served]["observed"].value)
    sentences.append(f"We tested {summary.n:,} patients, of whom {observed} had {summary.outcome}.")
    if selection.subset in _SUBSETS:
        sentences.append(f"They came from {_SUBSETS[selection.subset]}.")
    if selection.limit:
        sentences.append(f"They were a stratified sample of at most {selection.limit:,}, with seed {selection.seed}.")
    if summary.complete_cases.n == summary.n:
        return [*sentences, "None had a gap in the fields that were recorded."]
    with_gaps = summary.n - summary.complete_cases.n
    sentences.append(f"Of these, {with_gaps:,} had a gap in some field, and were scored from their other fields.")
    if summary.complete_cases.systems:
        sentences.append(f"The analysis was repeated in the {summary.complete_cases.n:,} patients with no gaps.")
    return sentences


def _model(manifest: Manifest, summary: Summary) -> list[str]:
    others = [name for name in summary.systems if name in ("ensemble", *summary.roles.rivals, *summary.roles.baselines)]
    return [
        f"We evaluated {_which_model(manifest)}, with heartfuse {manifest.heartfuse}.",
        f"It gives the probability that {summary.outcome_meaning}.",
        *_training(manifest),
        _held_out(manifest),
        *(
            f"“{summary.names[name].title}” is {summary.names[name].meaning}."
            for name in others
            if name != summary.roles.served
        ),
    ]


def _which_model(manifest: Manifest) -> str:
    path = manifest.design.model
    model = f"the model “{path.name}”" if path else "heartfuse's embedded model"
    if not path and manifest.design.data and not manifest.design.test:
        model = "a model trained on these data"
    setting = f" in the {manifest.setting} setting" if manifest.setting else ""
    return f"{model} (fingerprint {manifest.model_sha256[:_FINGERPRINT_LENGTH]}){setting}"


def _training(manifest: Manifest) -> list[str]:
    training = manifest.training
    if training is None:
        return []
    learners = joined([_LEARNERS.get(name, name.replace("_", " ")) for name in training.learners])
    for_a_fold = " for each held-out part, on average" if manifest.validation == "split" else ""
    sentences = [f"Its ensemble's learners were {learners}, trained on {training.patients:,} patients{for_a_fold}."]
    if training.prior_credit:
        sentences.append(
            "They were taught by a prior: a risk score written from the descriptions of the columns, which the "
            f"training patients then corrected. {training.prior_credit}"
        )
    if manifest.setting:
        sentences.append(_STEPS[manifest.setting])
    if site := training.site:
        sentences.append(
            f"Before imaging, its log-odds were recalibrated on {site.patients:,} patients of one site, with an "
            f"intercept of {site.intercept:z.2f} and a slope of {site.slope:.2f}."
        )
    return sentences


def _held_out(manifest: Manifest) -> str:
    if manifest.is_outside_test:
        return f"This was an {manifest.split}, and the model was not refitted."
    if manifest.refits_site:
        return f"This was a {manifest.split}: each patient was scored with a site update that was fitted without them."
    return (
        f"The split was {manifest.split}: each patient was scored by a model whose imputation, calibration and "
        "cut-offs were all fitted without them."
    )


def _language_models(run: Run, summary: Summary) -> list[str]:
    manifest = run.manifest
    if manifest.source == "none":
        return []
    if manifest.source == "endpoint":
        sentences = _how_they_were_asked(run, summary)
    else:
        sentences = [f"Its probabilities had been recorded beforehand, as “{', '.join(manifest.models)}”."]
    if manifest.method.notes:
        sentences.append(f"It saw only the note in the column {manifest.method.notes}, and filled the fields itself.")
    elif manifest.design.context:
        sentences.append(f"It alone also saw these columns: {', '.join(manifest.design.context)}.")
    if manifest.method.gate:
        sentences.append(f"Only the {summary.asked:,} patients with an uncertain verdict were asked about.")
    if summary.withheld:
        sentences.append(
            f"The endpoint withheld its answer for {summary.withheld:,} patients, who were left out of the language "
            "model's own figures."
        )
    if missing := max(summary.unanswered - summary.withheld, 0):
        sentences.append(f"It failed for {missing:,} patients, which counted as a wrong call and a probability of 0.5.")
    if summary.unanswered:
        return [*sentences, "Fusion used the answers that there were, and with none gave the model's own probability."]
    return [*sentences, "No answer was missing for a tested patient."]


def _how_they_were_asked(run: Run, summary: Summary) -> list[str]:
    manifest = run.manifest
    prompting = manifest.method
    how = f": {_STRATEGIES[prompting.strategy]}" if prompting.strategy in _STRATEGIES else ""
    sentences = [
        f"On {manifest.created[:10]} we asked {joined(list(manifest.models))} about each patient, with the outcome "
        "hidden.",
        snapshots_in_words(manifest.usage),
        f"We used the {prompting.strategy} strategy{how}.",
    ]
    if any(each.examples for each in run.judgements):
        sentences.append(f"Prompts with examples showed {prompting.shots} {prompting.examples} training patients.")
    if manifest.population:
        sentences.append(f"The population was described to it as follows: “{manifest.population}”")
    sentences.append(_prompts(manifest))
    for model, parameters in manifest.sent.items():
        listed = ", ".join(f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items())
        sentences.append(f"The requests to {model} set {listed}, and left the rest to the provider.")
    return [*sentences, repeats_in_words(summary), _tokens(manifest), for_one_patient(summary)]


def _prompts(manifest: Manifest) -> str:
    prompts = f"The prompts (fingerprint {(manifest.prompts_sha256 or '')[:_FINGERPRINT_LENGTH]})"
    if manifest.tuned_on:
        return f"{prompts} had been tuned automatically on {manifest.tuned_on:,} patients, none of whom was tested."
    if manifest.prompts == Templates().texts():
        return f"{prompts} were heartfuse's own, and were not tuned on these patients."
    return f"{prompts} are stored with the run, which records no automatic tuning of them."


def _tokens(manifest: Manifest) -> str:
    usage = manifest.usage
    if usage.prompt_tokens is None:
        return ""
    reasoning = f", of which {usage.reasoning_tokens:,} were reasoning" if usage.reasoning_tokens else ""
    text = (
        f"The answers took {usage.prompt_tokens:,} input and {usage.completion_tokens or 0:,} output tokens{reasoning}."
    )
    if usage.cost is None:
        return text
    price = manifest.chat and manifest.chat.price
    source = f"at {price.input:g} and {price.output:g} for a million of each" if price else "by the endpoint's count"
    return f"{text} They cost {as_money(usage.cost)}, {source}."


def _fusion(manifest: Manifest, summary: Summary) -> list[str]:
    weight = summary.weight
    if weight is None:
        return []
    sentences = [
        "Fusion is a weighted mean of the model's log-odds and the language model's, which are bounded so that a "
        "claim of certainty cannot overrule the model."
    ]
    if summary.titles["fused"] == DEFAULT_FUSION:
        sentences.append("The default fusion gives the two equal weight.")
    if "llm_from_fields" in summary.systems:
        sentences.append(
            "The language model gave one probability from the model's fields and one from everything that it saw. "
            "The first was pooled, and the weighted difference between the two was then added."
        )
    return [
        *sentences,
        "In the fitted fusion, the language model's weight stayed at 0 unless a one-sided score test at the 1% level "
        "showed that it added information, and was then chosen by log loss. The rule was cross-fitted, so that no "
        "patient was scored by a rule that had seen their outcome.",
        _SHRINKAGE if manifest.heartfuse_run_format >= 3 else "",
        rule_in_words(summary, weight),
    ]


def _statistics(threshold: float) -> list[str]:
    return [
        _STATISTICS,
        f"Sensitivity, specificity, predictive values, likelihood ratios and net benefit took a probability of "
        f"{threshold:g} or more as positive. Decision curves give the net benefit at other thresholds, with pointwise "
        "intervals.",
    ]


def _subgroups(summary: Summary) -> str:
    if not summary.subgroups:
        return ""
    return (
        f"A subgroup was named as served much worse if its AUC was {MUCH_LOWER_AUC:g} lower than the other patients', "
        f"or its predicted odds were {MUCH_LARGER_ODDS_ERROR:g} times further from those observed, with p < 0.05 "
        "after Bonferroni's correction for the number of tests."
    )
