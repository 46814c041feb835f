"""The search itself, which the gepa library steers: it picks a candidate and some patients, and keeps what improves."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch

from ...models.progress import Progress
from ..llm import CapReached, EndpointError, Json, LanguageModel, NoAnswer
from .rewrites import Rewriter
from .trials import MARGIN, MINIBATCH, Candidate, SearchPatient, Trial, Trials, mean_loss

_PATIENCE = 20
"""The rounds in a row that may pass with no better candidate."""
_WRITERS_FAILURES_IN_A_ROW = 3


class Search:
    """A gepa adapter. It keeps the best candidate itself, so that a search which meets its cap loses nothing."""

    def __init__(
        self,
        trials: Trials,
        rewriter: Rewriter,
        writer: LanguageModel,
        original: Candidate,
        validation: list[SearchPatient],
    ) -> None:
        self._trials = trials
        self._rewriter = rewriter
        self._writer = writer
        self._original = original
        self._validation = validation
        self._rounds_since_best = 0
        self._stop: Exception | None = None
        self._writers_failures: list[NoAnswer] = []
        self.best = original
        self.best_loss = mean_loss(trials.run(original, validation))
        self.rewrites = 0

    def run(self, dev: list[SearchPatient], budget: int, seed: int, progress: Progress) -> None:
        """Until another round could take the requests past `budget`, or nothing improves."""
        training = [patient for patient in dev if patient not in self._validation]
        if len(training) < MINIBATCH:
            training = dev
        round_cost = 1 + MARGIN * self._trials.cost(self._original) * (2 * MINIBATCH + len(self._validation))

        def is_over(gepa_state: object) -> bool:
            progress("Searching", min(self._trials.spent, budget), budget)
            self._rounds_since_best += 1
            is_spent = self._trials.spent + round_cost > budget
            is_stopped = self._stop is not None or len(self._writers_failures) >= _WRITERS_FAILURES_IN_A_ROW
            return is_spent or is_stopped or self._rounds_since_best > _PATIENCE or self.best_loss == 0

        adapter: Any = self
        self._trials.cap_at(budget)
        with suppress(CapReached):
            optimize(
                dict(self._original),
                training,
                self._validation,
                adapter,
                reflection_minibatch_size=min(MINIBATCH, len(training)),
                perfect_score=0,
                stop_callbacks=is_over,
                logger=self,
                seed=seed,
            )
            if self._stop:
                raise self._stop
        failures = self._writers_failures
        if len(failures) >= _WRITERS_FAILURES_IN_A_ROW or (failures and not self.rewrites):
            raise EndpointError(
                f"The writer, {self._writer.name}, gives no rewrite. {str(failures[-1]).rstrip('.')}. Put that right "
                "or name another `writer=`, then run it again."
            )

    def evaluate(
        self, batch: list[SearchPatient], candidate: Candidate, capture_traces: bool = False
    ) -> EvaluationBatch[Trial, Trial]:
        trials = self._trials.run(candidate, batch)
        if set(batch) == set(self._validation) and mean_loss(trials) < self.best_loss:
            self.best = dict(candidate)
            self.best_loss = mean_loss(trials)
            self._rounds_since_best = 0
        scores = [-mean_loss(trials if trial.judgement.withheld else [trial]) for trial in trials]
        return EvaluationBatch(trials, scores, trials if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: Candidate, eval_batch: EvaluationBatch[Trial, Trial], components_to_update: list[str]
    ) -> dict[str, list[Json]]:
        worst_first = sorted(
            (each for each in eval_batch.outputs if not each.judgement.withheld), key=lambda trial: -trial.loss
        )
        return {name: list(map(self._rewriter.feedback, worst_first)) for name in components_to_update}

    def propose_new_texts(
        self,
        candidate: Candidate,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        [name] = components_to_update
        try:
            messages = self._rewriter.messages(name, candidate[name], reflective_dataset[name])
            reply = self._trials.ask_for_text(self._writer, messages)
        except NoAnswer as error:
            self._writers_failures.append(error)
            return {}
        except Exception as error:  # gepa would swallow it, and ask again
            self._stop = error
            return {}
        self._writers_failures.clear()
        self.rewrites += 1
        text = self._rewriter.accept(name, reply)
        return {} if text is None else {name: text}

    def log(self, message: str) -> None:
        """Keeps gepa from printing."""
