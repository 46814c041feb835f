"""What a language model must read, which is this product's real latency. A token is about four characters."""

import json
import re
from collections.abc import Iterator
from typing import Any

import anyio
from mcp import Client
from measure import HEARTFUSE, Row, Workshop
from serving import COMPLETE, stdio_server

_NOTE = "A man of 58 has had chest pressure on stairs for three months. Pressure 142/88, cholesterol 248 mg/dL."
_JUDGEMENTS = {"llm_probability": 0.6, "llm_probability_from_fields": 0.5}


def prompt_sizes(workshop: Workshop) -> Iterator[Row]:
    ours = anyio.run(_measure, HEARTFUSE)
    earlier = anyio.run(_measure, workshop.previous_release) if workshop.previous_release else (None, None)
    labels = ("The tools' names, descriptions and input schemas", "All prompts of one assessment")
    for label, size, earlier_size in zip(labels, ours, earlier, strict=True):
        yield Row(label, size, "previous release", earlier_size, unit="characters")


async def _measure(command: list[str]) -> tuple[int, int]:
    """The size of the tools, and of every request by an agent that makes the calls that the server's method orders."""
    async with Client(stdio_server([*command, "serve"])) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        sent = [
            tool.model_dump(include={"name", "description", "input_schema"}, by_alias=True) for tool in tools.values()
        ]
        tools_size = len(_compact(sent))
        request = tools_size + len(client.instructions) + len(_NOTE)
        total = request
        for name in _ordered_calls(client.instructions, list(tools)):
            takes = tools[name].input_schema["properties"]
            arguments = COMPLETE[0] | {option: value for option, value in _JUDGEMENTS.items() if option in takes}
            result = await client.call_tool(name, arguments)
            request += len(name) + len(_compact(arguments)) + len(result.content[0].text)
            total += request  # each request repeats the whole conversation
    return tools_size, total


def _ordered_calls(instructions: str, names: list[str]) -> list[str]:
    sentences = " ".join(re.findall(r"\bCall [^.]*", instructions))
    return re.findall("|".join(rf"\b{name}\b" for name in names), sentences)


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
