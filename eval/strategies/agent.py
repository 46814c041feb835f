"""The model works through the real server's tools, and its answer is what fuse_judgement returns to it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...models.arrays import Floats
from ...models.bundle import Bundle
from ...models.errors import InputError
from ...prompts import Templates
from ..folds import Question
from ..llm import Json, LanguageModel
from .allowances import without_allowed
from .answers import Answers, Judgement
from .protocol import Asker, Strategy
from .session import FINAL_TOOL, Session, patient_in

if TYPE_CHECKING:
    from .mcp_agent import Agent

NOT_FUSED = f"The agent made no valid call of {FINAL_TOOL}."


class AgentStrategy(Strategy):
    name = "agent"
    templates = ("_method.j2",)
    """Those that the optimiser may rewrite."""

    def __init__(self) -> None:
        self._agents: dict[tuple[Bundle, Templates], Agent] = {}

    def check(self, models: Sequence[LanguageModel]) -> None:
        if len(models) > 1:
            raise InputError("agent takes one `llm=`. Run each model by itself, then compare the runs.")

    async def ask(self, question: Question, asker: Asker) -> list[Judgement]:
        from .mcp_agent import Agent, read_turn  # the MCP SDK takes a second to import

        [model] = asker.models
        text = "".join(question.context.values()) if asker.prompting.notes else question.describe(asker.templates)
        if not text:
            return [asker.judgement(model, "agent", error="The note is empty.", calls=())]
        assert question.load_bundle
        bundle = question.load_bundle()
        if (bundle, asker.templates) not in self._agents:
            self._agents[bundle, asker.templates] = Agent(bundle, asker.templates)
        send = partial(asker.send, model, "agent", read=read_turn)
        session = await self._agents[bundle, asker.templates].run(text, send)
        return [asker.judgement(model, "agent", **judge_session(session, bundle, question.row, question.context))]

    def combine(self, answers: Answers) -> dict[str, Floats]:
        [fused] = answers.by_model("agent", "fused").values()
        return answers.vote("agent") | {"fused": fused}


def is_agent(strategy: Strategy) -> bool:
    """Whether the model calls the tools itself, and so can read a note and has a faithfulness."""
    return isinstance(strategy, AgentStrategy)


def judge_session(session: Session, bundle: Bundle, row: Floats, context: Mapping[str, str] | None = None) -> Json:
    """The fields of a Judgement that follow from what an agent did about the patient in `row`, who has this context."""
    from ...tools import fuse_judgement

    record: Json = {"calls": session.calls, "reasoning": session.reasoning}
    call = session.final_call
    if call is None or call.result is None:
        return record | {"error": session.error or NOT_FUSED, "withheld": session.withheld}
    schema = bundle.schema
    probability = call.result["llm_probability"]
    from_fields = call.result["llm_probability_from_fields"]
    fused = call.result["probability"]
    if call.result["setting"] != bundle.setting or call.result["prevalence"] is not None:
        # Whom the run answers for is not the agent's to choose, so its choice earns it nothing.
        patient = patient_in(call, schema)
        fused = fuse_judgement(bundle, patient, probability, llm_probability_from_fields=from_fields).probability
    faults = session.faults(bundle, schema.decode(schema.widen(row)))
    return record | {
        "probability": probability,
        "probability_from_fields": from_fields,
        "fused": fused,
        "next_step": next((each["test"] for each in call.result["next_tests"]), ""),
        "faults": without_allowed(faults, context, schema) if context else faults,
    }
