import errno
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from heartfuse.server.http import MAX_BODY_BYTES
from heartfuse.tools import score_patient
from support import PATIENT, ROOT, run_heartfuse
from support.http_server import http_server

TOKEN = "a-test-token"
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Accept": "application/json", "Content-Type": "application/json"}


def score_call(arguments=PATIENT):
    params = {"name": "score_patient", "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


def post(url, body=None, **headers):
    return httpx2.post(url, content=body or score_call(), headers=HEADERS | headers, trust_env=False)


@pytest.fixture(scope="module")
def server():
    with http_server("--allow-host", "heart.example", token=f"{TOKEN}\n") as running:
        yield running


@pytest.mark.anyio
@pytest.mark.parametrize("era", ["legacy", "2026-07-28"])
async def test_a_client_of_either_era_gets_the_librarys_answer(server, bundle, era):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as connection,
        Client(streamable_http_client(server.url, http_client=connection), mode=era) as client,
    ):
        result = await client.call_tool("score_patient", PATIENT)
    assert result.structured_content == score_patient(bundle, PATIENT).model_dump()


def test_it_is_on_loopback_and_a_call_needs_no_earlier_one(server, bundle):
    response = post(server.url)
    assert urlsplit(server.url).hostname == "127.0.0.1"
    assert response.json()["result"]["structuredContent"]["probability"] == score_patient(bundle, PATIENT).probability
    assert "mcp-session-id" not in response.headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": f"Bearer {TOKEN}x"}, 401),
        ({"Host": "other.example"}, 421),
        ({"Origin": "https://other.example"}, 403),
        ({"Host": "heart.example", "Origin": "https://heart.example"}, 200),
    ],
)
def test_the_token_the_host_and_the_origin_are_checked(server, headers, status):
    assert post(server.url, **headers).status_code == status


def test_a_load_balancer_reads_health_without_a_token_or_a_known_host(server):
    response = httpx2.get(server.url.replace("/mcp", "/health"), headers={"Host": "balancer"}, trust_env=False)
    assert (response.status_code, response.json()) == (200, {"status": "ok"})


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server):
    with closing(http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)) as connection:
        connection.request("POST", "/mcp", headers=HEADERS | {"Content-Length": str(MAX_BODY_BYTES + 1)})
        assert connection.getresponse().status == 413
    assert post(server.url, score_call().ljust(MAX_BODY_BYTES)).status_code == 200


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_no_value_is_logged_and_a_signal_lets_the_call_under_way_finish(stop):
    marked = PATIENT | {"cholesterol": 271.828}
    mistakes = [score_call(marked | {"age": "271.828 years"}), score_call([271.828]), score_call(marked)[:-9]]
    with http_server() as server, closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as slow:
        body = score_call(marked).encode()
        slow.request("POST", "/mcp?cholesterol=271.828", body[:20], HEADERS | {"Content-Length": str(len(body))})
        for mistake in mistakes:
            assert "error" in post(server.url, mistake).text.lower()
        assert post(server.url, Host="271.828").status_code == 421
        server.process.send_signal(stop)
        with pytest.raises(httpx2.TransportError):  # noqa: PT012
            while True:
                post(server.url)
        slow.send(body[20:])
        assert "probability" in json.load(slow.getresponse())["result"]["structuredContent"]
        log = server.process.stdout.read()
        assert server.process.wait() == 0
    assert "Invalid Host header" in log
    assert "271" not in log


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--http", "--host", "0.0.0.0"], "needs a token. Set HEARTFUSE_TOKEN"),
        (["--http", "--allow-host", "heart.example"], "needs a token. Set HEARTFUSE_TOKEN"),
        (["--port", "9000"], "Add --http"),
    ],
)
def test_an_unsafe_or_incomplete_command_is_refused(options, message):
    done = run_heartfuse("serve", *options, env={"HEARTFUSE_TOKEN": " "}, timeout=60, stdin=subprocess.DEVNULL)
    assert done.returncode == 1
    assert message in done.stderr


def test_a_host_given_by_name_is_served_at_the_address_printed():
    with http_server("--host", "localhost") as server:
        assert server.url.startswith("http://localhost:")
        assert post(server.url).status_code == 200


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_heartfuse("serve", "--http", "--port", port, timeout=60)
    assert done.returncode == 1
    assert f"port {port}: {os.strerror(errno.EADDRINUSE)}" in done.stderr


def test_many_clients_at_once_each_get_their_own_answers():
    command = [sys.executable, ROOT / "benchmarks" / "http_load.py", "--clients", "16", "--calls", "200"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["right"] == 200
