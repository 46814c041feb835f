"""Finds the columns that name a row or a person, by their headers and by their values."""

import re

import numpy as np

from ...arrays import Floats
from .column import FEWEST_IN_A_LEVEL, MAX_LEVELS, Column, is_yes_or_no

FEWEST_VALUES = 15
"""With fewer different values, their spread cannot show a column to be an identifier."""
_PERSON = r"(u?subj(ect)?|pat(ient(en)?)?|pt|person|participant|member|individual|respondent)"
_NUMBER = r"(id|identifier|no|nr|num|number|nummer|code|key|ref)"
_NAMES_A_PERSON = re.compile(
    rf"(.*_)?({_PERSON}_?({_NUMBER}|name)|mrn|ssn|nhi|(nhs|chi|medical_record)(_?{_NUMBER})?)(_\d+)?"
    rf"|{_PERSON}|[pe]?id|seqn|record_?id|(full_?)?name|(hospital|hosp|chart|study|record|case|file)_?(no|nr|num|number)"
)
_NAMES_A_ROW = re.compile(
    rf"(.*_)?(id|uu?id|guid|identifier)|id_.*|index|unnamed.*|row(_?(names?|{_NUMBER}))?"
    rf"|(record|case|study|serial|sample|accession|encounter|admission|episode|rand|hadm)_?{_NUMBER}"
)
_PERSONAL_DETAIL = re.compile(
    r"(.*_)?((first|last|sur|fore|given|family|nach|vor|familien)_?name|initials|prenom|apellidos?|cognome|sobrenome"
    r"|dob|birth_?(date|day)|date_of_birth|geburts(datum|tag)|geboortedatum|(date|fecha|data)_d[ei]_na[sic]\w+"
    r"|zip|(zip|post|postal)_?code|plz|postleitzahl|cod\w+_postal|latitude|longitude|address|adresse|e_?mail|(tele)?(phone|fono?))(_.*)?"
    r"|nom|nome|nombre|naam|navn|namn|lat|lon|lng|(achter|voor)naam|e[ft]ter(namn|navn)|(suku|etu)?nimi|nazwisko|imie"
    r"|prijmeni|jmeno|priezvisko|prezime|(vezetek|kereszt)?nev|soyadi?|nume|nama|pesel|bsn|cpr|dni|psc"
)
_NAME_IN_OTHER_SCRIPTS = re.compile("фамилия|прізвище|имя|фио|姓名|氏名|名前|성명|이름|επώνυμο|όνομα|الاسم|नाम")
_PLACE_OR_CLINICIAN = re.compile(
    r"(.*_)?(town|city|village|street|(wohn)?ort|stadt|strasse|ville|commune|ciudad|citta|cidade|woonplaats"
    r"|doctor|physician|consultant|surgeon|cardiologist|gp|(haus)?arzt|medecin|medico)(_(name|code))?"
)
"""Headers, in common languages, of what points to a person. Under any other, the values must show it."""
_NEARLY_ALL = 0.9
_SAMPLE_ROWS = 4000
_FEWEST_TO_SHOW_A_COUNT = 40
"""A table may be sorted by a measurement, but one with more rows than this would repeat a value."""
_DIGITS_OF_A_CODE = 5
_DIGITS_PAST_MEASURING = 7
_NARROW_RANGE = 1.2
"""The highest value over the lowest."""
_DENSE_RANGE = 1.1
"""The range of a count of rows, over the number of its values."""
_EVEN_DISTANCE = 1.8
"""The critical Kolmogorov-Smirnov distance, times the root of the number of values."""
_COMMONEST_VALUES = 10
_COVERED_BY_A_CATEGORY = 0.8
_LONG_TAIL = 20
"""So many rare values mark names, however common the commonest are."""
_REPEATS_BY_CHANCE = 4.5
"""A measurement that should have so many has none about once in a hundred times."""
_CROWD = 100
"""A value that this many rows share points to nobody."""


def is_identifier(column: Column) -> bool:
    if column.size <= 2 < column.counts.sum():  # a yes/no column, such as `patient` against control
        return False
    is_named = not column.header or names_a_person(column) or _NAMES_A_ROW.fullmatch(column.name)
    is_personal = _PERSONAL_DETAIL.fullmatch(column.name) or _NAME_IN_OTHER_SCRIPTS.search(column.header.lower())
    return bool(is_named or is_personal or _has_identifying_values(column))


def names_a_person(column: Column) -> bool:
    return _NAMES_A_PERSON.fullmatch(column.name) is not None


def may_be_names(column: Column) -> bool:
    """Text that is spread thinly over many values, as surnames and towns are. A category has a few common ones."""
    if column.numbers is None and column.size > 1 and _PLACE_OR_CLINICIAN.fullmatch(column.name):
        return not is_yes_or_no(column)
    if column.numbers is not None or column.size < FEWEST_VALUES:
        return False
    if np.count_nonzero(column.counts < FEWEST_IN_A_LEVEL) >= _LONG_TAIL:
        return True
    if column.size <= MAX_LEVELS and column.counts.mean() >= _CROWD:
        return False
    return bool(np.sort(column.counts)[-_COMMONEST_VALUES:].sum() < _COVERED_BY_A_CATEGORY * column.counts.sum())


def is_label(column: Column) -> bool:
    """Whether a column that goes with the person only labels them, as against a height or a first cholesterol."""
    values = column.numbers
    return values is None or bool(_are_whole(values) and (values[0] >= 1000 or _is_dense(values) or _is_even(values)))


def _has_identifying_values(column: Column) -> bool:
    """Text that differs in nearly every row, a count of the rows, or numbers that are codes."""
    values = column.numbers
    if values is None:
        return column.size >= max(FEWEST_VALUES, _NEARLY_ALL * column.counts.sum())
    if column.size < min(FEWEST_VALUES, max(1, column.counts.sum())) or not _are_whole(values):
        return False
    if column.size == len(column.codes) >= FEWEST_VALUES and _would_repeat(values):
        return True
    if column.size == len(column.codes) > _FEWEST_TO_SHOW_A_COUNT:
        is_drawn_from_a_count = values[0] < 0.1 * values[-1] and _is_even(values)  # as a hospital's case numbers are
        if is_drawn_from_a_count or (np.diff(column.codes) > 0).all():
            return True
    sample = column.cells.head(_SAMPLE_ROWS)
    return 2 * sample.str.contains(r"^0\d{3,}$").sum() > sample.count() or _are_codes(values)


def _are_codes(values: Floats) -> bool:
    """Whether long numbers are record or telephone numbers, postcodes or dates, and not incomes or ages in days."""
    digits = len(f"{np.median(values):.0f}")
    is_rounded = (values % 10 == 0).mean() > 0.5
    if digits < _DIGITS_OF_A_CODE or is_rounded:
        return False
    if digits >= _DIGITS_PAST_MEASURING or len(values) < FEWEST_VALUES:
        return digits >= _DIGITS_PAST_MEASURING
    months = values // 100 % 100  # in 551022 and in 221055
    middle = values[len(values) // 10 : -(len(values) // 10)]
    return bool(
        (months <= 12).mean() > _NEARLY_ALL
        or values[-1] < _NARROW_RANGE * values[0]
        or (_is_even(values) and 0.8 * 10**digits < values[-1] < 10**digits)
        or (len(values) > _FEWEST_TO_SHOW_A_COUNT and np.diff(middle).max() > 0.3 * np.ptp(middle))  # in clumps
    )


def _are_whole(values: Floats) -> bool:
    return bool(values[0] >= 0 and not (values % 1).any())


def _would_repeat(values: Floats) -> bool:
    """Whether chance would have repeated some of so many whole numbers within this range, as it does birthdays."""
    return bool(len(values) ** 2 / (2 * np.ptp(values)) > _REPEATS_BY_CHANCE)


def _is_dense(values: Floats) -> bool:
    return bool(values[-1] - values[0] < _DENSE_RANGE * len(values))


def _is_even(values: Floats) -> bool:
    """Whether the numbers spread evenly over a wide range, by the Kolmogorov-Smirnov distance."""
    distance = np.abs((values - values[0]) / np.ptp(values) - np.linspace(0, 1, len(values))).max()
    return bool(values[-1] > 4 * values[0] and distance < _EVEN_DISTANCE / len(values) ** 0.5)
