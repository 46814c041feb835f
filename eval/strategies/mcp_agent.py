"""A language model drives the real MCP server, as it would from a desktop client."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, MCPError, types
from mcp.server import Server

from ...models.bundle import Bundle
from ...models.errors import InputError
from ...prompts import Templates
from ...server import Toolbox, build_server, refusal
from ..llm import EndpointError, Json, NoAnswer, Withheld, read_arguments, text_of
from .session import AgentStep, Session

MAX_TURNS = 8
MAX_CALLS_A_TURN = 8


class Agent:
    def __init__(self, bundle: Bundle, templates: Templates) -> None:
        self._server: Server[Any] = build_server(Toolbox(bundle), templates)
        self._reminder = {"role": "user", "content": templates.render("agent_reminder", schema=bundle.schema)}
        self._tools: list[Json] = []

    async def run(
        self,
        note: str,
        ask: Callable[[Json], Awaitable[Json]],
        *,
        closing_words: bool = False,
        show: Callable[[AgentStep], None] = lambda step: None,
    ) -> Session:
        """Until fuse_judgement has answered or, with `closing_words`, until the model has summed up after it."""
        messages = await self._opening(note)
        session = Session()
        for turn in range(MAX_TURNS):
            try:
                message = await ask({"messages": messages, "tools": self._tools})
            except NoAnswer as error:
                session.error = str(error)
                session.withheld = isinstance(error, Withheld)
                break
            except EndpointError:
                if session.final_call:
                    break  # only the closing words are lost
                raise
            steps, results = await self._act(message, turn)
            for step in steps:
                session.steps.append(step)
                show(step)
            if session.final_call and not (closing_words and results):
                break
            if not results and self._reminder in messages:
                break
            messages = [*messages, _as_sent_back(message), *(results or [self._reminder])]
        return session

    async def _opening(self, note: str) -> list[Json]:
        """The server's instructions and its prompt. They and the tools are fetched as a client fetches them."""
        async with Client(self._server) as client:
            self._tools = self._tools or [_as_function(tool) for tool in (await client.list_tools()).tools]
            try:
                [prompt] = (await client.get_prompt("assess_patient", {"note": note})).messages
            except MCPError as error:
                problem = error.message
            else:
                return [
                    {"role": "system", "content": client.instructions},
                    {"role": "user", "content": _text([prompt.content])},
                ]
        raise InputError(problem)  # outside the block, which would wrap it in a group

    async def _act(self, message: Json, turn: int) -> tuple[list[AgentStep], list[Json]]:
        """The steps of one turn, and the messages that answer its calls."""
        steps: list[AgentStep] = []
        results: list[Json] = []
        if said := text_of(message):
            steps.append(AgentStep(said, turn=turn))
        for call in message.get("tool_calls") or []:
            name = call["function"]["name"]
            arguments = read_arguments(call["function"].get("arguments") or {})
            if len(results) >= MAX_CALLS_A_TURN:
                result = refusal(f"Make at most {MAX_CALLS_A_TURN} calls in one turn.")
            elif arguments is None:
                result = refusal("The arguments must be one whole JSON object. Send the call again.")
            else:
                async with Client(self._server, validate_tool_results=False) as client:
                    result = await client.call_tool(name, arguments)
            text = _text(result.content)
            steps.append(
                AgentStep(text, name, arguments or {}, None if result.is_error else result.structured_content, turn)
            )
            results.append({"role": "tool", "tool_call_id": call.get("id"), "content": text})
        return steps, results


def read_turn(message: Json) -> Json:
    """The turn as it came, if it says or calls anything."""
    match calls := message.get("tool_calls") or []:
        case [] if not text_of(message):
            raise NoAnswer("The reply is empty.")
        case list() if all(map(_names_a_tool, calls)):
            return message
        case _:
            raise NoAnswer("A tool call in the reply names no tool.")


def _names_a_tool(call: object) -> bool:
    match call:
        case {"function": {"name": str(name)}}:
            return bool(name)
        case _:
            return False


def _as_sent_back(message: Json) -> Json:
    """The turn with every vendor's field. Only arguments that a strict endpoint would refuse are mended."""
    turn = message | {"role": "assistant"}
    if calls := message.get("tool_calls"):
        turn["tool_calls"] = [call | {"function": _with_plain_arguments(call["function"])} for call in calls]
    return turn


def _with_plain_arguments(function: Json) -> Json:
    given = function.get("arguments")
    arguments = read_arguments(given)
    if arguments is not None and isinstance(given, str) and given.lstrip().startswith("{"):
        return function
    return function | {"arguments": json.dumps(arguments or {})}


def _as_function(tool: types.Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


def _text(content: list[types.ContentBlock]) -> str:
    return "\n".join(block.text for block in content if isinstance(block, types.TextContent))
