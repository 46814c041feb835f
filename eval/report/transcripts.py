"""The conversation behind each case. The worst few go into the report, and all of them onto light pages beside it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from ..llm import Exchange
from ..runs import Run
from .blocks import Block, Section, links, macro, page, section

CASES_IN_THE_REPORT = 20
CASES_ON_A_PAGE = 100

_LONGEST_TEXT = 8000

Turn = tuple[str, str]
"""Who spoke, and what they said."""


class Conversation(NamedTuple):
    title: str
    turns: list[Turn]


@dataclass(frozen=True, eq=False)
class CaseStory:
    """What a reader is told of one patient."""

    number: int
    heading: str
    figures: str = ""
    findings: str = ""
    faults: Sequence[str] = ()
    reasons: Sequence[Turn] = ()
    """What each model gave as its reasoning."""
    exchanges: Sequence[Exchange] = ()
    is_changed_call: bool = False
    """Whether the report lists it among the calls that fusion changed."""

    @cached_property
    def conversations(self) -> list[Conversation]:
        """Every request repeats the turns before it, so each one adds only its new turns to the one that it follows."""
        threads: list[list[Exchange]] = []
        for exchange in self.exchanges:
            thread = next((thread for thread in threads if _follows(exchange, thread[-1])), None)
            if thread:
                thread.append(exchange)
            else:
                threads.append([exchange])
        return [_conversation(thread) for thread in threads]


class Transcripts:
    def __init__(self, title: str, worst_first: Sequence[CaseStory]) -> None:
        self._title = title
        self._worst = worst_first[:CASES_IN_THE_REPORT]
        starts = range(0, len(worst_first), CASES_ON_A_PAGE) if len(worst_first) > CASES_IN_THE_REPORT else []
        self._pages = {
            f"transcripts-{number}.html": worst_first[start : start + CASES_ON_A_PAGE]
            for number, start in enumerate(starts, 1)
        }
        self._page_of = {story.number: name for name, stories in self._pages.items() for story in stories}

    def section(self, order: str) -> Section:
        """For the report. `order` is a sentence that says what worst means."""
        return section("Transcripts, worst first", order, self._page_links(), *_with_transcripts(self._worst))

    def brief(self, story: CaseStory) -> Markup:
        """The case with a link to its transcript."""
        link = f"{self._page_of.get(story.number, '')}#transcript-{story.number}"
        return brief(story, link if story.exchanges else "")

    def files(self) -> dict[str, bytes]:
        back = links("Back to", {"the report": "report.html"})
        subtitle = "Transcripts, worst first"
        return {
            name: page(self._title, subtitle, back, self._page_links(), *_with_transcripts(stories)).encode()
            for name, stories in self._pages.items()
        }

    def _page_links(self) -> Block:
        targets: dict[str, str] = {}
        for number, (name, stories) in enumerate(self._pages.items()):
            before = number * CASES_ON_A_PAGE
            targets[f"{before + 1:,} to {before + len(stories):,}"] = name
        return links("Every case, from the worst:", targets) if targets else ""


def exchanges_by_case(run: Run) -> defaultdict[int, list[Exchange]]:
    by_case = defaultdict[int, list[Exchange]](list)
    for case, exchange in run.exchanges:
        by_case[case].append(exchange)
    return by_case


def brief(story: CaseStory, link: str = "") -> Markup:
    """The case without its transcript."""
    return macro("cases.html", "brief", story, link)


def _with_transcripts(stories: Sequence[CaseStory]) -> list[Block]:
    """The cases, and then once each the system prompts that they share."""
    turns = (turn for story in stories for conversation in story.conversations for turn in conversation.turns)
    prompts = dict.fromkeys(text for speaker, text in turns if speaker == "system")
    shared = {text: number for number, text in enumerate(prompts, 1)}
    cases = [macro("cases.html", "with_transcript", story, shared) for story in stories]
    return [*cases, macro("cases.html", "system_prompts", shared)]


def _follows(later: Exchange, earlier: Exchange) -> bool:
    """Whether it is the next turn of the same conversation, or another try."""
    if _title(later) != _title(earlier):
        return False
    return later.conversation[: len(earlier.conversation)] == earlier.conversation


def _title(exchange: Exchange) -> str:
    model = str(exchange.request.get("model", ""))
    return f"{model}, repeat {exchange.repeat + 1}" if exchange.repeat else model


def _conversation(thread: Sequence[Exchange]) -> Conversation:
    turns: list[Turn] = []
    before: list[Turn] = []
    for exchange in thread:
        now = exchange.turns
        pairs = enumerate(zip(before, now, strict=False))
        first_new = next((position for position, (old, new) in pairs if old != new), len(before))
        turns += now[first_new:] or now[-1:]  # another try may get the very same reply
        before = now
    return Conversation(_title(thread[0]), [(speaker, shortened(text)) for speaker, text in turns])


def shortened(text: str, longest: int = _LONGEST_TEXT) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]} … ({len(text) - longest:,} more characters are in the run's files)"
