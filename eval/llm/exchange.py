"""One request with its reply, and what the reply says."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from ...models.errors import HeartfuseError
from ...models.record import Record
from .responses import Json, as_messages, as_turn, dig

_LONGEST_COMPLAINT = 400
_THOUGHT = "think|thinking|thought"
# A chat template may open the block itself, so that the reply holds only its end.
_UP_TO_THE_END_OF_THINKING = re.compile(rf"\A.*(</({_THOUGHT})>|\[/THINK])", re.DOTALL)
_UNFINISHED_THINKING = re.compile(rf"(<({_THOUGHT})>|\[THINK]).*", re.DOTALL)

_USAGE = {
    "prompt_tokens": ("prompt_tokens", "input_tokens"),
    "completion_tokens": ("completion_tokens", "output_tokens"),
    "cached_prompt_tokens": ("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
    "reasoning_tokens": ("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens"),
}
"""Where each count lies in the usage of Chat Completions, and of the Responses API."""
_FILTER = re.compile(r"content.filter|content.(management.)?policy|moderation|flagged", re.IGNORECASE)


class NoAnswer(HeartfuseError):
    """One case got no usable answer. The run goes on, and counts it."""


class Withheld(NoAnswer):
    """The endpoint filtered, refused or failed on this one case, so that the model is not to blame."""


class EndpointError(HeartfuseError):
    """No case can get an answer, so the run stops."""


class Unavailable(EndpointError):
    """Every try of a request failed on the endpoint's side."""


class TimedOut(EndpointError):
    """No reply came in time."""


class Exchange(Record):
    endpoint: str
    request: Json
    """The body as it was sent."""
    adjustments: tuple[str, ...] = ()
    """How that differs from what was asked for, at the endpoint's demand."""
    repeat: int = 0
    status: int | None = None
    """None if no reply came."""
    reply: Any = None
    """The body as it came: JSON, or else text."""
    seconds: float = 0
    cached: bool = False

    @property
    def uses_responses(self) -> bool:
        return "input" in self.request

    @property
    def conversation(self) -> list[Json]:
        """The messages that were sent, in the form of Chat Completions."""
        if self.uses_responses:
            return as_messages(self.request["input"])
        return self.request["messages"]

    @property
    def message(self) -> Json | None:
        """The model's turn in the form of Chat Completions, with every vendor's field: some are demanded back."""
        if self.status != 200 or self.error:
            return None
        if self.uses_responses:
            return as_turn(dig(self.reply, "output"))
        message = dig(self.reply, "choices", 0, "message")
        if not isinstance(message, dict):
            return None
        # Asked for a format, LM Studio may file the finished answer as reasoning.
        reasoning = message.get("reasoning_content")
        is_misfiled = "response_format" in self.request and not message.get("content") and self._ending == "stop"
        return message | {"content": reasoning} if is_misfiled and read_arguments(reasoning) else message

    @property
    def snapshot(self) -> str | None:
        """The endpoint's own name for the model that answered, which usually has a date."""
        name = dig(self.reply, "model")
        return name if isinstance(name, str) and name else None

    @property
    def turns(self) -> list[tuple[str, str]]:
        """The conversation and then the reply, to be read: who spoke, and what they said."""
        turns: list[tuple[str, str]] = []
        tools_by_call: dict[str, str] = {}
        for message in filter(None, [*self.conversation, self.message]):
            speaker = str(message.get("role") or "assistant")
            if speaker == "tool":
                speaker = f"{tools_by_call.get(str(message.get('tool_call_id')), 'a tool')} returns"
            if content := message.get("content"):
                turns.append((speaker, content if isinstance(content, str) else text_of(message)))
            calls = message.get("tool_calls")
            for call in calls if isinstance(calls, list) else []:
                tool = str(dig(call, "function", "name"))
                tools_by_call[str(dig(call, "id"))] = tool
                turns.append((f"calls {tool}", str(dig(call, "function", "arguments"))))
        if not self.message:
            turns.append(("error", self.failure))
        return turns

    @property
    def failure(self) -> str:
        return f"{self.code or 'No reply'}: {self.complaint}"

    @property
    def ran_out_of_tokens(self) -> bool:
        return self._ending in ("length", "max_tokens", "model_length", "max_output_tokens")

    @property
    def was_filtered(self) -> bool:
        return bool(_FILTER.search(self.complaint if self.code in (400, 403) else self._ending))

    @property
    def _ending(self) -> str:
        return str(dig(self.reply, "incomplete_details", "reason") or dig(self.reply, "choices", 0, "finish_reason"))

    @property
    def error(self) -> Any:
        """The reply's error. Gemini wraps it in a list, and OpenRouter may put it inside a choice."""
        return dig(self.reply, "error") or dig(self.reply, 0, "error") or dig(self.reply, "choices", 0, "error")

    @property
    def code(self) -> int | None:
        """The status, or the one that a gateway put inside a 200."""
        inner = str(dig(self.error, "code"))
        return int(inner) if self.status == 200 and inner.isdecimal() else self.status

    @property
    def complaint(self) -> str:
        """The endpoint's own words for what went wrong, on one line."""
        if self.status == 200 and not self.error and not isinstance(self.reply, str):
            return "the reply holds no message"
        said = dig(self.error, "message") or self.error or self.reply
        text = said if isinstance(said, str) else json.dumps(said)
        # OpenRouter keeps the words of the provider behind it apart from its own.
        details = [dig(self.error, "code"), dig(self.error, "type"), dig(self.error, "metadata", "raw")]
        parts = dict.fromkeys(part[:_LONGEST_COMPLAINT] for part in [text, *details] if isinstance(part, str))
        return " ".join(" ".join(parts).split())

    def usage(self, name: str) -> float | None:
        """The reply's cost, or one of its counts of tokens. The completion's includes the reasoning."""
        amount = self._reported(name)
        if name not in ("completion_tokens", "reasoning_tokens"):
            return amount
        total = self._reported("total_tokens")
        prompt = self._reported("prompt_tokens")
        if total is None or prompt is None:
            return amount
        unlisted = total - prompt - (self._reported("completion_tokens") or 0)  # Gemini counts thinking there alone
        if unlisted <= 0:
            return amount
        return total - prompt if name == "completion_tokens" else unlisted

    def _reported(self, name: str) -> float | None:
        place = _USAGE[name][self.uses_responses] if name in _USAGE else name
        amount = dig(self.reply, "usage", *place.split("."))
        return amount if isinstance(amount, int | float) else None


def text_of(message: Json) -> str:
    """What a model said, without what it thought first."""
    content = message.get("content")
    if isinstance(content, list):
        said = [part for part in content if dig(part, "type") in ("text", "output_text", None)]
        content = "".join(str(dig(part, "text") or "") for part in said)
    if not isinstance(content, str):
        return ""
    after_thinking = _UP_TO_THE_END_OF_THINKING.sub("", content)
    return _UNFINISHED_THINKING.sub("", after_thinking).strip()


def read_words(message: Json) -> str:
    if text := text_of(message):
        return text
    raise NoAnswer("The reply is empty.")


def read_arguments(arguments: object) -> Json | None:
    """A tool call's arguments, or None if they are no object. Some models encode them twice."""
    with suppress(ValueError):
        while isinstance(arguments, str):
            arguments = from_json(arguments, allow_inf_nan=False)
    return arguments if isinstance(arguments, dict) else None
