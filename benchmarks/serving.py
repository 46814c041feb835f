"""The tools over stdio, over HTTP and from Python."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from measure import HEARTFUSE, USUAL, Row, Workshop, generated_patients, listening, side_by_side
from usual.model import UsualModel

from heartfuse import tools

COMPLETE = generated_patients(200)
WITH_GAPS = generated_patients(200, unknown_share=1 / 3)
EVERY_FIELD = [
    patient
    | dict.fromkeys(["breathless_on_exertion", "diabetes", "hypertension", "dyslipidaemia"], at % 2 == 0)
    | {"smoking": "former", "family_history": False, "calcium_score": at, "ct_angiography": "obstructive"}
    | {"stress_imaging": "echo_normal", "exercise_minutes": 3 + at % 9, "ffr_ct": 0.7 + at % 3 / 10}
    | {"extensive_ischaemia": False, "cautions": [["kidney_failure"], ["bronchospasm"], []][at % 3]}
    for at, patient in enumerate(COMPLETE)
]
JUDGED = [patient | {"llm_probability": 0.7, "llm_probability_from_fields": 0.5} for patient in COMPLETE]
ANGIOGRAPHY = {"setting": "angiography"}
_TURNS = 10


class Call(NamedTuple):
    label: str
    tool: str
    arguments: list[dict[str, Any]]
    rivals_arguments: list[dict[str, Any]] | None = None
    """The same patients as the usual server takes them, if it has such a tool."""
    options: dict[str, Any] | None = None


CALLS = [
    Call("`score_patient`", "score_patient", COMPLETE, COMPLETE),
    Call("`score_patient`, angiography", "score_patient", COMPLETE, COMPLETE, ANGIOGRAPHY),
    Call("`score_patient`, a third unknown", "score_patient", WITH_GAPS, WITH_GAPS),
    Call("`score_patient`, every field", "score_patient", EVERY_FIELD, COMPLETE),
    Call("`explain_features`", "explain_features", COMPLETE, COMPLETE),
    Call("`explain_features`, angiography", "explain_features", COMPLETE, COMPLETE, ANGIOGRAPHY),
    Call("`explain_features`, every field", "explain_features", EVERY_FIELD, COMPLETE),
    Call("`score_patients`, 200", "score_patients", [{"patients": COMPLETE}], [{"patients": COMPLETE}]),
    Call("`score_patients`, 200 with judgements", "score_patients", [{"patients": JUDGED}], [{"patients": COMPLETE}]),
    Call("`fuse_judgement`", "fuse_judgement", JUDGED),
    Call("`fuse_judgement`, a what-if", "fuse_judgement", JUDGED, options={"what_if": {"calcium_score": 400}}),
    Call("`find_similar_cases`", "find_similar_cases", COMPLETE),
    Call("`describe_model`", "describe_model", [{}]),
]


def start(workshop: Workshop) -> Iterator[Row]:
    async def first_score(command: list[str]) -> tuple[float, float]:
        begun = time.perf_counter()
        async with Client(stdio_server(command)) as client:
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
    servers = [stdio_server([*HEARTFUSE, "serve"]), stdio_server(_usual_server(workshop))]
    yield from _time_calls("stdio", servers, CALLS, workshop)


def http(workshop: Workshop) -> Iterator[Row]:
    calls = [call for call in CALLS if "," not in call.label or call.label.endswith("200")]
    with listening([*HEARTFUSE, "serve", "--http", "--port"]) as ours, listening(_usual_server(workshop)) as usual:
        yield from _time_calls("HTTP", [f"{ours}/mcp", f"{usual}/mcp"], calls, workshop)


def python(workshop: Workshop) -> Iterator[Row]:
    bundle = tools.load_bundle()
    usual = UsualModel(workshop.usual_model)
    for label, tool, rival, patients in [
        ("`score_patient`", tools.score_patient, usual.score, COMPLETE),
        ("`score_patient`, a third unknown", tools.score_patient, usual.score, WITH_GAPS),
        ("`explain_features`", tools.explain_features, usual.explain, COMPLETE),
    ]:
        jobs = [_on_each(partial(tool, bundle), patients), _on_each(rival, patients)]
        ours, theirs = side_by_side(jobs, workshop.size(100))
        yield Row(f"{label}, Python", ours, "usual", theirs)


def _on_each(work: Callable[[Any], object], patients: list[Any]) -> Callable[[], object]:
    feed = cycle(patients)
    return lambda: work(next(feed))


def _time_calls(interface: str, servers: list[Any], calls: list[Call], workshop: Workshop) -> Iterator[Row]:
    async def times(client: Client, tool: str, feed: Iterator[dict[str, Any]]) -> list[float]:
        taken = []
        for arguments in islice(feed, workshop.size(20)):
            begun = time.perf_counter()
            await _call(client, tool, arguments)
            taken.append(time.perf_counter() - begun)
        return taken

    with start_blocking_portal() as portal, ExitStack() as stack:
        ours, usual = (stack.enter_context(portal.wrap_async_context_manager(Client(server))) for server in servers)
        for call in calls:
            our_feed = cycle([each | (call.options or {}) for each in call.arguments])
            their_feed = cycle(call.rivals_arguments or [])
            our_times = []
            their_times = []
            for _ in range(workshop.size(_TURNS)):  # in turns, so that a busy moment slows both alike
                our_times += portal.call(times, ours, call.tool, our_feed)
                their_times += portal.call(times, usual, call.tool, their_feed)
            theirs = statistics.median(their_times) if their_times else None
            yield Row(f"{call.label}, {interface}", statistics.median(our_times), "usual", theirs)


async def _call(client: Client, tool: str, arguments: dict[str, Any]) -> None:
    if (result := await client.call_tool(tool, arguments)).is_error:
        raise RuntimeError(result.content)


def _usual_server(workshop: Workshop) -> list[str]:
    return [sys.executable, str(USUAL / "server.py"), workshop.usual_model]


def stdio_server(command: list[str]) -> StdioServerParameters:
    return StdioServerParameters(command=command[0], args=command[1:])
