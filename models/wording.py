"""Small pieces of English, and other people's text made safe to show."""

from collections.abc import Sequence

_LINES_SHOWN = 8


def joined(phrases: Sequence[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *others, last = phrases
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def in_rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def name_lines(lines: Sequence[int], counted_in: str) -> str:
    """As in "line 7", or "lines 2, 3" with a count of any that are too many to name."""
    if len(lines) == 1:
        return f"{counted_in} {lines[0]}"
    more = f" and {len(lines) - _LINES_SHOWN:,} more" if len(lines) > _LINES_SHOWN else ""
    return f"{counted_in}s {', '.join(map(str, lines[:_LINES_SHOWN]))}{more}"


def legible(text: str) -> str:
    """With a space for each control character, which XML has no way to write."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def on_one_line(text: str) -> str:
    """For text that goes into descriptions and prompts, where a new line could pass for an instruction."""
    return " ".join(legible(text).split())
