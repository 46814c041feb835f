from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.tools import InputError, find_similar_cases
from support import PATIENT
from support.patients import patients


def test_a_training_patient_is_its_own_nearest_case(bundle):
    patient = bundle.cases.schema.decode(bundle.cases.rows[1])
    nearest = find_similar_cases(bundle, patient).cases[0].model_dump()
    assert nearest == {"outcome": True, "distance": 0, "differs": [], **patient}


@given(patient=patients, k=st.integers(1, 20))
def test_cases_come_nearest_first_and_name_the_words_that_differ(bundle, patient, k):
    cases = [case.model_dump() for case in find_similar_cases(bundle, patient, k).cases]
    assert len(cases) == k
    assert [case["distance"] for case in cases] == sorted(case["distance"] for case in cases)
    for case in cases:
        for name, value in patient.items():
            if bundle.schema.field(name).learnt and (not isinstance(value, float) or name not in case):
                assert (name in case["differs"]) == (case.get(name) != value)


@given(patient=patients, k=st.integers(1, 20))
def test_balanced_cases_are_balanced_and_say_so(bundle, patient, k):
    result = find_similar_cases(bundle, patient, k, balanced=True)
    assert len(result.cases) == k
    assert abs(2 * sum(case.outcome for case in result.cases) - k) <= 1
    assert "balanced by outcome" in result.warnings[-1]


@pytest.mark.parametrize("k", [0, 21, 2.5, True])
def test_a_bad_count_is_refused(bundle, k):
    with pytest.raises(InputError, match="k must be a whole number from 1 to 20"):
        find_similar_cases(bundle, PATIENT, k)


def test_a_bundle_without_examples_says_so(bundle):
    with pytest.raises(InputError, match="without example patients"):
        find_similar_cases(replace(bundle, cases=None), PATIENT)


def test_in_the_clinic_the_cases_say_that_they_are_from_another_population(bundle):
    result = find_similar_cases(bundle, PATIENT | {"stress_imaging": "pet_abnormal"})
    assert "another population" in result.warnings[0]
    assert "no record of stress_imaging" in result.warnings[1]
    assert "1980s" in result.population
    assert find_similar_cases(bundle, PATIENT, setting="angiography").warnings == []
