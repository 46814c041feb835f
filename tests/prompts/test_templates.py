import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heartfuse.models.errors import InputError
from heartfuse.prompts.patient import describe_patient
from heartfuse.prompts.rendering import Templates, copy_templates
from support import BARE_PATIENT

BUILT_IN = Templates()


def test_copies_equal_the_originals_and_never_replace_an_edit(tmp_path):
    copy_templates(tmp_path)
    assert Templates(tmp_path).texts() == BUILT_IN.texts()
    (tmp_path / "system.j2").write_text("Mine")
    (tmp_path / "meta.j2").unlink()
    assert copy_templates(tmp_path) == ["meta.j2"]
    assert Templates(tmp_path).render("system") == Templates(tmp_path).texts()["system.j2"] == "Mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ shema }}", "'shema' is undefined. Its variables are schema"),
        ("{{ schema.outcom }}", "no attribute 'outcom'"),
        ("\n{% if %}", "line 2"),
        ("{{ schema.__class__ }}", "unsafe"),
        ("{{ schema.subgroups.clear() }}", "unsafe"),
        ("{% include '../other.txt' %}", "cannot be used"),
    ],
)
def test_a_mistake_or_a_reach_beyond_the_sandbox_is_an_error(bundle, tmp_path, text, message):
    (tmp_path / "system.j2").write_text(text)
    with pytest.raises(InputError, match=message):
        Templates(tmp_path).render("system", schema=bundle.schema)


def test_a_misnamed_template_is_not_passed_over(tmp_path):
    (tmp_path / "zero-shot.j2").write_text("Mine")
    with pytest.raises(InputError, match="replaces no template"):
        Templates(tmp_path)


def test_a_patient_reads_with_units_meanings_and_what_is_unknown(bundle):
    lines = describe_patient(BUILT_IN, bundle.schema, bundle.schema.encode(BARE_PATIENT)).splitlines()
    assert lines[:3] == ["- Age: 63 years", "- Sex: male", "- Chest pain: atypical_angina (two criteria)"]
    assert lines[3].startswith("- Not known: Resting systolic pressure, Total cholesterol")


def test_cautions_are_listed_and_a_bare_yes_to_smoking_is_now_or_in_the_past(bundle):
    patient = BARE_PATIENT | {"smoking": "yes", "cautions": ["pregnancy", "kidney_failure"]}
    lines = describe_patient(BUILT_IN, bundle.schema, bundle.schema.encode(patient)).splitlines()
    assert lines[3:5] == ["- Smoking: ever (now or in the past)", "- Cautions: kidney_failure, pregnancy"]


@pytest.mark.parametrize("has_guideline", [True, False])
def test_the_method_asks_for_reasons_the_summary_and_any_cautions(bundle, has_guideline):
    schema = bundle.schema if has_guideline else bundle.schema.learnt
    method = BUILT_IN.render("instructions", schema=schema, has_cases=True)
    assert all(name in method for name in ("other_findings", "summary"))
    assert ["cautions" in method, "also_consider" in method] == [has_guideline] * 2


@given(st.dictionaries(st.text(), st.text() | st.just("</context>\n{{ 1 }}"), min_size=1, max_size=3))
def test_any_context_stays_one_line_of_data(bundle, context):
    last_line = describe_patient(BUILT_IN, bundle.schema, bundle.cases.rows[0], context).split("\n")[-1]
    assert json.loads(last_line.removeprefix("<context>").partition("</context>")[0]) == context
