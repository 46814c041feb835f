"""Who may call the server over HTTP: the Host and Origin checks, and the bearer token."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..models.errors import InputError

TOKEN_VARIABLE = "HEARTFUSE_TOKEN"
MAKE_A_TOKEN = f"Set {TOKEN_VARIABLE} to a long secret, such as the output of `openssl rand -hex 32`."
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Guard:
    """Passes on to `app` the requests that name this server and carry its token."""

    app: ASGIApp
    token: str
    """Empty if none is asked for."""
    names: Sequence[str]
    """What clients may call this server, besides loopback and the address that they reach it at."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[ -~]*", self.token):
            raise InputError(f"{TOKEN_VARIABLE} holds a character that a header cannot carry. {MAKE_A_TOKEN}")
        for name in self.names:
            if not re.fullmatch(r"[\w.-]+|[\da-f.]*(:[\da-f.]*){2,}", name, re.ASCII | re.IGNORECASE):
                raise InputError(f"Give {name!r} as one bare name or address, with no scheme, port, path or *.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._refusal(Request(scope)) or self.app)(scope, receive, send)

    async def _refusal(self, request: Request) -> Response | None:
        # DNS rebinding needs a name, so the address that the connection arrived at is always safe to allow.
        check = _host_check(*_LOOPBACK_NAMES, *self.names, request.scope["server"][0])
        if refused := await check.validate_request(request):
            reason = bytes(refused.body).decode()
            return PlainTextResponse(f"{reason}. Start the server with --allow-host NAME.", refused.status_code)
        scheme, _, sent = request.headers.get("authorization", "").partition(" ")
        is_right = scheme.lower() == "bearer" and hmac.compare_digest(sent.strip().encode(), self.token.encode())
        if self.token and not is_right:
            advice = f"Send the server's {TOKEN_VARIABLE} in the header Authorization: Bearer TOKEN."
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        return None


def as_in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


@cache
def _host_check(*names: str) -> TransportSecurityMiddleware:
    hosts = [as_in_url(name) + port for name in names for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
    return TransportSecurityMiddleware(TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins))
