"""Which models to ask, where each is served, and with which key and headers."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from ...models.errors import InputError

Pairs = tuple[tuple[str, str], ...]
Headers = Mapping[str, str] | Iterable[str] | None
"""A mapping, or texts of the form NAME: VALUE."""


class Provider(NamedTuple):
    url: str
    key_variable: str


class _Origin(NamedTuple):
    scheme: str
    host: str
    port: int


OTHER_KEY = "HEARTFUSE_API_KEY"
ENTRA_TOKEN = "AZURE_OPENAI_AD_TOKEN"
_AZURE_KEY = "AZURE_OPENAI_API_KEY"
_AZURE_ENDPOINT = "AZURE_OPENAI_ENDPOINT"
PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "ollama": Provider("http://localhost:11434/v1", OTHER_KEY),
    "llama.cpp": Provider("http://localhost:8080/v1", OTHER_KEY),
}
_HOSTS = {
    "openai": re.compile(r"\w+\.api\.openai\.com"),
    "azure": re.compile(r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)"),
}
"""The providers that have a host for each region or customer."""
_OLLAMA_PORT = 11434
_CREDENTIAL = re.compile(r"(key|token|secret|password|sig|signature|code|cookie|jwt)$|auth|credential", re.IGNORECASE)
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+) *: *([ -~]+)", re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    url: str
    """Without its query, so that it can be stored and shown."""
    query: Pairs = field(default=(), repr=False)
    headers: Pairs = field(default=(), repr=False)

    @cached_property
    def provider(self) -> str | None:
        origin = _origin(self.url)
        known = {_origin(url): name for name, (url, _) in PROVIDERS.items()}
        if origin == _origin(os.environ.get(_AZURE_ENDPOINT, "").strip()):
            return "azure"
        by_host = (name for name, host in _HOSTS.items() if origin.scheme == "https" and host.fullmatch(origin.host))
        return known.get(origin) or next(by_host, None)

    @property
    def is_local(self) -> bool:
        return _origin(self.url).host == "localhost"

    @cached_property
    def is_ollama(self) -> bool:
        return self.provider == "ollama" or _origin(self.url).port == _OLLAMA_PORT

    @cached_property
    def route(self) -> list[tuple[str, str]]:
        """What, besides the address, may choose who answers. A credential does not, and changes between runs."""
        return sorted(pair for pair in (*self.query, *self.headers) if not _CREDENTIAL.search(pair[0]))

    @property
    def key_variable(self) -> str:
        if self.provider == "azure":
            return next(filter(os.environ.get, (ENTRA_TOKEN, _AZURE_KEY, OTHER_KEY)), _AZURE_KEY)
        return PROVIDERS[self.provider].key_variable if self.provider else OTHER_KEY

    def read_key(self) -> str:
        """Read when needed and kept in no record, so that it cannot reach a file."""
        key = os.environ.get(self.key_variable, "").strip()
        is_in_a_header = any(name in ("authorization", "api-key") for name, _ in self.headers)
        if not (key or is_in_a_header or self.key_variable == OTHER_KEY):
            other_way = f"{ENTRA_TOKEN} to an Entra token" if self.provider == "azure" else "name another `base_url=`"
            raise InputError(f"Set {self.key_variable} to your key for {self.url}, or {other_way}.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        return key

    def secrets(self) -> list[str]:
        """The key, and each value of the query and the headers that is more than a plain word."""
        given = [pair for pair in (*self.query, *self.headers) if pair[0] != "api-version"]
        values = [value for name, value in given if _CREDENTIAL.search(name) or not value.replace(" ", "").isalpha()]
        return [self.read_key(), *values, *(value.rpartition(" ")[2] for value in values)]  # as after "Bearer"


@dataclass(frozen=True)
class LanguageModel:
    name: str
    endpoint: Endpoint
    label: str
    """Its name in results, which differs from `name` only where two models share one."""


def language_models(
    names: Sequence[str] | None, base_urls: Sequence[str] | None = None, headers: Headers = None
) -> list[LanguageModel]:
    """The models with their endpoints. A missing key is refused here, before any long work."""
    models = name_models(names, base_urls, headers)
    for model in models:
        model.endpoint.read_key()
    return models


def name_models(
    names: Sequence[str] | None, base_urls: Sequence[str] | None = None, headers: Headers = None
) -> list[LanguageModel]:
    """The models with their endpoints, for work that sends nothing and so needs no key."""
    if not names:
        if base_urls or headers:
            option = "base_url" if base_urls else "header"
            raise InputError(f"`{option}=` needs `llm=`, the name of a model that the endpoint serves.")
        return []
    # Whoever set OPENAI_BASE_URL does not mean their patients or their key for OpenAI.
    endpoints = [_endpoint(url) for url in base_urls or [os.environ.get("OPENAI_BASE_URL") or "openai"]]
    if headers:
        if len({_origin(endpoint.url) for endpoint in endpoints}) > 1:
            raise InputError(
                "`header=` would go to several hosts, and may hold one's secret. Ask each host's models in a run of "
                "their own, then compare the runs."
            )
        pairs = _read_headers(headers)
        endpoints = [replace(endpoint, headers=pairs) for endpoint in endpoints]
    if len(endpoints) == 1:
        endpoints *= len(names)
    if len(endpoints) != len(names):
        raise InputError(f"Give `base_url=` once, or once for each of the {len(names)} `llm=` in the same order.")
    served = list(zip(names, endpoints, strict=True))
    if len(set(served)) < len(served):
        raise InputError("A model is named twice. Name it once; `repeats=` asks it several times.")
    return [
        LanguageModel(name, endpoint, name if names.count(name) == 1 else f"{name} ({number})")
        for number, (name, endpoint) in enumerate(served, 1)
    ]


def _read_headers(given: Mapping[str, str] | Iterable[str]) -> Pairs:
    if isinstance(given, Mapping):
        given = [f"{name}: {value}" for name, value in given.items()]
    headers: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given:
        if not (found := _HEADER.fullmatch(text.strip())):  # the message must not repeat it
            raise InputError(
                "`header=` takes 'NAME: VALUE', on one line and in ASCII. If the value comes from a variable, check "
                "that it is set."
            )
        if found[1].lower() in headers:
            raise InputError(f"`header=` sets {found[1]} twice. Give it once.")
        headers[found[1].lower()] = found[2]
    return tuple(headers.items())


def _endpoint(given: str) -> Endpoint:
    address = given.strip()
    if address.lower() in PROVIDERS:
        address = PROVIDERS[address.lower()].url
    elif address.lower() == "azure" and not (address := os.environ.get(_AZURE_ENDPOINT, "").strip()):
        raise InputError(f"Set {_AZURE_ENDPOINT} to your resource's address, or give that address as `base_url=`.")
    url, _, query = address.partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    origin = _origin(url)
    # Neither message repeats the address, which may hold a key.
    if origin.scheme not in ("http", "https") or not origin.host or not address.isprintable():
        raise InputError(f"`base_url=` must start with http:// or https://, or be azure, {', '.join(PROVIDERS)}.")
    if "@" in urlsplit(url).netloc or "#" in address:
        raise InputError(f"`base_url=` is stored, so it takes no password and no #. Set {OTHER_KEY}, or use `header=`.")
    return Endpoint(url, tuple(parse_qsl(query, keep_blank_values=True)))


def _origin(url: str) -> _Origin:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return _Origin("", "", 0)
    return _Origin(parts.scheme, "localhost" if parts.hostname in ("127.0.0.1", "::1") else parts.hostname or "", port)
