"""The page and its plain blocks. Text is escaped wherever it goes, and the page runs no script and loads nothing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...models.files import replace_private
from ...tools import INTENDED_USE

_FEWEST_SECTIONS_FOR_CONTENTS = 3


class Html(Protocol):
    def __html__(self) -> str: ...


Block = str | Html
"""A plain string becomes a paragraph, and an empty one nothing."""

Cell = str | tuple[str, str]
"""A pair is a figure, and what is shown under it in small type."""


@dataclass(frozen=True)
class TextTable:
    """A block of a page, which the terminal can show too. The first column names the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def __html__(self) -> Markup:
        return table(self.header, self.rows, self.title, self.note)


@dataclass(frozen=True)
class Section:
    """A part of a page, which the page's contents link to."""

    title: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        return "-".join(re.findall(r"\w+", self.title.lower()))

    def __html__(self) -> Markup:
        return macro("blocks.html", "section", self)


def page(title: str, subtitle: str, *blocks: Block) -> str:
    template = _environment().get_template("page.html")
    sections = [block for block in blocks if isinstance(block, Section)]
    contents = sections if len(sections) >= _FEWEST_SECTIONS_FOR_CONTENTS else []
    html = template.render(title=title, subtitle=subtitle, contents=contents, blocks=blocks, footer=INTENDED_USE)
    return html.encode(errors="replace").decode()  # a reply that was cut short may end in half a character


def write_page(path: Path, html: str) -> None:
    replace_private(path, html.encode())


def section(title: str, *blocks: Block) -> Section:
    return Section(title, blocks)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "", note: str = "") -> Markup:
    """The first column names the row. A cell that is a pair shows its second part in small type."""
    return macro("blocks.html", "table", header, list(rows), caption, note)


def side_by_side(*blocks: Block) -> Markup:
    return macro("blocks.html", "side_by_side", blocks)


def folded(summary: str, *blocks: Block, is_open: bool = False, prints: bool = True) -> Markup:
    """A part that the reader opens and closes. If it is closed, paper still shows it whole, or else leaves it out."""
    return macro("blocks.html", "folded", summary, blocks, is_open, prints)


def callout(text: str | Sequence[str], kind: str = "finding") -> Markup:
    """One paragraph or several, set apart. The kinds are headline, finding, caveat and alarm."""
    return macro("blocks.html", "callout", [text] if isinstance(text, str) else text, kind)


def verbatim(text: str) -> Markup:
    return macro("blocks.html", "verbatim", text)


def definitions(terms: Iterable[tuple[str, str, str]]) -> Markup:
    """A key. Each term comes with its name in the files, and with its meaning."""
    return macro("blocks.html", "definitions", terms)


def links(lead: str, targets: dict[str, str]) -> Markup:
    """A line of links, from each one's text to the name of a file beside the page."""
    return macro("blocks.html", "links", lead, targets)


def macro(template: str, name: str, *arguments: Any) -> Markup:
    return getattr(_environment().get_template(template).module, name)(*arguments)


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
