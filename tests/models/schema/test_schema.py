import json
import math

import numpy as np
import pytest
from hypothesis import given

from heartfuse.models.errors import InputError
from heartfuse.models.schema import BUILT_IN_SCHEMAS, Schema
from support import BARE_PATIENT, PATIENT
from support.patients import SCHEMA, patients


@given(patients)
def test_decoding_gives_back_the_patient(patient):
    assert SCHEMA.decode(SCHEMA.encode(patient)) == dict.fromkeys(SCHEMA.names) | patient


@given(patients)
def test_strings_in_any_case_encode_as_the_typed_values_do(patient):
    shouted = {name.upper(): f" {value} ".upper() for name, value in patient.items()}
    np.testing.assert_array_equal(SCHEMA.encode(shouted), SCHEMA.encode(patient))


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("chest_pain", "Non-Anginal", "non_anginal"),
        ("chest_pain", "typical angina", "typical_angina"),
        ("chest_pain", "None", "none"),
        ("sex", "Male.", "male"),
        ("sex", "\uff4d\uff41\uff4c\uff45", "male"),
        ("chest_pain", "asymptomatic", "none"),
        ("resting_ecg", "ST-T abnormality", "st_t_abnormality"),
        ("exercise_angina", 1, True),
        ("exercise_angina", np.False_, False),
        ("age", np.int64(63), 63),
        ("st_depression", "-.5", -0.5),
        ("cholesterol", "", None),
        ("st_slope", "Unknown", None),
    ],
)
def test_words_mean_what_they_say(name, sent, meant):
    assert SCHEMA.decode(SCHEMA.encode(PATIENT | {name: sent}))[name] == meant


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"cholestrol": 200}, ["cholestrol", "did you mean cholesterol"]),
        ({"thalach": 150}, ["did you mean max_heart_rate"]),
        ({"smoker": True}, ["smoker", "The names allowed are age, sex"]),
        ({"cholesterol": 5.2}, ["cholesterol", "40 to 1000 mg/dL", "mmol/L", "38.67"]),
        ({"cholesterol": 0}, ["cholesterol", "Leave it out"]),
        ({"resting_bp": "NaN"}, ["resting_bp"]),
        ({"resting_bp": math.inf}, ["resting_bp"]),
        ({"resting_bp": "140/90"}, ["resting_bp"]),
        ({"resting_bp": 10**400}, ["resting_bp"]),
        ({"resting_bp": "1_40"}, ["resting_bp"]),
        ({"st_depression": True}, ["st_depression", "a number", "not true"]),
        ({"st_depression": "none"}, ["st_depression"]),
        ({"age": 9}, ["age", "18 to 110", "child"]),
        ({"age": None}, ["age is required"]),
        ({"age": [63]}, ["age"]),
        ({"chest_pain": 4}, ["chest_pain", "typical_angina", "give the word"]),
        ({"chest_pain": "2"}, ["chest_pain", "give the word"]),
        ({"sex": 1}, ["sex", "female, male"]),
        ({"exercise_angina": 2}, ["exercise_angina", "true or false"]),
        ({"AGE": 40}, ["age is given twice"]),
    ],
)
def test_a_bad_value_is_refused_with_the_field_and_what_is_allowed(change, expected):
    with pytest.raises(InputError) as refusal:
        SCHEMA.encode(PATIENT | change)
    assert all(words in str(refusal.value) for words in expected), refusal.value


def test_one_error_names_every_problem():
    with pytest.raises(InputError, match=r"age must.*sex is required.*cholesterol must"):
        SCHEMA.encode({"age": 5, "chest_pain": "none", "cholesterol": 5})


def test_an_error_stays_short_however_long_the_input():
    with pytest.raises(InputError) as refusal:
        SCHEMA.encode(BARE_PATIENT | {"st_slope": "x" * 10**6} | {"y" * 1000 + str(n): 1 for n in range(1000)})
    assert len(str(refusal.value)) < 1500


@pytest.mark.parametrize("path", sorted(BUILT_IN_SCHEMAS.glob("*.json")), ids=lambda path: path.stem)
def test_built_in_schemas_are_valid(path):
    assert Schema.read(path).name == path.stem


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"name": "k"}, "is taken"),
        ({"name": "resting bp"}, "letters, digits"),
        ({"low": 500}, "low is above high"),
        ({"risk": "up"}, "rises"),
        ({"units": "mmHg"}, "units"),
    ],
)
def test_a_mistake_in_an_edited_schema_is_named(tmp_path, change, expected):
    stored = SCHEMA.model_dump(mode="json")
    stored["fields"][3] |= change
    (tmp_path / "schema.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=expected):
        Schema.read(tmp_path / "schema.json")


@pytest.mark.parametrize("name", ["resting_bp", "diabetes", "smoking"])
def test_a_data_frames_nan_is_unknown(name):
    assert math.isnan(SCHEMA.field(name).encode(math.nan))


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (["pregnancy", "Kidney failure", "pregnancy"], ["kidney_failure", "pregnancy"]),
        ("LBBB; asthma and MRI unsafe", ["lbbb_or_pacing", "bronchospasm", "mri_unsafe"]),
        ("['pregnancy']", ["pregnancy"]),
        ([], []),
        ("None", []),
        ("", None),
        (float("nan"), None),
    ],
)
def test_a_list_is_read_from_a_list_or_from_text(sent, expected):
    cautions = SCHEMA.field("cautions")
    assert cautions.decode(cautions.encode(sent)) == expected


@pytest.mark.parametrize("sent", [True, 3, "no pregnancy", [["pregnancy"]], {"pregnancy": False}])
def test_a_list_is_never_guessed_at(sent):
    with pytest.raises(InputError, match="cautions must be a list of any of"):
        SCHEMA.field("cautions").encode(sent)
