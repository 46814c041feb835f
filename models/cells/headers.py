"""Which column holds which field, and what its header says about its cells."""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from ..errors import InputError
from ..schema import Field, Schema, Value
from .units import is_unit, unit_factor
from .values import is_number

_LONGEST_DESCRIPTION = 200
_HINT = re.compile(r"[(\[]([^()\[\]]*)[)\]]|(?<=[\s_:,])([^\W_]+(?:/[^\W_]+)+)\s*$")
"""Text in brackets, or something like `M/F` or `mmol/L` at the end."""
_BRACKETS = str.maketrans("\uff08\uff09", "()")
"""The full-width ones of East Asian keyboards."""
_CODE = re.compile(r"([^=:,;/]+)[=:]([^=:,;/]+)")
_WORD_BREAK = re.compile(r"(?:[^\w%]|_)+|(?<=[a-z])(?=[A-Z])")
_EMPTY_WORDS = frozenset({"at", "in", "of", "the", "level", "patient", "result", "status", "value"})
"""Words that do not change what a header names."""
_QUALIFIERS = frozenset({"exertional", "on", "exertion"})
"""A name without these may still be meant for the field, but only the user knows."""
_CHECKBOX = re.compile(r"(.+?) ?\(choice ?= ?(.+)\)|(.+)___(\w+)", re.IGNORECASE)
_LISTS_OF_CONDITIONS = re.compile(r"(past|medical|cv|cardiac|cardiovascular)*(riskfactors?|history|comorbid\w+)")
_LONGEST_UNIT_WORDS = 3
_LIKENESS = 0.81
_MOST_SLIPS = 2


@dataclass(frozen=True)
class Heading:
    """A header taken apart, such as `Cholesterol (mmol/L)` or `Sex (1=male, 2=female)`."""

    words: list[str]
    unit: str
    codes: dict[str, Value | None]


@lru_cache(4096)
def header_key(header: str) -> str:
    """The same for two headers that differ only in case, Unicode form and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())


def listed(names: Iterable[str], most: int = 30) -> str:
    """Names in quotes, for a message."""
    quoted = [repr(name[:60]) for name in names]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most} more"
    return ", ".join(quoted)


def headers_for(headers: Sequence[str], name: str, aliases: Iterable[str]) -> list[str]:
    """The headers that give the name or, if none does, an alias."""
    for names in ([name], list(aliases)):
        keys = {header_key(name) for name in names} - {""}
        if found := [header for header in headers if header in names or header_key(header) in keys]:
            return found
    return []


def field_columns(headers: Sequence[str], schema: Schema, *, strict: bool = True) -> dict[str, str]:
    """The header of each field that the table has. Unless `strict`, the first of two for one field is taken."""
    keys = {header: header_key(header) for header in headers}
    aliases = {alias for field in schema.fields for alias in field.aliases}
    taken = {*aliases, *schema.names}
    columns: dict[str, str] = {}
    for field in schema.fields:
        own = {*field.aliases} | ({field.name} - aliases)
        free = [header for header in headers if header in own or header not in taken]
        holds_name = _any_name(*_names(field)).search
        possible = [header for header in free if holds_name(keys[header])]
        if not possible:
            continue
        found = headers_for(possible, field.name, _names(field))
        found = found or [header for header in possible if _describes(header, field)]
        if len(found) > 1 and strict:
            raise InputError(
                f"The columns {listed(found)} all stand for {field.name}. "
                f'Choose one with `map="{field.name}=COLUMN"`, or rename the rest.'
            )
        if found:
            columns[field.name] = found[0]
            taken.add(found[0])
    return columns


def read_heading(header: str, field: Field) -> Heading:
    """What the header says, if it is that field's."""
    header = header[:_LONGEST_DESCRIPTION].translate(_BRACKETS)
    if box := checkbox(header):  # `Risk factors (choice=Diabetes)` is diabetes, and `Drugs (choice=Diabetes)` is not
        return Heading(_words(box[1] if _LISTS_OF_CONDITIONS.fullmatch(header_key(box[0])) else header), "", {})
    words = _words(_HINT.sub(" ", header))
    unit = ""
    codes = _codes_without_prefix(header, field)
    for hint in ("".join(groups).strip().removeprefix("in ") for groups in _HINT.findall(header)):
        if field.is_numeric and (is_unit(hint) or unit_factor(field, hint)):
            unit = hint
        elif stated := _stated_codes(hint, field):
            codes = stated
        elif not _lists_values(hint, field):
            words += _words(hint)
    if field.is_numeric and not unit:
        for start in range(max(1, len(words) - _LONGEST_UNIT_WORDS), len(words)):
            ending = " ".join(words[start:])
            if unit_factor(field, ending) or (is_unit(ending) and len(ending) > 2):  # the d of BP_d is no day
                return Heading(words[:start], ending, codes)
    return Heading(words, unit, codes)


def checkbox(header: str) -> tuple[str, str] | None:
    """The question and the choice in REDCap's header for a checkbox: `Smoking (choice=Never)` or `smoking___1`."""
    parts = _CHECKBOX.fullmatch(header[:_LONGEST_DESCRIPTION].translate(_BRACKETS))
    return parts and (parts[1] or parts[3], parts[2] or parts[4])


def lookalikes(headers: Sequence[str], schema: Schema, columns: Mapping[str, str]) -> dict[str, str]:
    """Unused headers that may be meant for a field that has no column, each with that field."""
    unused = [header for header in headers if header not in columns.values()]
    if not unused:
        return {}
    keys = {header: header_key(_HINT.sub("", header[:_LONGEST_DESCRIPTION])) for header in unused}
    found: dict[str, str] = {}
    for field in (field for field in schema.fields if field.name not in columns):
        names = {header_key(name) for name in _names(field)}
        loose_names = {"".join(word for word in _words(name) if word not in _QUALIFIERS) for name in _names(field)}
        for header in unused:
            if keys[header] in loose_names - names or keys[header] in {f"current{name}" for name in names}:
                found[header] = field.name
            elif any(_misspells(keys[header], name) for name in names):
                words = read_heading(header, field).words
                is_other_measure = _holds_name(words, field) and all(len(word) > 1 for word in words)  # Ex-smoker
                if not is_other_measure:
                    found[header] = field.name
    return found


def _names(field: Field) -> list[str]:
    return [field.name, field.title, *field.aliases]


@lru_cache(512)
def _any_name(*names: str) -> re.Pattern[str]:
    return re.compile("|".join(map(header_key, names)))


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD_BREAK.split(text) if word]


def _describes(header: str, field: Field) -> bool:
    """Whether the header is one of the field's names with hints, or with more of the field's own words.

    `BP, systolic (kPa)` describes the pressure. `BP, diastolic` and `LDL cholesterol` are other measures.
    """
    words = read_heading(header, field).words
    names = [_words(name) for name in _names(field)]
    if "".join(words) in map("".join, names):
        return True
    return _EMPTY_WORDS.union(*names).issuperset(words) and _holds_name(words, field)


def _holds_name(words: list[str], field: Field) -> bool:
    phrase = f" {' '.join(words)} "
    return any(f" {' '.join(_words(name))} " in phrase for name in _names(field))


def _codes_without_prefix(header: str, field: Field) -> dict[str, Value | None]:
    """Under the header `CAD-RADS`, the code `CAD-RADS 4A` is written `4A`."""
    parts = [(*code.rpartition(" "), value) for code, value in field.table_codes.items()]
    return {code: value for prefix, _, code, value in parts if prefix and header_key(prefix) in header_key(header)}


def _stated_codes(hint: str, field: Field) -> dict[str, Value | None]:
    """The codes in a hint such as `1=male, 2=female` or `yes: 1, no: 2`. None counts unless all can be read."""
    codes: dict[str, Value | None] = {}
    for pair in _CODE.findall(hint):
        code, meaning = sorted((part.strip() for part in pair), key=lambda part: not is_number(part))
        try:
            codes[code] = field.decode(field.encode(meaning))
        except InputError:
            return {}
    return codes


def _lists_values(hint: str, field: Field) -> bool:
    """Whether the hint only shows what the cells may hold, as `M/F` and `0-1` do."""
    values = [value.strip() for value in re.split(r"[/,;|]|\bor\b|(?<=\d)-", hint)]
    with suppress(InputError):
        return len(values) > 1 and not any(math.isnan(field.encode(value)) for value in values if not is_number(value))
    return False


def _misspells(key: str, name: str) -> bool:
    if key == name or abs(len(key) - len(name)) > _MOST_SLIPS:
        return False
    matcher = difflib.SequenceMatcher(None, key, name)
    if matcher.quick_ratio() < _LIKENESS or matcher.ratio() < _LIKENESS:
        return False
    alike = sum(block.size for block in matcher.get_matching_blocks())
    return max(len(key), len(name)) - alike <= _MOST_SLIPS
