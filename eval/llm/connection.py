"""Sends one request through the openai client, with that endpoint's key and no other."""

import json
import time

import httpx2
import openai
from pydantic_core import from_json

from .endpoints import Endpoint
from .exchange import Exchange, Json

_PLAIN_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}
_SHORTEST_KEY = 8
"""A shorter one is a placeholder such as "none", and hiding it would garble honest replies."""


class Connection:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint, self._key = endpoint, endpoint.read_key()
        transport = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,  # patients go to the address given, and nowhere else
            trust_env=not endpoint.is_local,
            event_hooks={"request": [self._keep_own_headers]},
        )
        self._client = openai.AsyncOpenAI(
            api_key=self._key or "none",
            base_url=endpoint.url,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,  # the caller retries, so that every request is counted and stored
            http_client=transport,
        )
        self.is_unreachable = False

    async def send(self, request: Json, repeat: int) -> tuple[Exchange, float | None]:
        """The exchange, and any seconds that the endpoint asks to be left alone."""
        started, status, wait = time.perf_counter(), None, ""
        try:
            # The raw reply: the typed one loses error bodies, and fails on the null fields that gateways send.
            try:
                response = await self._client.post("/chat/completions", body=request, cast_to=httpx2.Response)
            except openai.APIStatusError as error:
                response = error.response
            status, text, wait = response.status_code, response.text, response.headers.get("retry-after", "")
            self.is_unreachable = False
        except openai.APIConnectionError as error:
            text = f"{error} {error.__cause__ or ''}"
            self.is_unreachable = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        exchange = Exchange(
            endpoint=self._endpoint.url,
            request=request,
            repeat=repeat,
            status=status,
            reply=self._without_key(text),
            seconds=round(time.perf_counter() - started, 3),
        )
        return exchange, float(wait) if wait.replace(".", "", 1).isdecimal() else None

    async def close(self) -> None:
        await self._client.close()

    def _without_key(self, text: str) -> object:
        """The body parsed. Some endpoints quote the key that they refuse."""
        if len(self._key) >= _SHORTEST_KEY:
            for spelling in (self._key, json.dumps(self._key)[1:-1].replace("/", "\\/")):
                text = text.replace(spelling, "[key]")
        try:
            return from_json(text, allow_inf_nan=False)
        except ValueError:
            return text

    async def _keep_own_headers(self, request: httpx2.Request) -> None:
        """The client adds headers from OPENAI_* variables, which are for OpenAI alone."""
        if self._endpoint.provider != "openai":
            for name in set(request.headers) - _PLAIN_HEADERS:
                del request.headers[name]
            if self._key:
                request.headers["authorization"] = f"Bearer {self._key}"
