"""The server's evaluation mode: a desktop client works through blind cases, and its answers become a run."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from mcp.types import CallToolResult, Tool, ToolAnnotations
from pydantic import ValidationError

from ...models.errors import HeartfuseError, InputError
from ...models.files import replace_private
from ...models.record import Record
from ...models.schema import Field
from ...prompts import Templates, describe_patient
from ...server import Arguments, Toolbox, answer, refusal
from ..folds import Exclusion, HeldOutCohort, make_cases
from ..results import Evaluation
from ..runs import Manifest, Run, describe_prompts, describe_run, destination, holds_run, load_run
from ..strategies import FINAL_TOOL, AgentStep, AgentStrategy, Judgement, Prompting, Session, judge_session
from ..tuning import count_tuned_on
from .names import blind_order

USUAL_CASES = 50
_FEWEST_EXAMPLES = 20
_RECORDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=False)
_NEXT_CASE = Tool(
    name="next_case",
    title="Next case",
    description=f"The next blind case of this evaluation. It stays the same until {FINAL_TOOL} has recorded your "
    "answer. Work through every case, and form your own probability for each before you score it.",
    input_schema={
        "type": "object",
        "properties": {
            "give_up": {"type": "boolean", "description": "True counts the open case as failed, and goes on."},
            "finish": {
                "type": "boolean",
                "description": "Only if the user asks to stop: ends the evaluation for good.",
            },
        },
    },
    annotations=_RECORDS,
)
_GIVE_UP = Field(name="give_up", kind="boolean")
_FINISH = Field(name="finish", kind="boolean")
_ANSWERS = "answers.json"
_SAME_EVALUATION = {"source", "models", "design", "setting", "patients_sha256"}
_PROMPTS = {"prompts", "prompts_sha256", "tuned_on"}


class _AnswersSoFar(Record):
    """All that the folder holds until the last case. It has no outcome, since the client may be able to read it."""

    manifest: Manifest
    judgements: tuple[Judgement, ...]


class Handout(Record):
    answered: int
    cases: int
    task: str


class _OpenCase(NamedTuple):
    number: int
    tools: Toolbox
    session: Session


class CaseServer(Toolbox):
    """The usual tools, knowing only the open case's training fold, and next_case."""

    def __init__(self, held_out: HeldOutCohort, templates: Templates, folder: Path, answerer: str) -> None:
        self._held_out = held_out
        self._templates = templates
        self._folder = folder
        self._answerer = answerer
        self._positions = blind_order(held_out)[1]
        self._open: _OpenCase | None = None
        self._manifest = describe_run(
            held_out,
            "desktop",
            models={answerer: None},
            method=Prompting(strategy=AgentStrategy.name),
            population=held_out.model.population,
            tuned_on=count_tuned_on(templates),
            **describe_prompts(templates),
        )
        self._lock = FileLock(folder.resolve().with_name(f".{folder.resolve().name}.lock"))
        self._answers_so_far()  # refuses a folder that holds anything else
        super().__init__(self._tools_for(0).bundle)

    @cached_property
    def listing(self) -> list[Tool]:
        recording = {"annotations": _RECORDS}
        tools = Toolbox(self.bundle).listing
        return [_NEXT_CASE, *(tool.model_copy(update=recording) if tool.name == FINAL_TOOL else tool for tool in tools)]

    def call(self, name: str, arguments: Arguments) -> CallToolResult:
        try:
            return self._next_case(arguments) if name == _NEXT_CASE.name else self._call_for_case(name, arguments)
        except (HeartfuseError, OSError) as error:
            return refusal(str(error))

    def _next_case(self, arguments: Arguments) -> CallToolResult:
        if _GIVE_UP.encode(arguments.get("give_up")) == 1 and self._open:
            self._record(self._open.number, error="The client gave up on this case.")
        with self._lock:
            so_far = self._answers_so_far()
            case = len(so_far.judgements)
            is_over = case == len(self._positions) or _FINISH.encode(arguments.get("finish")) == 1
            if is_over and not holds_run(self._folder):
                self._finish(so_far)
        total = len(self._positions)
        if holds_run(self._folder):
            self._open = None
            task = f"That was the last case. The run is in {self._folder}."
        elif so_far.manifest.prompts_sha256 != self._manifest.prompts_sha256:
            raise InputError(
                f"The prompts have changed since the first {case:,} cases were answered. Ask the user whether to put "
                "them back, or to finish, which writes the run from those answers."
            )
        else:
            task = self._open_case(case)
        return answer(Handout(answered=case, cases=total, task=task))

    def _call_for_case(self, name: str, arguments: Arguments) -> CallToolResult:
        if self._open is None:
            raise InputError("No case is open, and a recorded answer is final. Call next_case.")
        result = self._open.tools.call(name, arguments)
        session = self._open.session
        returned = None if result.is_error else result.structured_content
        session.steps.append(AgentStep("", name, dict(arguments), returned, turn=len(session.steps)))
        if session.final_call:
            position = int(self._positions[self._open.number])
            row = self._held_out.cohort.rows[position]
            said = judge_session(session, self._open.tools.bundle, row, self._held_out.context_of(position))
            self._record(self._open.number, **said)
        return result

    def _open_case(self, case: int) -> str:
        """Opens a case, and gives the client's task."""
        if self._open is None or self._open.number != case:
            self._open = _OpenCase(case, self._tools_for(case), Session())
        position = int(self._positions[case])
        cohort = self._held_out.cohort
        note = describe_patient(
            self._templates, cohort.schema, cohort.rows[position], self._held_out.context_of(position)
        )
        has_cases = self._open.tools.bundle.cases is not None
        task = self._templates.render("assess_patient", note=note, schema=cohort.schema, has_cases=has_cases)
        return f"{task}\n\nThen call next_case."

    def _tools_for(self, case: int) -> Toolbox:
        """One conversation sees many cases, so none of them may be an example for another."""
        fold = int(self._held_out.folds.scores.fold_of[self._positions[case]])
        examples = self._held_out.training_without(fold, hidden=self._positions)
        if len(examples) < _FEWEST_EXAMPLES:
            examples = examples[:0]
        return Toolbox(self._held_out.bundle_with_examples(fold, examples))

    def _record(self, case: int, **said: object) -> None:
        with self._lock:  # and read again, because a client may start the server twice
            answers = list(self._answers_so_far().judgements)
            if len(answers) == case and not holds_run(self._folder):
                answers.append(
                    Judgement.model_validate({"case": case, "model": self._answerer, "role": "agent", **said})
                )
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                # The caveats may say how many of the patients have the outcome.
                manifest = self._manifest.model_copy(update={"notes": (), "reading_notes": (), "training": None})
                so_far = _AnswersSoFar(manifest=manifest, judgements=tuple(answers))
                replace_private(self._folder / _ANSWERS, so_far.model_dump_json().encode())
                if len(answers) == len(self._positions):
                    self._finish(so_far)
        self._open = None

    def _finish(self, so_far: _AnswersSoFar) -> None:
        """Writes the run, and with it the outcomes. No answer is taken after that."""
        answers = so_far.judgements
        if not answers:
            raise InputError("No case is answered yet, so there is nothing to finish. Call next_case.")
        manifest = self._manifest.model_copy(update=so_far.manifest.model_dump(include=_PROMPTS))
        if unanswered := len(self._positions) - len(answers):
            not_reached = Exclusion(reason="were not reached before the client stopped", count=unanswered)
            manifest = manifest.model_copy(update={"exclusions": (*manifest.exclusions, not_reached)})
        cases = make_cases(self._held_out, self._positions[: len(answers)])
        Evaluation(Run(manifest, cases, answers)).write(self._folder)
        (self._folder / _ANSWERS).unlink(missing_ok=True)

    def _answers_so_far(self) -> _AnswersSoFar:
        path = self._folder / _ANSWERS
        if holds_run(self._folder):
            run = load_run(self._folder)
            if run.manifest.heartfuse_run_format < self._manifest.heartfuse_run_format:
                raise InputError(
                    f"{self._folder} holds {len(run.judgements):,} answers to an earlier release's prompts and model. "
                    f"They are kept as a run, which `heartfuse rescore {self._folder}` reports. Name a new folder."
                )
            stored = _AnswersSoFar(manifest=run.manifest, judgements=tuple(run.judgements))
        elif path.is_file():
            try:
                stored = _AnswersSoFar.model_validate_json(path.read_bytes())
            except ValidationError:
                raise InputError(f"{path} is damaged. Copy it again, or name a new folder.") from None
        else:
            destination(self._folder)
            return _AnswersSoFar(manifest=self._manifest, judgements=())
        if stored.manifest.model_dump(include=_SAME_EVALUATION) != self._manifest.model_dump(include=_SAME_EVALUATION):
            raise InputError(f"{self._folder} holds answers to an evaluation with other options. Name a new folder.")
        return stored
