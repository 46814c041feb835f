"""One request with its reply, and the ways in which asking can fail."""

from typing import Any

from ...models.errors import HeartfuseError
from ...models.record import Record

Json = dict[str, Any]


class NoAnswer(HeartfuseError):
    """One case got no usable answer. The run goes on, and counts it."""


class EndpointError(HeartfuseError):
    """No case can get an answer, so the run stops."""


class Exchange(Record):
    endpoint: str
    request: Json
    repeat: int = 0
    status: int | None = None
    """None if no reply came."""
    reply: Any = None
    """The body as it came: JSON, or else text."""
    seconds: float = 0
    cached: bool = False

    @property
    def message(self) -> Json | None:
        """The model's turn, with every vendor's field, which some endpoints demand back."""
        message = _dig(self.reply, "choices", 0, "message")
        return message if isinstance(message, dict) and self.status == 200 and not self._error else None

    @property
    def code(self) -> int | None:
        """The status, or the one that a gateway put inside a 200."""
        inner = str(_dig(self._error, "code"))
        return int(inner) if self.status == 200 and inner.isdecimal() else self.status

    @property
    def complaint(self) -> str:
        """The endpoint's own words for what went wrong."""
        kind = _dig(self._error, "code") or _dig(self._error, "type")
        words = [_dig(self._error, "message") or self._error or self.reply, kind]
        return " ".join(" ".join(word if isinstance(word, str) else "" for word in words).split())[:400]

    def usage(self, name: str) -> float | None:
        amount = _dig(self.reply, "usage", name)
        return amount if isinstance(amount, int | float) else None

    @property
    def _error(self) -> Any:
        return _dig(self.reply, "error") or _dig(self.reply, 0, "error") or _dig(self.reply, "choices", 0, "error")


def _dig(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
