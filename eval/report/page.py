"""The page and its plain blocks. Text is escaped wherever it goes, and the page runs no script and loads nothing."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...models.files import replacing
from ...tools.describe import INTENDED_USE
from ..places import write_private

Block = str | Markup
"""A plain string becomes a paragraph."""


def page(title: str, subtitle: str, *blocks: Block) -> str:
    return (
        _environment()
        .get_template("page.html")
        .render(title=title, subtitle=subtitle, blocks=blocks, footer=INTENDED_USE)
    )


def write_page(path: Path, html: str) -> None:
    with replacing(path) as draft:
        write_private(draft, html.encode())


def section(title: str, *blocks: Block) -> Markup:
    return macro("blocks.html", "section", title, blocks)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    """The first column names the row. A cell that is a pair shows its second part in small type."""
    return macro("blocks.html", "table", header, list(rows))


def side_by_side(*blocks: Block) -> Markup:
    return macro("blocks.html", "side_by_side", blocks)


def folded(summary: str, *blocks: Block) -> Markup:
    """Closed until the reader opens it."""
    return macro("blocks.html", "folded", summary, blocks)


def callout(text: str, kind: str = "finding") -> Markup:
    return macro("blocks.html", "callout", text, kind)


def verbatim(text: str) -> Markup:
    return macro("blocks.html", "verbatim", text)


def macro(template: str, name: str, *arguments: Any, **named: Any) -> Markup:
    return getattr(_environment().get_template(template).module, name)(*arguments, **named)


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
