"""The server's evaluation mode: a desktop client works through blind cases, and its answers become a run."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from mcp.types import CallToolResult, Tool, ToolAnnotations

from ...models.errors import HeartfuseError, InputError
from ...models.record import Record
from ...models.schema import Field
from ...prompts import Templates, describe_patient
from ...server import Arguments, Toolbox, answer, refusal
from ..folds import HeldOutCohort, make_cases
from ..results import Evaluation
from ..runs import Run, describe_prompts, describe_run, destination, holds_run, load_run
from ..strategies import FINAL_TOOL, AgentStep, AgentStrategy, Judgement, Prompting, Session, judge_session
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
            "give_up": {"type": "boolean", "description": "True counts the open case as failed, and goes on."}
        },
    },
    annotations=_RECORDS,
)
_GIVE_UP = Field(name="give_up", kind="boolean")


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
        self._study = held_out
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
            **describe_prompts(templates),
        )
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
        case = len(self._answers_so_far())
        total = len(self._positions)
        task = f"That was the last case. The run is in {self._folder}." if case == total else self._open_case(case)
        return answer(Handout(answered=case, cases=total, task=task))

    def _call_for_case(self, name: str, arguments: Arguments) -> CallToolResult:
        if self._open is None:
            raise InputError("No case is open, and a recorded answer is final. Call next_case.")
        result = self._open.tools.call(name, arguments)
        session = self._open.session
        said = None if result.is_error else result.structured_content
        session.steps.append(AgentStep("", name, dict(arguments), said, turn=len(session.steps)))
        if session.final_call:
            row = self._study.cohort.rows[self._positions[self._open.number]]
            self._record(self._open.number, **judge_session(session, self._open.tools.bundle, row))
        return result

    def _open_case(self, case: int) -> str:
        """Opens a case, and gives the client's task."""
        if self._open is None or self._open.number != case:
            self._open = _OpenCase(case, self._tools_for(case), Session())
        position = int(self._positions[case])
        cohort = self._study.cohort
        note = describe_patient(self._templates, cohort.schema, cohort.rows[position], self._study.context_of(position))
        has_cases = self._open.tools.bundle.cases is not None
        task = self._templates.render("assess_patient", note=note, schema=cohort.schema, has_cases=has_cases)
        return f"{task}\n\nThen call next_case."

    def _tools_for(self, case: int) -> Toolbox:
        """One conversation sees many cases, so none of them may be an example for another."""
        fold = int(self._study.folds.scores.fold_of[self._positions[case]])
        examples = self._study.training_without(fold, hidden=self._positions)
        if len(examples) < _FEWEST_EXAMPLES:
            examples = examples[:0]
        return Toolbox(self._study.bundle_with_examples(fold, examples))

    def _record(self, case: int, **said: object) -> None:
        # Read again under a lock: a client may start the server twice.
        with FileLock(self._folder.resolve().with_name(f".{self._folder.name}.lock")):
            judgements = self._answers_so_far()
            if len(judgements) == case:
                judgement = Judgement.model_validate({"case": case, "model": self._answerer, "role": "agent", **said})
                progress = f"The client has answered {case + 1} of {len(self._positions)} cases."
                manifest = self._manifest.model_copy(update={"notes": (progress, *self._manifest.notes)})
                cases = make_cases(self._study, self._positions[: case + 1])
                Evaluation(Run(manifest, cases, [*judgements, judgement])).write(self._folder)
        self._open = None

    def _answers_so_far(self) -> list[Judgement]:
        if not holds_run(self._folder):
            destination(self._folder)
            return []
        run = load_run(self._folder)
        same = {"source", "models", "design", "setting", "patients_sha256", "prompts_sha256"}
        if run.manifest.model_dump(include=same) != self._manifest.model_dump(include=same):
            raise InputError(f"{self._folder} holds a run with other options or prompts. Name a new folder.")
        return list(run.judgements)
