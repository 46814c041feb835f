import numpy as np
import polars as pl
import pytest

from heartfuse.models.data import audit_table, read_table
from heartfuse.models.errors import InputError
from heartfuse.models.uci import uci_cohort
from support import shared_file
from support.tables import CLEVELAND, FIELDS, KAGGLE_CODES, UCI_CODES, coded, edited, invented, uci_table

FILLED = ["fasting_glucose_high", "max_heart_rate", "exercise_angina", "st_depression", "st_slope"]
IS_ILL = pl.col("disease") == "1"
SOUND = invented(2000)


def audit(table, target=None):
    return audit_table(read_table(table), target)


def texts(found):
    return " ".join(finding.text for finding in found.findings)


@pytest.mark.parametrize(
    ("name", "rows", "duplicates", "filled", "inverted", "mangled"),
    [
        ("published/merged_1190.csv", 1190, 272, FILLED, False, []),
        ("published/fedesoriano_918.csv", 918, 0, FILLED, False, []),
        ("published/cleveland_1025.csv", 1025, 723, [], True, []),
        ("published/uci_text_920.csv", 920, 2, [], False, []),
        ("published/cardio_train.csv", 70_000, 24, [], False, []),
        ("published/heart_2020_cleaned.csv.zip", 319_795, 18_078, [], False, []),
        ("as-saved/heart_cleveland_upload.csv", 297, 0, [], False, []),
        ("as-saved/johnsmith_text_labels.csv", 1025, 723, [], True, []),
        ("as-saved/ronitf.xlsx", 303, 1, [], True, []),
        ("as-saved/saheart.csv", 462, 0, [], False, []),
        ("as-saved/semicolon_lost_decimal_point.csv", 303, 1, [], True, ["oldpeak"]),
        ("as-saved/statlog_renamed_headers.csv", 270, 0, [], False, []),
        ("uci/processed.switzerland.data", 123, 0, [], False, []),
        ("uci/processed.va.data", 200, 1, [], False, []),
    ],
)
def test_the_public_tables_show_their_faults(name, rows, duplicates, filled, inverted, mangled):
    found = audit_table(read_table(shared_file(f"data/{name}")))
    assert (found.rows, found.duplicates, found.filled_from_outcome) == (rows, duplicates, filled)
    assert (found.outcome_inverted, found.mangled_columns, len(found.leaking_columns)) == (
        inverted,
        mangled,
        len(filled),
    )
    assert found.outcome_column is not None


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("rows", [5, 40, 300, 5000])
def test_a_sound_table_has_no_findings(rows, seed):
    found = audit(invented(rows, seed).with_row_index("id"))
    assert (found.findings, found.is_uci_copy, found.outcome_column) == ([], False, "disease")


def test_the_embedded_table_has_telling_gaps_but_no_leak():
    found = audit(uci_table())
    assert (found.uci_patients, found.duplicates, found.leaking_columns, found.coding) == (920, 2, [], {})
    assert "gaps in 'cholesterol' are not random" in texts(found)


def test_a_copy_s_coding_and_inverted_outcome_are_found_in_any_order():
    table = coded(uci_table()[CLEVELAND], KAGGLE_CODES).sample(200, seed=0, shuffle=True)
    found = audit(table.rename({"disease": "target"}))
    assert (found.outcome_inverted, found.outcome_column) == (True, "target")
    assert found.coding["chest_pain"]["0"] == "typical_angina"


@pytest.mark.parametrize(
    ("name", "healthy", "ill"), [("cholesterol", "230", "255"), ("resting_bp", "130", "134"), ("st_slope", "1", "3")]
)
def test_gaps_filled_from_the_outcome_are_found_even_without_the_outcome(name, healthy, ill):
    given = pl.when(IS_ILL).then(pl.lit(ill)).otherwise(pl.lit(healthy))
    table = coded(uci_table(), UCI_CODES).with_columns(pl.col(name).fill_null(given))
    assert audit(table).leaking_columns == audit(table.drop("disease")).filled_from_outcome == [name]


@pytest.mark.parametrize("way", ["median", "regression", "neighbours", "by hospital"])
def test_gaps_filled_without_the_outcome_are_no_leak(way):
    cohort = uci_cohort()
    rows, scaled = (
        cohort.rows.copy(),
        np.nan_to_num((cohort.rows - np.nanmean(cohort.rows, 0)) / np.nanstd(cohort.rows, 0)),
    )
    for at, column in enumerate(rows.T):
        gaps, others = np.isnan(column), np.column_stack([np.delete(scaled, at, 1), np.ones(len(rows))])
        known = column[~gaps]
        if way == "median":
            column[gaps] = np.median(known)
        elif way == "regression":
            column[gaps] = others[gaps] @ np.linalg.lstsq(others[~gaps], known)[0]
        elif way == "neighbours":
            distances = np.abs(others[gaps, None] - others[~gaps]).sum(axis=2)
            column[gaps] = known[distances.argsort(axis=1)[:, :5]].mean(axis=1)
        else:
            column[gaps] = [
                np.median(known[cohort.sites[~gaps] == site].tolist() or known) for site in cohort.sites[gaps]
            ]
        column[gaps] = column[gaps].round(int(at == 9)).clip(known.min(), known.max())
    table = pl.DataFrame([cohort.schema.decode(row) for row in rows], infer_schema_length=None)
    found = audit(table.with_columns(disease=cohort.outcomes))
    assert (found.uci_patients > 910, found.leaking_columns) == (True, [])


NOISE = pl.Series(np.random.default_rng(0).normal(size=len(SOUND)))


@pytest.mark.parametrize(
    "leak",
    [
        IS_ILL,
        IS_ILL ^ (pl.lit(NOISE) > 1.9),
        IS_ILL ^ (pl.lit(NOISE) > 1.65),
        IS_ILL.cast(float) + NOISE / 4,
        pl.when(IS_ILL).then(pl.lit(NOISE)),
        pl.when(IS_ILL & (pl.lit(NOISE) > 0.5)).then(pl.lit(NOISE)),
        pl.when(IS_ILL & (pl.lit(NOISE) > 0.5)).then(pl.lit("stent")).otherwise(pl.lit("tablets")),
        (IS_ILL & (pl.lit(NOISE) > 0)) | (pl.lit(NOISE) < -2.4),
        pl.when(IS_ILL & (pl.lit(NOISE) > 0)).then((20 * NOISE).ceil()).otherwise(0),
        pl.when(pl.lit(NOISE) > 1).then(240.5 + 9 * IS_ILL.cast(float)).otherwise((240 + 40 * NOISE).round()),
    ],
    ids=[
        "copy",
        "noisy copy",
        "noisier",
        "number",
        "gap",
        "some gaps",
        "treatment",
        "nearly",
        "stent length",
        "class mean",
    ],
)
def test_a_column_that_gives_the_outcome_away_is_found(leak):
    table = SOUND.with_columns(extra=leak).with_columns(pl.col("disease").replace({"0": "1", "1": "2"}))
    assert audit(table.rename({"disease": "Status"}), "status").leaking_columns == ["extra"]


def test_several_visits_of_each_patient_are_no_leak():
    visits = pl.concat(SOUND[:300].with_row_index("patient").with_columns(visit=visit) for visit in range(5))
    assert audit(visits).leaking_columns == []
    few = pl.concat(SOUND[:40].with_row_index("patient").with_columns(visit=visit) for visit in range(40))
    assert audit(few).leaking_columns == []


DAYS = (150 - 70 * IS_ILL.cast(int) + 60 * NOISE).round().abs()


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(
    "header", ["follow_up_days", "FollowUpTime", "futime", "os_months", "Survival time", "time_to_event"]
)
def test_a_named_follow_up_time_that_goes_with_the_outcome_is_a_leak(header, flip):
    assert audit(SOUND.with_columns(DAYS.alias(header), disease=IS_ILL ^ flip)).leaking_columns == [header]


def test_a_name_alone_refuses_nothing():
    noise = {"needs_followup": NOISE > 0, "follow_up_days": (300 + 50 * NOISE).round(), "died": NOISE.shuffle(0) > 0}
    found = audit(SOUND.with_columns(**noise, time=DAYS, PCI=DAYS > 100))
    assert found.leaking_columns == []
    assert found.named_as_later == [*noise, "PCI"]


def test_the_audit_says_what_it_checked_and_asks_about_the_strongest_columns():
    found = audit(SOUND.with_columns(obs=DAYS))
    assert list(found.strongest)[:2] == ["obs", "age"]
    assert found.strongest["obs"] == pytest.approx(0.79, abs=0.02)
    assert all(words in found.checked for words in ("checked alone", "'obs' 0.", "known before the outcome"))
    assert "no leak" not in f"{found.summary} {found.checked} {texts(found)}".lower()


def test_only_the_included_columns_are_audited():
    table = read_table(SOUND.with_columns(again="disease", marker=DAYS))
    found = audit_table(table, include=["age,marker"])
    assert (found.leaking_columns, list(found.strongest)) == ([], ["marker", "age"])


def test_a_threshold_that_defines_the_outcome_is_found():
    narrowing = pl.int_range(pl.len()) % 49 + 1 + 50 * (IS_ILL & (pl.lit(NOISE) > 0))
    assert "rows above 49 have the outcome" in texts(audit(SOUND.with_columns(lad=narrowing)))


def test_a_zero_is_unknown_only_in_a_measure_that_cannot_reach_it():
    values = pl.when(pl.lit(NOISE) > -1).then((100 + 20 * NOISE).round()).otherwise(0)
    found = audit(SOUND.select("disease", sugar=values, blood_sugar=values, Blutdruck=values))
    assert list(found.unknown_codes) == ["blood_sugar", "Blutdruck"]


def test_minus_one_is_unknown_below_a_measurement_and_a_value_in_a_scale():
    weight = pl.when(pl.lit(NOISE) > -1).then((80 + 10 * NOISE).round()).otherwise(-1)
    assert list(audit(SOUND.with_columns(x=weight, change=NOISE.round().clip(-1, 1))).unknown_codes) == ["x"]


def test_lost_decimal_points_are_found_in_a_table_of_one_s_own():
    tenths = (10 * pl.col("st_depression").cast(float)).round().cast(int)
    assert audit(SOUND.with_columns(st_depression=tenths)).mangled_columns == ["st_depression"]


def test_a_finding_that_rules_the_outcome_out_is_honest():
    calcium = pl.when(IS_ILL | (pl.lit(NOISE) > 0)).then((4 + pl.lit(NOISE).shuffle(0)).exp().ceil()).otherwise(0)
    found = audit(SOUND.with_columns(calcium=calcium, any_calcium=calcium > 0, calcium_zero=calcium == 0))
    assert (found.leaking_columns, found.unknown_codes) == ([], {})


FAULTY = edited(edited(SOUND, [0, 1, 2], cholesterol="0", age="999"), [3, 4], resting_bp="1400", age="-9")


def test_codes_for_unknown_and_impossible_values_are_counted():
    found = audit(edited(FAULTY, 5, resting_bp="high"))
    assert found.unknown_codes == {"age": {"-9": 2, "999": 3}, "cholesterol": {"0": 3}}
    assert (found.impossible_values, found.outliers) == ({"resting_bp": 3}, {})


def test_under_other_headers_a_zero_or_a_far_number_is_only_an_outlier():
    found = audit(FAULTY.rename({name: f"v{at}" for at, name in enumerate(FIELDS)}))
    assert found.unknown_codes == {"v0": {"-9": 2, "999": 3}}
    assert (found.impossible_values, found.outliers) == ({}, {"v3": 2, "v4": 3})
    assert "'v3' has an outlier in 2 rows, such as '1400'" in texts(found)


def test_a_table_without_an_outcome_says_that_leaks_were_not_tested():
    found = audit(SOUND.drop("disease"))
    assert found.outcome_column is None
    assert "`target=`" in found.checked


def test_a_tiny_table_is_not_said_to_be_free_of_leaks():
    assert "too few of each outcome to test" in audit(SOUND[:12]).checked
    assert audit(SOUND[:12].with_columns(again="disease")).leaking_columns == ["again"]


def test_a_target_that_is_no_outcome_is_refused():
    with pytest.raises(InputError, match=r"'age' .* no yes/no outcome"):
        audit(SOUND, "age")
