"""Usable replies, one to a file, so that a killed run or a second one at the same time loses nothing."""

import hashlib
import json
from pathlib import Path

from pydantic import ValidationError

from ...models.files import replacing
from ..places import cache_folder, write_private
from .exchange import Exchange, Json


def request_key(url: str, request: Json, repeat: int) -> str:
    return hashlib.sha256(json.dumps([url, request, repeat], sort_keys=True).encode()).hexdigest()


class ReplyCache:
    def __init__(self) -> None:
        self._folder = cache_folder("replies")

    def get(self, key: str) -> Exchange | None:
        try:
            return Exchange.model_validate_json(self._path(key).read_bytes()).model_copy(update={"cached": True})
        except (FileNotFoundError, ValidationError):
            return None

    def put(self, key: str, exchange: Exchange) -> None:
        with replacing(self._path(key)) as draft:
            write_private(draft, exchange.model_dump_json().encode())

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"
