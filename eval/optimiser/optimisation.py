"""Shares out the budget, runs the search, and tests what it found on patients whom the search never met."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...models.arrays import reported
from ...models.errors import InputError
from ...models.extras import explaining_missing_libraries
from ...models.files import check_writable, holds_anything, replacing
from ...models.progress import Progress, silent
from ...models.record import Record
from ..analysis import MOST_UNANSWERED, Difference, in_full, paired_mean
from ..folds import TEHRAN, Selection, is_named
from ..llm import Chat, ChatSettings, EndpointError, Usage, describe_adjustments, running
from ..options import SHIPPED_COLUMN, read_options
from ..strategies import AgentStrategy, FewShot, Judges, ZeroShot, is_agent
from ..tuning import with_tuning
from .rewrites import Rewriter
from .trials import MARGIN, MINIBATCH, Candidate, SearchPatient, Trial, Trials, choose_patients, mean_loss, sampled

USUAL_BUDGET = 2000
_REWRITTEN = {kind.name: kind.templates for kind in (ZeroShot, FewShot, AgentStrategy)}
_OPTIONS = {
    *Selection.model_fields,
    *ChatSettings.model_fields.keys() - {"params"},
    *("llm", "base_url", "header", "param", "prompts", "strategy", "notes", "shots", "examples"),
}
_LEAST_BUDGET = 100
_AGENT_TURNS = 2
"""What an agent is taken to need for a patient, until that has been measured."""
_FINAL_SHARE = 0.4
"""The most of the budget that is kept for the final test."""
_VALIDATION_SHARE = 0.1
"""Of the budget, for each candidate that is tried in full."""


class TrialFigures(Record):
    """How one set of templates did on the final patients."""

    loss: float
    brier: float | None
    faults: int
    failures: int

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "TrialFigures":
        briers = [trial.brier for trial in trials if trial.brier is not None]
        return cls(
            loss=reported(mean_loss(trials)),
            brier=reported(sum(briers) / len(briers)) if briers else None,
            faults=sum(len(trial.judgement.faults) for trial in trials),
            failures=sum(bool(trial.judgement.error) for trial in trials),
        )


class FinalTest(Record):
    n: int
    before: TrialFigures
    after: TrialFigures
    change: Difference
    """In the mean loss: after, less before."""

    @property
    def is_incomplete(self) -> bool:
        return max(self.before.failures, self.after.failures) > MOST_UNANSWERED * self.n

    @property
    def conclusion(self) -> str:
        patients = f"{self.n:,} final patients"
        if self.is_incomplete:
            return (
                f"Of {patients}, answers are missing for {self.before.failures:,} with the old templates and "
                f"{self.after.failures:,} with the new, so no claim is made about which are better."
            )
        figures = f"On {patients} the loss went from {self.before.loss:.3f} to {self.after.loss:.3f}"
        if self.change.p is None:
            return f"There are too few patients to tell a gain from chance. {figures}."
        if not self.change.is_beyond_chance:
            verdict = "The gain is within chance: the new templates are not shown to be better."
        elif self.after.loss < self.before.loss:
            verdict = "The new templates are better, by more than chance."
        else:
            verdict = "The new templates are worse, by more than chance. Keep the old ones."
        return f"{verdict} {figures}, a change of {in_full(self.change)}."


def _final_test(
    trials: Trials, original: Candidate, best: Candidate, final: list[SearchPatient], budget: int, progress: Progress
) -> FinalTest:
    """Both sets of templates on the same final patients: as many as the rest of the budget pays for."""
    count = int((budget - trials.spent) / (MARGIN * (trials.cost(original) + trials.cost(best))))
    patients = sampled(final, max(count, 1), seed=0)
    progress("Testing on final", 0, 2)
    before = trials.run(original, patients)
    progress("Testing on final", 1, 2)
    after = trials.run(best, patients)
    progress("Testing on final", 2, 2)
    pairs = [pair for pair in zip(before, after, strict=True) if not any(each.judgement.withheld for each in pair)]
    if not pairs:
        raise EndpointError(f"The endpoint withheld an answer for every final patient. {after[0].judgement.error}")
    changes = np.array([new.loss - old.loss for old, new in pairs])
    change = paired_mean(changes, np.array([old.patient.person for old, _ in pairs]))
    return FinalTest(n=len(patients), before=TrialFigures.of(before), after=TrialFigures.of(after), change=change)


class Optimisation(Record):
    """What `heartfuse prompts optimise --json` prints."""

    conclusion: str
    final: FinalTest | None
    """None where the search kept the templates as they were."""
    changed: list[str]
    rewrites: int
    refused: dict[str, int]
    """The rewrites that broke a rule, by reason."""
    dev_patients: int
    dev_loss_before: float
    dev_loss_after: float
    """Flattering, since the search chose by it."""
    requests: int
    usage: Usage
    notes: list[str]
    templates: dict[str, str]


def optimise(
    *, out: str | Path | None = None, writer: str | None = None, progress: Progress = silent, **options: Any
) -> Optimisation:
    """Rewrites templates to lower the Brier score and an agent's faults, and tests the best on other patients.

    Args:
        out: A new folder for the templates. Without it, they are only in the result.
        writer: The model that rewrites, at the same endpoint. By default it is the one that is asked.
        progress: Called with each stage's name, the steps done and the steps in all.
        **options: The keywords of `evaluate` that choose the patients and the language model. `max_requests` is the
            budget for the search, the rewriting and the final test together, and is 2,000 by default.
    """
    with explaining_missing_libraries("Optimising prompts"):
        from .search import Search

    selection, judges = read_options(options)
    budget = _check(selection, judges, options)
    folder = None if out is None else _empty_folder(Path(out))  # before any request is paid for
    [model] = judges.models
    rewriting_model = replace(model, name=writer, label=writer) if writer else model
    patients = choose_patients(selection, judges, progress)
    original = {name: judges.templates.texts()[name] for name in _REWRITTEN[judges.prompting.strategy]}
    validation = _validation(patients.dev, judges, budget)

    started = time.perf_counter()
    chat = Chat(judges.settings.model_copy(update={"max_requests": budget}))
    with running(chat) as portal:
        trials = Trials(judges, chat, portal)
        rewriter = Rewriter(judges.templates, patients.dev)
        search = Search(trials, rewriter, rewriting_model, original, validation)
        loss_before = search.best_loss
        for_the_test = min(2 * MARGIN * trials.cost(original) * len(patients.final), _FINAL_SHARE * budget)
        for_the_guard = 2 * _AGENT_TURNS * len(patients.guarded)
        search.run(patients.dev, int(budget - for_the_test - for_the_guard), selection.seed, progress)
        trials.cap_at(budget)

        best = search.best
        test = None
        if not search.rewrites:
            conclusion = "No rewrite was tried: the templates made no error, or `max_requests=` left no room for one."
        elif best == original:
            conclusion = "No rewrite did better on the dev patients. The templates stay, and final was not used."
        elif _wrongly_scored(trials, best, patients.guarded) > _wrongly_scored(trials, original, patients.guarded):
            best = original
            conclusion = "The best rewrite had the agent score patients who must not be scored, so the templates stay."
        else:
            test = _final_test(trials, original, best, patients.final, budget, progress)
            conclusion = test.conclusion

    templates = judges.templates.texts() | dict(best)
    if best != original:
        templates = with_tuning(templates, judges, patients.tuned_on)
    if folder:
        _write(folder, templates)
    return Optimisation(
        conclusion=conclusion,
        final=test,
        changed=[name for name in original if best[name] != original[name]],
        rewrites=search.rewrites,
        refused=Counter(rewriter.refusals),
        dev_patients=len(validation),
        dev_loss_before=reported(loss_before),
        dev_loss_after=reported(loss_before if best == original else search.best_loss),
        requests=chat.sent,
        usage=Usage.of(trials.exchanges, time.perf_counter() - started, chat.settings.price),
        notes=describe_adjustments(trials.exchanges),
        templates=templates,
    )


def _check(selection: Selection, judges: Judges, options: dict[str, Any]) -> int:
    """The budget, once the options are known to fit."""
    if len(judges.models) != 1:
        raise InputError("Name one language model with `llm=`. Another may do the rewriting, as `writer=`.")
    if judges.prompting.strategy not in _REWRITTEN:
        raise InputError(f"`strategy=` must be one of {', '.join(_REWRITTEN)}. The others use their templates.")
    if is_named(selection.test, TEHRAN):
        raise InputError(
            "The Tehran cohort is worth something only as a test, so no prompt is tuned on it. Leave out `test=` or "
            "give your own patients, and test the new prompts in Tehran afterwards."
        )
    if selection.subset != "all":
        raise InputError("The search always sees dev, and the test final. Leave out `subset=`.")
    if unknown := options.keys() - _OPTIONS:
        raise InputError(f"optimise takes no `{min(unknown)}=`. Its options are {', '.join(sorted(_OPTIONS))}.")
    budget = USUAL_BUDGET if judges.settings.max_requests is None else judges.settings.max_requests
    least = _LEAST_BUDGET * (_AGENT_TURNS + 1 if is_agent(judges.strategy) else 1)
    if budget < least:
        raise InputError(f"A search and its test need `max_requests={least}` or more.")
    return budget


def _empty_folder(folder: Path) -> Path:
    if holds_anything(folder):
        raise InputError(f"{folder} already holds something. Name a new folder.")
    check_writable(folder)
    return folder


def _write(folder: Path, templates: dict[str, str]) -> None:
    with replacing(_empty_folder(folder)) as draft:  # it may have been filled during the search
        draft.mkdir()
        for name, text in templates.items():
            (draft / name).write_text(text, encoding="utf-8")


def _validation(dev: list[SearchPatient], judges: Judges, budget: int) -> list[SearchPatient]:
    """The dev patients on whom candidates are ranked: up to half of them."""
    turns = _AGENT_TURNS if is_agent(judges.strategy) else 1
    affordable = int(budget * _VALIDATION_SHARE / turns)
    return sampled(dev, min(affordable, max(len(dev) // 2, MINIBATCH)), judges.prompting.seed)


def _wrongly_scored(trials: Trials, candidate: Candidate, guarded: list[SearchPatient]) -> int:
    return sum(bool(trial.judgement.faults) for trial in trials.run(candidate, guarded, SHIPPED_COLUMN))
