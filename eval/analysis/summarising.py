"""From every system's probabilities to the summary of a run: overall, by category of risk and by subgroup."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from ...models.arrays import Bools, reported
from ...models.guidelines import CATEGORIES, category_positions
from ...models.measures import estimate, estimates, paired_difference
from ...models.schema import Outcome, embedded_schema
from ...models.scoring import VERDICTS
from ..runs import Manifest
from ..strategies import Judgement
from .answer_sets import LEADING, REWORDED
from .conclusion import alarms, findings
from .faithfulness import measure_faithfulness
from .groups import categories, weak_subgroups
from .repeats import measure_repeats, repeat_spread
from .scored_run import ScoredRun
from .summary import (
    CategoryFigures,
    CompleteCases,
    Differences,
    Flow,
    Gate,
    Memorisation,
    OtherSetting,
    Roles,
    Subgroup,
    Summary,
    Weight,
    pair_name,
)
from .system_names import system_names

MOST_UNANSWERED = 0.1
"""The share of the patients asked about. Past it, a run makes no claim."""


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
    main_systems = [name for name in systems if name not in roles.members]
    names = system_names(scored)
    groups = scored.patients.subgroups()
    comparisons = _comparisons(scored)
    summary = Summary(
        title=manifest.title,
        split=manifest.split,
        is_outside_test=manifest.is_outside_test,
        refits_site=manifest.refits_site,
        setting=manifest.setting,
        outcome=_outcome_in_words(manifest.cohort_schema.outcome),
        outcome_meaning=manifest.cohort_schema.outcome.meaning,
        threshold=manifest.design.threshold,
        n=len(scored.patients),
        asked=sum(map(bool, scored.judgements)),
        failures=sum(map(bool, scored.errors)),
        unanswered=sum(map(_lacks_an_answer, scored.leading_judgements)),
        withheld=int(scored.is_withheld.sum()),
        is_incomplete=is_incomplete(scored),
        roles=roles,
        names={name: names[name] for name in systems},
        systems={name: estimates(scored.predicted(name)) for name in systems},
        comparisons=comparisons,
        fusion_beats={} if is_incomplete(scored) else _fusion_beats(scored, comparisons),
        flow=_flow(scored),
        complete_cases=_complete_cases(scored, main_systems),
        categories=_categories(scored, roles.answers),
        subgroups={name: _subgroup(scored, members, main_systems) for name, members in groups.items()},
        weak_subgroups={name: weak_subgroups(scored.predicted(name), groups) for name in roles.answers},
        other_setting=_other_setting(scored),
        faithfulness=measure_faithfulness([each for judgements in scored.judgements for each in judgements]),
        weight=_weight(scored),
        gate=_gate(scored),
        memorisation=_memorisation(scored),
        repeat_spread=repeat_spread(scored),
        repeats=measure_repeats(scored),
        failure_causes=dict(Counter(each.error for each in scored.run.judgements if each.error).most_common()),
        usage=manifest.usage,
        seconds_a_patient=_for_one_patient(manifest.usage.reply_seconds, scored),
        cost_a_patient=_for_one_patient(manifest.usage.cost, scored),
        learning_curve=manifest.learning_curve,
        notes=caveats(manifest),
        reading_notes=manifest.reading_notes,
    )
    return summary.model_copy(update={"conclusion": " ".join([*alarms(summary), *findings(summary)])})


def is_incomplete(scored: ScoredRun) -> bool:
    asked = [judgements for judgements in scored.leading_judgements if judgements]
    return sum(map(_lacks_an_answer, asked)) > MOST_UNANSWERED * len(asked)


def _lacks_an_answer(judgements: list[Judgement]) -> bool:
    """Whether some model gave no answer in any of these judgements."""
    failed = {(each.model, each.role) for each in judgements if each.error}
    return bool(failed - {(each.model, each.role) for each in judgements if not each.error})


def caveats(manifest: Manifest) -> tuple[str, ...]:
    """What must be said beside a run's figures, with who wrote its prior."""
    credit = manifest.training and manifest.training.prior_credit
    return tuple(dict.fromkeys([credit, *manifest.notes])) if credit else manifest.notes


def _outcome_in_words(outcome: Outcome) -> str:
    """It follows "have". A user's label may be a header, or "death within a year", which does not read well there."""
    return outcome.label if outcome.label == embedded_schema().outcome.label else f"the outcome ({outcome.label})"


def _comparisons(scored: ScoredRun, among: Bools | bool = True) -> dict[str, Differences]:
    served = scored.served
    outsiders = ["guideline", *scored.baselines]
    pairs = [
        *(("fitted", other) for other in [served, "llm", *outsiders, "fused", "ensemble"]),
        *(("fused", other) for other in [served, "llm", *outsiders, "ensemble"]),
        *(("llm", other) for other in [served, "ensemble"]),
        *((served, other) for other in [*scored.rivals, *scored.baselines, "ensemble"]),
        ("ensemble", "untaught"),
        ("ensemble", "prior"),
    ]
    probabilities = scored.probabilities
    return {
        pair_name(first, second): scored.difference(probabilities[first], probabilities[second], among)
        for first, second in dict.fromkeys(pairs)
        if first != second and {first, second} <= probabilities.keys()
    }


def _fusion_beats(scored: ScoredRun, comparisons: Mapping[str, Differences]) -> dict[str, bool | None]:
    beats: dict[str, bool | None] = {}
    for name in (scored.served, "llm", "guideline"):
        if differences := comparisons.get(pair_name("fitted", name)):
            gain = differences["auc"]
            beats[name] = None if gain.p is None else gain.is_beyond_chance and (gain.value or 0) > 0
    return beats


def _categories(scored: ScoredRun, systems: list[str]) -> dict[str, dict[str, CategoryFigures]]:
    if scored.manifest.setting:
        predictions = {name: scored.predicted(name) for name in systems}
        return {
            name: categories(each, category_positions(each.filled), CATEGORIES) for name, each in predictions.items()
        }
    served = scored.served  # the verdict's cuts were chosen for it alone
    return {served: categories(scored.predicted(served), scored.verdicts(served), VERDICTS)}


def _subgroup(scored: ScoredRun, members: Bools, systems: list[str]) -> Subgroup:
    return Subgroup(
        n=int(members.sum()),
        prevalence=float(scored.patients.outcomes[members].mean()),
        systems={name: estimates(scored.predicted(name, members)) for name in systems},
    )


def _complete_cases(scored: ScoredRun, systems: list[str]) -> CompleteCases:
    schema = scored.patients.schema
    is_known = ~np.isnan(scored.patients.rows)
    # A field that the ensemble does not use, and that most patients lack, is a test that they did not have.
    is_expected = np.where(
        np.isin(schema.names, schema.learnt.names), is_known.any(axis=0), is_known.mean(axis=0) >= 0.5
    )
    is_complete = np.asarray(is_known[:, is_expected].all(axis=1))
    count = int(is_complete.sum())
    if count in (0, len(is_complete)):
        return CompleteCases(n=count, systems={}, comparisons={})
    figures = {name: estimates(scored.predicted(name, is_complete)) for name in systems}
    return CompleteCases(n=count, systems=figures, comparisons=_comparisons(scored, is_complete))


def _flow(scored: ScoredRun) -> Flow | None:
    manifest = scored.manifest
    if manifest.table_rows is None:
        return None
    outcomes = scored.patients.outcomes
    return Flow(
        rows=manifest.table_rows, exclusions=manifest.exclusions, tested=len(outcomes), with_outcome=int(outcomes.sum())
    )


def _for_one_patient(total: float | None, scored: ScoredRun) -> float | None:
    """A patient who is asked about again counts again."""
    if total is None or not scored.run.judgements:
        return None
    return total / len({(each.case, each.repeat, each.reworded) for each in scored.run.judgements})


def _other_setting(scored: ScoredRun) -> OtherSetting | None:
    probabilities = scored.run.cases.other_setting
    if probabilities is None:
        return None
    own = scored.predicted(scored.served)
    other = scored.with_outcomes(reported(probabilities[scored.case_numbers]))
    return OtherSetting(
        setting="angiography" if scored.manifest.setting == "clinic" else "clinic",
        expected=estimate("expected", other),
        brier=estimate("brier", other),
        brier_difference=paired_difference("brier", other, own),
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
        is_on = scored.manifest.method.gate
        own = scored.probabilities["fused"]
        other = scored.probabilities_from(LEADING, gate=not is_on)["fused"]
        cost = scored.difference(own, other) if is_on else scored.difference(other, own)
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
    if cases.reworded_ensemble is None or REWORDED not in scored.answer_sets:
        return None
    return Memorisation(
        llm=scored.difference(scored.probabilities_from(REWORDED)["llm"], scored.probabilities["llm"]),
        ensemble=scored.difference(cases.reworded_ensemble[cases.tested], scored.probabilities["ensemble"]),
        failures=len({each.case for each in scored.run.judgements if each.reworded and each.error}),
    )
