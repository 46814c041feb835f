"""The flow of patients from a table's rows to those tested, as a table and as a figure."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from ...models.wording import legible
from ..analysis import Flow
from .blocks import TextTable, macro
from .drawing import TEXT_LINE, as_svg_file

_TITLE = "Flow of patients"
_LETTERS_IN_A_LINE = 36
_PADDING = 8
_GAP = 14
"""Between one box and the next."""


class _Box(NamedTuple):
    lines: list[str]
    top: int
    height: int
    is_exclusion: bool


@dataclass(frozen=True)
class FlowChart:
    """A block of a page, with its own files as a Figure has."""

    flow: Flow

    @cached_property
    def numbers(self) -> list[dict[str, object]]:
        remaining = self.flow.rows
        steps: list[dict[str, object]] = [{"step": "Rows in the table", "left_out": None, "remaining": remaining}]
        for exclusion in self.flow.exclusions:
            remaining -= exclusion.count
            steps.append({"step": f"Left out: {exclusion.reason}", "left_out": exclusion.count, "remaining": remaining})
        return [*steps, {"step": "Tested", "left_out": None, "remaining": self.flow.tested}]

    def table(self) -> TextTable:
        rows = [
            [str(step["step"]), *("" if step[key] is None else f"{step[key]:,}" for key in ("left_out", "remaining"))]
            for step in self.numbers
        ]
        return TextTable(_TITLE, ["Step", "Left out", "Remaining"], rows)

    def __html__(self) -> Markup:
        caption = "From the table's rows, through each exclusion, to those tested."
        return macro("blocks.html", "figure", _TITLE, caption, [self._drawing()])

    def svg(self) -> str:
        return as_svg_file(self._drawing())

    def _drawing(self) -> Markup:
        flow = self.flow
        outcomes = f"{flow.with_outcome:,} with the outcome, {flow.tested - flow.with_outcome:,} without"
        texts = [
            [f"{flow.rows:,} rows in the table"],
            *(textwrap.wrap(legible(f"{each.count:,} {each.reason}"), _LETTERS_IN_A_LINE) for each in flow.exclusions),
            [f"{flow.tested:,} patients tested", *textwrap.wrap(outcomes, _LETTERS_IN_A_LINE)],
        ]
        boxes: list[_Box] = []
        top = _PADDING
        for number, lines in enumerate(texts):
            height = TEXT_LINE * len(lines) + 2 * _PADDING
            boxes.append(_Box(lines, top, height, is_exclusion=0 < number < len(texts) - 1))
            top += height + _GAP
        return macro("drawing.html", "flow", _TITLE, boxes, top, TEXT_LINE)
