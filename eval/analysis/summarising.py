"""From every system's probabilities to the summary of a run: overall, by category of risk and by subgroup."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...models.arrays import Bools, Ints, logit, reported, sigmoid
from ...models.guidelines import CATEGORIES, category_positions
from ...models.measures import (
    METRICS,
    SIGNIFICANCE,
    Predicted,
    estimate,
    estimates,
    fit_intercept,
    is_testable,
    paired_differences,
    share,
    standard_error,
    two_sided_p,
    with_interval,
)
from ...models.schema import Outcome, spelling_key
from ...models.scoring import VERDICTS
from ..folds import verdict_positions
from ..runs import Manifest
from ..strategies import Judgement
from .conclusion import alarms, findings
from .faithfulness import measure_faithfulness
from .summary import (
    CategoryFigures,
    Differences,
    Gate,
    Memorisation,
    OtherSetting,
    Roles,
    Subgroup,
    Summary,
    WeakSubgroup,
    Weight,
)
from .systems import ScoredRun

MOST_UNANSWERED = 0.1
"""The share of the patients asked about. Past it, a run makes no claim."""

MUCH_LOWER_AUC = 0.1
MUCH_LARGER_ODDS_ERROR = 1.5
"""As far as from 50% to 60%."""
FEWEST_IN_A_SUBGROUP = 20


def summarise(scored: ScoredRun) -> Summary:
    manifest = scored.manifest
    roles = Roles(
        served=scored.served,
        final=scored.final,
        rivals=scored.rivals,
        baselines=scored.baselines,
        members=scored.members,
    )
    # The served system first, and a strategy's own systems last.
    served_first = dict.fromkeys([roles.served, *scored.probabilities])
    systems = sorted(served_first, key=lambda name: name in roles.members)
    groups = scored.patients.subgroups()
    summary = Summary(
        title=_title(manifest),
        split=manifest.split,
        is_outside_test=manifest.is_outside_test,
        refits_site=manifest.refits_site,
        setting=manifest.setting,
        outcome=_outcome_in_words(manifest.cohort_schema.outcome),
        threshold=manifest.design.threshold,
        n=len(scored.patients),
        asked=sum(map(bool, scored.judgements)),
        failures=sum(map(bool, scored.errors)),
        unanswered=sum(map(_lacks_an_answer, scored.judgements)),
        is_incomplete=is_incomplete(scored),
        roles=roles,
        systems={name: estimates(scored.predicted(name)) for name in systems},
        comparisons=_comparisons(scored),
        categories={name: _system_categories(scored, name) for name in roles.answers},
        subgroups={
            name: _subgroup(scored, members, [each for each in systems if each not in roles.members])
            for name, members in groups.items()
        },
        weak_subgroups={name: weak_subgroups(scored.predicted(name), groups) for name in roles.answers},
        other_setting=_other_setting(scored),
        faithfulness=measure_faithfulness([each for judgements in scored.judgements for each in judgements]),
        weight=_weight(scored),
        gate=_gate(scored),
        memorisation=_memorisation(scored),
        repeat_spread=_repeat_spread(scored),
        failure_causes=dict(Counter(each.error for each in scored.run.judgements if each.error).most_common()),
        usage=manifest.usage,
        notes=manifest.notes,
    )
    return summary.model_copy(update={"conclusion": " ".join([*alarms(summary), *findings(summary)])})


def is_incomplete(scored: ScoredRun) -> bool:
    asked = [judgements for judgements in scored.judgements if judgements]
    return sum(map(_lacks_an_answer, asked)) > MOST_UNANSWERED * len(asked)


def _lacks_an_answer(judgements: list[Judgement]) -> bool:
    """Whether some model failed in every repeat."""
    failed = {(each.model, each.role) for each in judgements if each.error}
    return bool(failed - {(each.model, each.role) for each in judgements if not each.error})


def _title(manifest: Manifest) -> str:
    models = ", ".join(manifest.models)
    if manifest.source == "none":
        return "The model alone"
    title = f"{manifest.method.strategy} with {models}" if manifest.source == "endpoint" else f"The model and {models}"
    return f"{title}, gated" if manifest.method.gate else title


def _outcome_in_words(outcome: Outcome) -> str:
    """An inferred schema has only a column's header for a label, which does not read as the name of a disease."""
    if spelling_key(outcome.label) == spelling_key(outcome.name):
        return f"the outcome ({outcome.label})"
    return outcome.label


def _comparisons(scored: ScoredRun) -> dict[str, Differences]:
    served = scored.served
    pairs = [
        *((served, other) for other in [*scored.rivals, *scored.baselines, "ensemble"]),
        *(("fused", other) for other in [served, "ensemble", "llm", "guideline", *scored.baselines]),
        *(("llm", other) for other in [served, "ensemble"]),
        *(("fitted", other) for other in [served, "ensemble", "fused"]),
    ]
    return {
        f"{first} - {second}": paired_differences(scored.predicted(first), scored.predicted(second))
        for first, second in dict.fromkeys(pairs)
        if first != second and {first, second} <= scored.probabilities.keys()
    }


def _system_categories(scored: ScoredRun, system: str) -> dict[str, CategoryFigures]:
    predicted = scored.predicted(system)
    if scored.manifest.setting:
        return categories(predicted, category_positions(predicted.filled), CATEGORIES)
    folds = scored.run.cases.folds[scored.case_numbers]
    verdicts = verdict_positions(scored.patients, predicted.filled, folds, scored.manifest.cuts)
    return categories(predicted, verdicts, VERDICTS)


def _subgroup(scored: ScoredRun, members: Bools, systems: list[str]) -> Subgroup:
    return Subgroup(
        n=int(members.sum()),
        prevalence=float(scored.patients.outcomes[members].mean()),
        systems={name: estimates(scored.predicted(name).take(members)) for name in systems},
    )


def _other_setting(scored: ScoredRun) -> OtherSetting | None:
    probabilities = scored.run.cases.other_setting
    if probabilities is None:
        return None
    own = scored.predicted(scored.served)
    other = replace(own, probabilities=reported(probabilities[scored.case_numbers]))
    return OtherSetting(
        setting="angiography" if scored.manifest.setting == "clinic" else "clinic",
        expected=estimate("expected", other),
        brier=estimate("brier", other),
        brier_difference=paired_differences(other, own)["brier"],
    )


def _weight(scored: ScoredRun) -> Weight | None:
    rule = scored.systems.rule
    if rule is None:
        return None
    return Weight(
        fitted=rule.llm_weight,
        findings_weight=rule.findings_weight,
        llm_bias=rule.llm_bias,
        llm_slope=rule.llm_slope,
        by_fold=[each.llm_weight for each in scored.systems.fold_rules],
    )


def _gate(scored: ScoredRun) -> Gate | None:
    if scored.manifest.source == "none":
        return None
    cases = scored.run.cases
    cost = None
    if len({each.case for each in scored.run.judgements}) == len(cases):
        cost = scored.difference(scored.fused_with_gate(True), scored.fused_with_gate(False))
    is_sure = ~cases.uncertain[cases.tested]
    is_wrong = scored.predicted(scored.served).calls != scored.patients.outcomes
    return Gate(
        is_on=scored.manifest.method.gate,
        calls_saved=int(is_sure.sum()),
        ensemble_errors=int((is_sure & is_wrong).sum()),
        cost=cost,
    )


def _memorisation(scored: ScoredRun) -> Memorisation | None:
    cases = scored.run.cases
    if cases.reworded_ensemble is None or scored.reworded_llm is None:
        return None
    return Memorisation(
        llm=scored.difference(scored.reworded_llm, scored.probabilities["llm"]),
        ensemble=scored.difference(cases.reworded_ensemble[cases.tested], scored.probabilities["ensemble"]),
        failures=len({each.case for each in scored.run.judgements if each.reworded and each.error}),
    )


def _repeat_spread(scored: ScoredRun) -> float | None:
    answers = defaultdict[object, list[float]](list)
    for each in scored.run.judgements:
        if each.probability is not None:
            answers[each.case, each.model, each.role, each.reworded].append(each.probability)
    gaps = [max(repeats) - min(repeats) for repeats in answers.values() if len(repeats) > 1]
    return sum(gaps) / len(gaps) if gaps else None


def categories(predicted: Predicted, positions: Ints, names: Sequence[str]) -> dict[str, CategoryFigures]:
    """`positions` gives each patient's place among the names. An empty category is kept."""
    found: dict[str, CategoryFigures] = {}
    for position, name in enumerate(names):
        members = positions == position
        inside = predicted.take(members)
        found[name] = CategoryFigures(
            n=len(inside),
            share=with_interval(share(members), predicted),
            observed=estimate("observed", inside),
            expected=estimate("expected", inside).value,
        )
    return found


def weak_subgroups(predicted: Predicted, subgroups: Mapping[str, Bools]) -> list[WeakSubgroup]:
    """Those served much worse than the other patients, surest first. Among so many tests, some may be chance."""
    tested = {
        name: members
        for name, members in subgroups.items()
        if min(members.sum(), (~members).sum()) >= FEWEST_IN_A_SUBGROUP
    }
    weak: list[WeakSubgroup] = []
    tests = (_poor_discrimination, _poor_calibration)
    for name, members in tested.items():
        for find in tests:
            found = find(name, predicted, members)
            if found and found.p < SIGNIFICANCE:
                p = min(found.p * len(tests) * len(tested), 1)
                weak.append(found.model_copy(update={"p": p}))
    return sorted(weak, key=lambda each: each.p)


def _poor_discrimination(name: str, predicted: Predicted, members: Bools) -> WeakSubgroup | None:
    inside = predicted.take(members)
    outside = predicted.take(~members)
    if not is_testable(inside) or not is_testable(outside):
        return None
    own = METRICS["auc"].measure(inside)
    rest = METRICS["auc"].measure(outside)
    if rest.value - own.value < MUCH_LOWER_AUC:
        return None
    influence = np.zeros(len(predicted))
    influence[members] = own.influence
    influence[~members] = -rest.influence
    p = two_sided_p(own.value - rest.value, standard_error(influence, predicted))
    return WeakSubgroup(name=name, fault="discrimination", auc_of_the_rest=rest.value, p=p)


def _poor_calibration(name: str, predicted: Predicted, members: Bools) -> WeakSubgroup | None:
    """A score test of one calibration intercept for everyone, which holds even where a group has only one outcome."""
    excess = _odds_error(predicted.take(members)) / _odds_error(predicted.take(~members))
    if excess < MUCH_LARGER_ODDS_ERROR:
        return None
    shift = fit_intercept(predicted.outcomes, predicted.filled)
    if not shift:
        return None
    shifted = sigmoid(logit(predicted.filled) + shift.value)
    variances = shifted * (1 - shifted)
    contrast = members - variances[members].sum() / variances.sum()
    scores = contrast * (predicted.outcomes - shifted)
    # The robust error alone is too small in a group that happens to have no case.
    error = max(standard_error(scores, predicted), math.sqrt(variances @ contrast**2))
    return WeakSubgroup(name=name, fault="calibration", p=two_sided_p(float(scores.sum()), error))


def _odds_error(predicted: Predicted) -> float:
    """The factor, 1 or more, between the observed odds and the expected."""
    observed = (predicted.outcomes.sum() + 0.5) / (len(predicted) + 1)
    return math.exp(abs(logit(float(observed)) - logit(float(predicted.filled.mean()))))
