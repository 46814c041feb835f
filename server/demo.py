"""Walks the example patient through a real server process, as a client would."""

from dataclasses import dataclass
from typing import Any

import anyio
from mcp import Client

from ..models.schema import Example
from ..tools import Fusion, Score
from .stdio import serve_command


@dataclass(frozen=True)
class Walkthrough:
    fusion: Fusion
    if_referred: Score
    """The same patient, had he already been chosen for angiography."""


def walk_through(example: Example) -> Walkthrough:
    judgement = {
        "llm_probability": example.judgement,
        "llm_probability_from_fields": example.judgement_from_fields,
        "other_findings": list(example.other_findings),
    }

    async def call_tools() -> Walkthrough:
        async with Client(serve_command()) as client:

            async def call(tool: str, **options: object) -> Any:
                return (await client.call_tool(tool, example.patient | options)).structured_content

            return Walkthrough(
                fusion=Fusion.model_validate(await call("fuse_judgement", **judgement)),
                if_referred=Score.model_validate(await call("score_patient", setting="angiography")),
            )

    return anyio.run(call_tools)
