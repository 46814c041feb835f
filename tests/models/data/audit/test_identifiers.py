import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import audit_table, read_table, take_in
from support.cohorts import visits_table
from support.tables import invented

RANDOM = np.random.default_rng(0)
LABELS = {
    "counted": np.arange(1, 1001),
    "in steps": 7 + 10 * np.arange(1000),
    "four digits": RANDOM.choice(np.arange(1000, 10_000), 1000, replace=False),
    "five digits": RANDOM.choice(np.arange(10_000, 100_000), 1000, replace=False),
    "ten digits": 9_990_000_000 + RANDOM.choice(9_999_999, 1000, replace=False),
    "twenty digits": np.array([f"4{number:019}" for number in RANDOM.permutation(1000)]),
    "padded": np.array([f"{number:06}" for number in RANDOM.choice(99_999, 1000, replace=False)]),
    "text": np.array([f"AB-{number}" for number in RANDOM.permutation(1000)]),
}


def audit(table, target="event"):
    return audit_table(read_table(table), target)


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(("people", "visits"), [(30, 8), (100, 2), (1000, 3)])
def test_a_person_is_known_by_values_alone(kind, people, visits):
    table = visits_table(people, visits).with_columns(x=pl.lit(pl.Series(LABELS[kind])).gather("person"))
    found = audit(table.drop("person"))
    assert (found.identifiers, found.person_column, found.leaking_columns) == (["x"], "x", [])


@pytest.mark.parametrize(
    "header", ["patient_id", "PatientID", "MRN", "NHS number", "SUBJID", "Hospital No.", "ptid", "record_id"]
)
def test_a_person_is_known_by_the_header_when_few_come_twice(header):
    table = invented(60).with_columns(pl.Series(header, RANDOM.permutation([*range(3, 400, 7), 3, 10, 17])))
    found = audit(table, "disease")
    assert (found.identifiers, found.person_column) == ([header], header)


def test_an_identifier_under_any_header_groups_the_few_who_come_twice():
    table = invented(200).with_columns(x=LABELS["ten digits"][:200])
    again = table[:8].with_columns(pl.col("age").cast(int).add(1).cast(str), pl.col("cholesterol").reverse())
    assert audit(pl.concat([table, again]), "disease").people == 200


def test_a_person_is_known_by_the_start_of_each_visit_s_label():
    labels = pl.format("P{}-V{}", "person", pl.col("person").cum_count().over("person"))
    found = audit(visits_table(80, 4).with_columns(ref=labels).drop("person"))
    assert (found.identifiers, found.person_column) == (["ref"], "ref")
    strangers = invented(320).with_columns(ref=pl.format("B{}-{}", pl.row_index() // 4, pl.row_index() % 4))
    assert audit(strangers, "disease").person_column is None


def test_case_numbers_drawn_from_a_longer_count_are_identifiers():
    numbers = np.random.default_rng(1).choice(50_000, 200, replace=False)
    assert audit(invented(200).with_columns(Fall=numbers), "disease").identifiers == ["Fall"]


def test_the_person_is_preferred_to_the_visit_and_the_doctor():
    table = visits_table(100, 3).with_row_index("id").with_columns(doctor_id=pl.col("id") % 20)
    found = audit(table.rename({"person": "ref"}))
    assert (set(found.identifiers), found.person_column) == ({"id", "doctor_id", "ref"}, "ref")


def test_a_doctor_or_a_day_is_no_person():
    days = pl.date(2020, 1, 1) + pl.duration(days=pl.Series(RANDOM.integers(0, 3000, 300)))
    assert (
        audit(invented(300).with_columns(doctor_id=RANDOM.integers(0, 20, 300), seen=days), "disease").person_column
        is None
    )


def measured_visits(people, visits, noise):
    """Each row's person, and a table with no identifier whose outcome is the person's own and is pure chance."""
    random = np.random.default_rng([people, visits])
    person = random.permutation(np.repeat(np.arange(people), visits))

    def measured(mean, spread, change):
        return random.normal(random.normal(mean, spread, people)[person], change * spread).round(1)

    columns = {"age": measured(58, 11, 0.06).round(), "height": measured(170, 9, 0.05), "kg": measured(80, 14, 0.1)}
    columns |= {name: measured(130, 20, noise) for name in ("sbp", "ldl", "sodium")}
    return person, pl.DataFrame(columns | {"event": random.integers(0, 2, people)[person]})


@pytest.mark.parametrize(
    ("people", "visits", "noise"), [(30, 4, 0.1), (30, 4, 0.4), (150, 2, 0.1), (150, 4, 0.4), (1200, 3, 0.1)]
)
def test_with_no_identifier_near_copies_are_one_person_s(people, visits, noise):
    person, table = measured_visits(people, visits, noise)
    groups = take_in(read_table(table), target="event", purpose="test").cohort.groups
    parted = sum(len(set(groups[person == each])) > 1 for each in range(people))
    assert parted <= 0.25 * people
    assert len(set(groups)) >= 0.7 * people


def test_with_no_identifier_measurements_that_never_change_mark_the_person_and_stay_fields():
    table = visits_table(60, 5).with_columns(bmi=pl.lit(pl.Series(RANDOM.normal(27, 4, 60).round(2))).gather("person"))
    found = audit(table.drop("person"))
    assert found.identifiers == []
    assert 45 <= found.people <= 66


@pytest.mark.parametrize("age", ["age", "wiek"])
def test_a_town_is_no_person_though_its_patients_share_a_region(age):
    town = pl.Series(RANDOM.integers(0, 20, 240))
    places = {"town": "Town " + town.cast(str), "region": town % 6, "coast": town % 2, "altitude": town * 37 % 101}
    found = audit(invented(240).rename({"age": age}).with_columns(**places), "disease")
    assert (found.people, found.identifiers, found.possible_names) == (None, [], ["town"])


@pytest.mark.parametrize("header", ["Nachname", "Prénom", "Fecha de nacimiento", "PLZ", "Post code", "Telefon"])
def test_a_personal_detail_is_known_by_its_header(header):
    table = invented(200).with_columns(pl.Series(header, RANDOM.integers(1000, 1012, 200)))
    assert audit(table, "disease").identifiers == [header]


DETAILS = {
    "surnames": RANDOM.choice([f"{letter}ova" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"], 300),
    "birth dates": [f"19{30 + day % 50}-{1 + day % 12:02}-{1 + day % 28:02}" for day in RANDOM.integers(0, 900, 300)],
    "six-digit dates": [(30 + day % 47) * 10_000 + (1 + day % 12) * 100 + 7 for day in RANDOM.integers(0, 900, 300)],
    "postcodes": RANDOM.choice([10_100, 24_500, 80_300], 300) + RANDOM.integers(0, 400, 300),
    "postcodes of one town": RANDOM.integers(22_300, 22_999, 300),
    "padded numbers": [f"{number:05}" for number in RANDOM.integers(100, 999, 300)],
    "a count with gaps": 2300 + RANDOM.integers(1, 4, 300).cumsum(),
    "telephones": RANDOM.integers(5_550_000, 5_560_000, 300),
}


@pytest.mark.parametrize("kind", DETAILS)
def test_a_personal_detail_is_known_by_its_values_under_any_header(kind):
    found = audit(invented(300).with_columns(pl.Series("项目", DETAILS[kind])), "disease")
    assert ([*found.identifiers, *found.possible_names], found.people) == (["项目"], None)


@pytest.mark.parametrize(
    ("header", "kind"),
    [("PatientID", "four digits"), ("MRN", "four digits"), *(("x", kind) for kind in LABELS if kind != "four digits")],
)
def test_repeated_rows_are_counted_behind_any_identifier(header, kind):
    table = invented(200)
    again = table[:40].with_columns(pl.col("age") + ".0", pl.col("sex").str.to_uppercase())
    found = audit(pl.concat([table, again]).with_columns(pl.Series(header, LABELS[kind][:240])), "disease")
    assert (found.duplicates, found.identifiers, found.person_column) == (40, [header], None)
