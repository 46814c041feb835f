"""Sends requests to one endpoint through the openai package, which retries and waits. Each attempt is recorded."""

import json
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

import anyio
import httpx2
import openai
from pydantic_core import from_json

from ...models.errors import InputError
from ...models.version import VERSION
from .endpoints import ENTRA_TOKEN, Endpoint
from .exchange import EndpointError, Exchange, TimedOut, Unavailable
from .refusals import delay_in_body, is_endpoints_trouble, stop_if_hopeless
from .responses import Json

RETRIES = 12
"""The package's waits then add up to a minute, which is as long as most rate limits last."""
_OVERLOADED = (429, 503, 529)
_SHORTEST_IN_AN_ANSWER = 8
"""A shorter secret may be a word such as "none", and hiding it would garble what the model wrote."""
_SHORTEST_IN_A_REFUSAL = 4
_CONNECT_SECONDS = 10
_QUICK = 0.25
"""The share of the timeout within which a reply shows that the endpoint has room for another request."""

Send = Callable[[], Awaitable[httpx2.Response]]
_attempt = ContextVar[Callable[[Send], Awaitable[httpx2.Response]]]("attempt")
"""What makes each attempt of this task's call."""


class _HttpClient(openai.DefaultAsyncHttpxClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        return await _attempt.get()(partial(super().send, request, **options))


class Connection:
    def __init__(self, endpoint: Endpoint, timeout: float, concurrency: int, count_request: Callable[[], None]) -> None:
        self.slots = anyio.CapacityLimiter(concurrency)
        self._endpoint = endpoint
        self._secrets = [each for secret in endpoint.secrets() for each in _spellings(secret)]
        self._timeout = timeout
        self._concurrency = concurrency
        self._count_request = count_request
        self._resume_at = 0.0
        self._answered = 0
        self._client = _client(
            endpoint,
            http_client=_http_client(endpoint, concurrency),
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            max_retries=RETRIES,
            on_retry=self._pause_every_request,
        )
        self._headers = _headers(endpoint, self._client)

    async def send(self, unsent: Exchange, log: list[Exchange]) -> Exchange:
        """The last attempt, which is an answer or a refusal of this request. Every attempt is added to `log`."""
        attempts: list[Exchange] = []
        _attempt.set(partial(self._record, unsent, attempts))
        try:
            while True:
                answered_before, attempts_before = self._answered, len(attempts)
                with suppress(openai.APIError):  # the attempt's record says more
                    await self._call(unsent.request)
                last = attempts[-1]
                if not is_endpoints_trouble(last):
                    return last
                if last.code not in _OVERLOADED:
                    raise Unavailable(f"{last.endpoint} keeps failing ({last.failure}). Run it again when it is back.")
                # While others get through, this request's turn will come, unless it was told to give up.
                if self._answered == answered_before or len(attempts) - attempts_before <= RETRIES:
                    raise EndpointError(
                        f"{last.endpoint} takes no more requests for now ({last.failure}). Check your rate limit and "
                        "quota, or lower `concurrency=`, then run it again."
                    )
        finally:
            log += attempts

    async def close(self) -> None:
        await self._client.close()

    async def _call(self, request: Json) -> None:
        """The raw form is asked for, since replies that are not quite OpenAI's must be read too."""
        parameters = dict(request)
        model = parameters.pop("model")
        if "input" in request:
            await self._client.responses.with_raw_response.create(
                model=model, input=parameters.pop("input"), extra_body=parameters, extra_headers=self._headers
            )
        else:
            await self._client.chat.completions.with_raw_response.create(
                model=model, messages=parameters.pop("messages"), extra_body=parameters, extra_headers=self._headers
            )

    def _pause_every_request(self, retry: openai.RetryEvent) -> None:
        self._resume_at = max(self._resume_at, anyio.current_time() + retry.planned_delay)

    async def _record(self, unsent: Exchange, attempts: list[Exchange], send: Send) -> httpx2.Response:
        def record(status: int | None, text: str) -> Exchange:
            reply = self._without_secrets(text, unsent.request["model"], is_refusal=status != 200)
            seconds = round(time.perf_counter() - started, 3)
            attempts.append(unsent.model_copy(update={"status": status, "reply": reply, "seconds": seconds}))
            return attempts[-1]

        while (wait := self._resume_at - anyio.current_time()) > 0:
            await anyio.sleep(wait)
        self._count_request()
        started = time.perf_counter()
        try:
            response = await send()
        except httpx2.RequestError as error:
            self._stop_if_out_of_reach(error, record(None, f"{type(error).__name__} {error}"))
            raise
        exchange = record(response.status_code, response.text)
        if exchange.message:
            self._answered += 1
            if exchange.seconds < _QUICK * self._timeout and self.slots.total_tokens < self._concurrency:
                self.slots.total_tokens += 1
        else:
            stop_if_hopeless(self._endpoint, exchange)
            _tell_the_package(response, exchange)
        return response

    def _stop_if_out_of_reach(self, error: httpx2.RequestError, exchange: Exchange) -> None:
        if isinstance(error, httpx2.ReadTimeout):
            # A server that answers one at a time lets the others time out in its queue.
            self.slots.total_tokens = max(1, int(self.slots.total_tokens) // 2)
            raise TimedOut(
                f"{exchange.endpoint} gave no reply within {self._timeout:g} seconds. Raise `timeout=`, or shorten the "
                "replies with `max_tokens=`, then run it again."
            )
        if self._answered or not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            return
        advice = "Check `base_url=`, the server and any proxy in HTTPS_PROXY"
        if "certificate" in str(error).lower():
            advice = "Set SSL_CERT_FILE to the certificate of the authority that signed the server's"
        raise EndpointError(
            f"{exchange.endpoint} cannot be reached ({exchange.complaint}). {advice}, then run it again."
        )

    def _without_secrets(self, text: str, model: str, *, is_refusal: bool) -> object:
        """The body parsed. Some endpoints quote the key that they refuse."""
        for secret in (each for each in self._secrets if each not in model):  # a header may name the model
            if len(secret) >= _SHORTEST_IN_AN_ANSWER:
                text = text.replace(secret, "[key]")
            elif is_refusal and len(secret) >= _SHORTEST_IN_A_REFUSAL:
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
        try:
            return from_json(text, allow_inf_nan=False)
        except ValueError:
            return text


def _spellings(secret: str) -> list[str]:
    in_json = json.dumps(secret)[1:-1]
    return [secret, in_json, in_json.replace("/", "\\/"), quote(secret, "")]


def _tell_the_package(response: httpx2.Response, failed: Exchange) -> None:
    """It goes by the status and the headers, and some endpoints say in the body alone what went wrong."""
    if not is_endpoints_trouble(failed):
        response.headers.setdefault("x-should-retry", "false")
    elif response.is_success:
        response.status_code = 502
    if delay := delay_in_body(failed):
        response.headers.setdefault("retry-after", str(delay))


def _client(endpoint: Endpoint, **options: Any) -> openai.AsyncOpenAI:
    query = dict(endpoint.query)
    key = endpoint.read_key() or "unused"  # the package insists on one, and the headers take it out again
    if endpoint.provider != "azure":
        return openai.AsyncOpenAI(base_url=endpoint.url, api_key=key, default_query=query, **options)
    parts = urlsplit(endpoint.url)
    prefix, _, route = parts.path.partition("/openai")
    resource = parts._replace(path=prefix).geturl()
    version = query.get("api-version") or os.environ.get("OPENAI_API_VERSION")
    deployment = route.partition("/deployments/")[2] or None
    if route == "/v1" or not (version or deployment):  # Azure's newer API is OpenAI's own
        return openai.AsyncOpenAI(base_url=f"{resource}/openai/v1", api_key=key, default_query=query, **options)
    if not version:
        raise InputError("An Azure deployment's address needs its version. End `base_url=` with ?api-version=...")
    options["azure_ad_token" if endpoint.key_variable == ENTRA_TOKEN else "api_key"] = key
    return openai.AsyncAzureOpenAI(
        azure_endpoint=resource, azure_deployment=deployment, api_version=version, default_query=query, **options
    )


def _headers(endpoint: Endpoint, client: openai.AsyncOpenAI) -> dict[str, str | openai.Omit]:
    """The package would send what OpenAI's own variables hold to any address."""
    ambient = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    unwanted = [line.partition(":")[0].strip().lower() for line in ambient]
    if endpoint.provider != "openai":
        unwanted += ["openai-organization", "openai-project"]
    credentials = {
        name.lower(): value if endpoint.read_key() else openai.omit for name, value in client.auth_headers.items()
    }
    own = {"user-agent": f"heartfuse/{VERSION}", **credentials, **dict(endpoint.headers)}
    return {**dict.fromkeys(unwanted, openai.omit), **own}


def _http_client(endpoint: Endpoint, concurrency: int) -> _HttpClient:
    try:
        return _HttpClient(
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency),
            follow_redirects=False,  # patients go to the address given, and nowhere else
            verify=httpx2.create_ssl_context(),
            trust_env=not endpoint.is_local,  # a proxy cannot reach this machine's own ports
        )
    except OSError:
        raise InputError("The certificates cannot be read. Set SSL_CERT_FILE to a PEM file, or unset it.") from None
    except (ValueError, httpx2.InvalidURL):  # its message may hold the proxy's password
        raise InputError(
            "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an address such as http://host:3128 or socks5://host:1080."
        ) from None
