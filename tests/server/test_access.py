"""The checks as they are beyond loopback. The app is called in memory, so no test listens there."""

import anyio
import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import PlainTextResponse

from heartfuse.models.errors import InputError
from heartfuse.server.access import Guard

GUARD = Guard(PlainTextResponse("served"), "secret", ["Heart.example", "2001:db8::5"])


def ask(**headers):
    async def call():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(GUARD), trust_env=False) as client:
            return await client.post("http://192.0.2.1:8000/mcp", headers={"Authorization": "Bearer secret"} | headers)

    return anyio.run(call)


@pytest.mark.parametrize("host", ["192.0.2.1:8000", "heart.example", "HEART.example:443", "[2001:db8::5]:80", "[::1]"])
def test_the_servers_own_address_and_its_given_names_are_served(host):
    assert ask(Host=host, Origin=f"https://{host}").text == "served"


@pytest.mark.parametrize("host", ["192.0.2.2", "other.example", "heart.example.other.example", "sub.heart.example"])
def test_another_host_or_origin_is_refused_with_the_fix_even_with_the_token(host):
    by_host, by_origin = ask(Host=host), ask(Origin=f"https://{host}")
    assert (by_host.status_code, by_origin.status_code) == (421, 403)
    assert "--allow-host" in by_host.text


@given(st.binary(max_size=12) | st.sampled_from([b"secre", b"secrets", b"Secret", b"secret", b"secret secret"]))
def test_only_the_token_itself_is_accepted(sent):
    response = ask(Authorization=b"bearer " + sent)
    assert response.status_code == (200 if sent == b"secret" else 401)


def test_a_missing_token_is_told_how_to_send_one():
    response = ask(Authorization="secret")
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "Authorization: Bearer" in response.text


@pytest.mark.parametrize("name", ["*", "https://heart.example", "heart.example:443", "a.example,b.example", ""])
def test_a_name_that_would_never_match_is_refused_at_the_start(name):
    with pytest.raises(InputError, match="one bare name"):
        Guard(GUARD.app, "secret", [name])


def test_a_token_that_no_client_could_send_is_refused_without_being_shown():
    with pytest.raises(InputError, match="HEARTFUSE_TOKEN holds a character") as refusal:
        Guard(GUARD.app, "“quoted”", [])
    assert "quoted" not in str(refusal.value)
