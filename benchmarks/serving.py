"""The tools over stdio, over HTTP and from Python."""

import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from typing import Any

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from measure import HEARTFUSE, USUAL, Row, Workshop, generated_patients, listening, side_by_side
from usual.model import UsualModel

from heartfuse import tools

COMPLETE, WITH_GAPS = generated_patients(200), generated_patients(200, unknown_share=1 / 3)
CALLS = [
    ("`score_patient`", "score_patient", COMPLETE, True),
    ("`score_patient`, a third unknown", "score_patient", WITH_GAPS, True),
    ("`explain_features`", "explain_features", COMPLETE, True),
    ("`score_patients`, 200", "score_patients", [{"patients": COMPLETE}], True),
    ("`find_similar_cases`", "find_similar_cases", COMPLETE, False),
    ("`fuse_judgement`", "fuse_judgement", [patient | {"llm_probability": 0.7} for patient in COMPLETE], False),
    ("`describe_model`", "describe_model", [{}], False),
]
"""The label, the tool, the arguments, and whether the usual server has that tool."""


def start(workshop: Workshop) -> Iterator[Row]:
    async def first_score(command: list[str]) -> tuple[float, float]:
        begun = time.perf_counter()
        async with Client(_stdio(command)) as client:
            await _call(client, "score_patient", COMPLETE[0])
            seconds = time.perf_counter() - begun
            return seconds, max(psutil.Process().children(), key=psutil.Process.create_time).memory_info().rss / 1e6

    commands = [[*HEARTFUSE, "serve"], _usual_server(workshop), [sys.executable, str(USUAL / "empty_server.py")]]
    with start_blocking_portal() as portal:
        rounds = [[portal.call(first_score, command) for command in commands] for _ in range(workshop.size(9))]
    ours, usual, empty = (statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
    yield Row("Start to first score, stdio", ours, "usual", usual, megabytes=rounds[0][0][1])
    yield Row("Start to first score, stdio", ours, "empty server", empty)


def stdio(workshop: Workshop) -> Iterator[Row]:
    yield from _time_calls("stdio", [_stdio([*HEARTFUSE, "serve"]), _stdio(_usual_server(workshop))], workshop)


def http(workshop: Workshop) -> Iterator[Row]:
    with listening([*HEARTFUSE, "serve", "--http", "--port"]) as ours, listening(_usual_server(workshop)) as usual:
        yield from _time_calls("HTTP", [f"{ours}/mcp", f"{usual}/mcp"], workshop)


def python(workshop: Workshop) -> Iterator[Row]:
    bundle, usual = tools.load_bundle(), UsualModel(workshop.usual_model)
    rivals = {"score_patient": usual.score, "explain_features": usual.explain}
    for label, tool, patients, _ in CALLS[:3]:
        functions = [partial(getattr(tools, tool), bundle), rivals[tool]]
        jobs = [lambda work=work, feed=cycle(patients): work(next(feed)) for work in functions]  # noqa: B008
        ours, theirs = side_by_side(jobs, workshop.size(100))
        yield Row(f"{label}, Python", ours, "usual", theirs)


def _time_calls(interface: str, servers: list[Any], workshop: Workshop) -> Iterator[Row]:
    async def median_time(client: Client, tool: str, arguments: list[dict[str, Any]]) -> float:
        times = []
        for each, _ in zip(cycle(arguments), range(workshop.size(100))):
            begun = time.perf_counter()
            await _call(client, tool, each)
            times.append(time.perf_counter() - begun)
        return statistics.median(times)

    with start_blocking_portal() as portal, ExitStack() as stack:
        ours, usual = (stack.enter_context(portal.wrap_async_context_manager(Client(server))) for server in servers)
        for label, tool, arguments, has_rival in CALLS:
            rival = portal.call(median_time, usual, tool, arguments) if has_rival else None
            yield Row(f"{label}, {interface}", portal.call(median_time, ours, tool, arguments), "usual", rival)


async def _call(client: Client, tool: str, arguments: dict[str, Any]) -> None:
    if (result := await client.call_tool(tool, arguments)).is_error:
        raise RuntimeError(result.content)


def _usual_server(workshop: Workshop) -> list[str]:
    return [sys.executable, str(USUAL / "server.py"), workshop.usual_model]


def _stdio(command: list[str]) -> StdioServerParameters:
    return StdioServerParameters(command=command[0], args=command[1:])
