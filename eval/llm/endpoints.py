"""Where a model is served, and which key may go there."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from ...models.errors import InputError

OTHER_KEY = "HEARTFUSE_API_KEY"
PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "ollama": ("http://localhost:11434/v1", OTHER_KEY),
    "llama.cpp": ("http://localhost:8080/v1", OTHER_KEY),
}


@dataclass(frozen=True)
class Endpoint:
    url: str

    @cached_property
    def provider(self) -> str | None:
        return next((name for name, (url, _) in PROVIDERS.items() if _origin(url) == _origin(self.url)), None)

    @property
    def is_local(self) -> bool:
        return _origin(self.url)[1] == "localhost"

    @property
    def key_variable(self) -> str:
        return PROVIDERS[self.provider][1] if self.provider else OTHER_KEY

    def read_key(self) -> str:
        """Read when needed and kept in no record, so that it cannot reach a file."""
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.key_variable != OTHER_KEY:
            raise InputError(f"Set {self.key_variable} to your key for {self.url}, or name another --base-url.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        return key


@dataclass(frozen=True)
class LanguageModel:
    name: str
    endpoint: Endpoint
    label: str
    """Its name in results, which differs from `name` only where two models share one."""


def language_models(names: Sequence[str] | None, base_urls: Sequence[str] | None = None) -> list[LanguageModel]:
    """The models that --llm and --base-url name. A missing key is refused here, before any long work."""
    if not names:
        if base_urls:
            raise InputError("--base-url needs --llm, the name of a model that the endpoint serves.")
        return []
    # Whoever set OPENAI_BASE_URL does not mean their patients or their key for OpenAI.
    urls = list(base_urls or [os.environ.get("OPENAI_BASE_URL") or "openai"])
    if len(urls) not in (1, len(names)):
        raise InputError(f"Give --base-url once, or once for each of the {len(names)} --llm in the same order.")
    pairs = list(zip(names, map(_endpoint, urls * (len(names) // len(urls))), strict=True))
    if len(set(pairs)) < len(pairs):
        raise InputError("A model is named twice. Name it once; --repeats asks it several times.")
    return [
        LanguageModel(name, endpoint, name if names.count(name) == 1 else f"{name} ({number})")
        for number, (name, endpoint) in enumerate(pairs, 1)
    ]


def _endpoint(given: str) -> Endpoint:
    url = PROVIDERS.get(given.strip().lower(), [given.strip()])[0].rstrip("/").removesuffix("/chat/completions")
    try:
        scheme, host, _ = _origin(url)
    except ValueError:
        scheme = host = None
    # Neither message repeats the address, which may hold a key.
    if scheme not in ("http", "https") or not host or not url.isprintable():
        raise InputError(f"--base-url must start with http:// or https://, or be one of {', '.join(PROVIDERS)}.")
    if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
        raise InputError(f"--base-url is stored with the run, so it takes no password or query. Set {OTHER_KEY}.")
    endpoint = Endpoint(url)
    endpoint.read_key()
    return endpoint


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    host = "localhost" if parts.hostname in ("127.0.0.1", "::1") else parts.hostname
    return parts.scheme, host, parts.port or (443 if parts.scheme == "https" else 80)
