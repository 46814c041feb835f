"""What the card shows in Chromium, before anything is changed."""

import re

import pytest

from heartfuse.models.guidelines import CATEGORIES
from support import BARE_PATIENT, PATIENT, need_module
from support.card import CLINIC_PATIENT, JUDGEMENT, PHONE_WIDTH, as_shown, figures, fits_its_frame
from support.chat import save_example_picture

ODD_PATIENT = PATIENT | {"resting_bp": 260, "st_depression": -1, "resting_ecg": "st_t_abnormality", "age": 85}
CODE_OR_ORDER = re.compile(
    r"\w_\w|\bst t\b|\b(true|false|null|undefined|NaN|[Yy]our?)\b|Leave it out|[Ee]nsemble|\b[Ff]used"
)


@pytest.mark.parametrize("setting", ["clinic", "angiography"])
def test_a_score_is_shown_with_its_setting_category_and_steps(chat, setting):
    arguments = CLINIC_PATIENT | {"setting": setting, "stress_imaging": "pet_normal"}
    card = chat.show("score_patient", arguments)
    score = chat.answer("score_patient", arguments)
    assert figures(card, "#probability") == as_shown(score["probability"])
    assert card.inner_text("#band") == score["category"].replace("_", " ") + " likelihood"
    assert card.inner_text("#setting").lower().startswith(setting)
    assert score["population"] in card.inner_text("footer")
    assert figures(card, ".step b") == as_shown(*(step["probability"] for step in score["steps"]))
    titles = card.locator(".step .title").all_inner_texts()
    assert titles == [f"{step['step']}\n{step['source']}" for step in score["steps"]]

    dot = card.locator(".last .dot").bounding_box()
    band = card.locator(".last .band").nth(CATEGORIES.index(score["category"])).bounding_box()
    assert band["x"] - 2 <= dot["x"] + dot["width"] / 2 <= band["x"] + band["width"] + 2


def test_each_next_test_has_its_advice_and_the_probability_after_each_result(chat):
    card = chat.show("fuse_judgement", CLINIC_PATIENT | JUDGEMENT)
    ct, stress = chat.answer("fuse_judgement", CLINIC_PATIENT | JUDGEMENT)["next_tests"]
    assert card.locator("#tests b").all_inner_texts() == ["CT angiography", "Stress imaging"]
    assert card.locator("#tests p").all_inner_texts() == [ct["advice"], stress["advice"]]
    assert figures(card, "tr:has-text('If obstructive') td") == as_shown(ct["probability_if"]["obstructive"])
    kinds = card.locator("thead th").all_inner_texts()
    assert kinds == ["echo", "SPECT", "PET", "MRI"]
    for result in ("normal", "abnormal"):
        expected = [stress["probability_if"][f"{kind.lower()}_{result}"] for kind in kinds]
        assert figures(card, f"tr:has-text('If {result}') td") == as_shown(*expected)


@pytest.mark.parametrize(
    "patient",
    [
        {"age": 35, "sex": "female", "chest_pain": "non_anginal"},
        {"age": 55, "sex": "female", "chest_pain": "typical_angina"},
        CLINIC_PATIENT | {"ct_angiography": "severe"},
        CLINIC_PATIENT | {"ct_angiography": "normal"},
        CLINIC_PATIENT | {"cautions": ["pregnancy"]},
    ],
)
def test_every_kind_of_next_test_is_named_in_words_with_its_source(chat, patient):
    card = chat.show("score_patient", patient)
    tests = chat.answer("score_patient", patient)["next_tests"]
    assert card.locator("#tests b").all_inner_texts() == [test["title"] for test in tests]
    shown = card.locator("#tests p").all_inner_texts()
    assert all(test["source"] in advice for test, advice in zip(tests, shown, strict=True))
    assert not CODE_OR_ORDER.search(card.inner_text("main"))


def test_a_fusion_shows_the_score_and_both_of_the_language_models_numbers(chat):
    card = chat.show("fuse_judgement", CLINIC_PATIENT | JUDGEMENT)
    fusion = chat.answer("fuse_judgement", CLINIC_PATIENT | JUDGEMENT)
    assert figures(card, "#probability") == as_shown(fusion["probability"])
    assert f"Calculated {fusion['served_probability']:.0%}" in card.inner_text("#source")
    pooled, added = card.locator(".step small").all_inner_texts()[-2:]
    assert f"{fusion['llm_probability_from_fields']:.0%}" in pooled
    assert f"{fusion['llm_probability']:.0%}" in added
    effects = [part["effect"] for part in fusion["largest_effects"]]
    assert figures(card, "#effects b") == pytest.approx(effects, abs=0.00051)
    baseline = re.search(r"against the patients .* ([\d.]+)%", card.inner_text("#effects small"))[1]
    assert [float(baseline) / 100] == as_shown(fusion["baseline"])


def test_the_language_models_reasons_stand_at_its_step_as_text_or_it_is_said_to_have_given_none(chat):
    reasons = ["femoral bruit", "<img src=x> weak foot pulses"]
    card = chat.show("fuse_judgement", CLINIC_PATIENT | JUDGEMENT | {"other_findings": reasons})
    assert all(reason in card.inner_text(".step.last") for reason in reasons)
    card = chat.show("fuse_judgement", CLINIC_PATIENT | JUDGEMENT | {"other_findings": []})
    assert "No reason was given" in card.inner_text(".step.last")


@pytest.mark.parametrize("findings", [{"ct_angiography": "high_risk"}, {"cautions": ["kidney_failure"]}])
def test_a_high_risk_finding_or_a_caution_stands_once_above_the_number_also_while_what_if_is_open(chat, findings):
    card = chat.show("score_patient", CLINIC_PATIENT | findings, width=PHONE_WIDTH)
    alerts = chat.answer("score_patient", CLINIC_PATIENT | findings)["alerts"]
    card.click("#edit")
    assert card.locator("#alerts li").all_inner_texts() == alerts != []
    assert not set(alerts) & set(card.locator("#warnings li").all_inner_texts())
    box = card.locator("#alerts").bounding_box()
    assert box["y"] + box["height"] <= card.locator("#probability").bounding_box()["y"]


def test_it_says_what_the_probability_is_of_and_what_to_do_besides_a_test(chat):
    patient = CLINIC_PATIENT | {"calcium_score": 600, "ct_angiography": "non_obstructive"}
    card = chat.show("score_patient", patient)
    assert re.search("angiography.* narrowing|narrowing.* angiography", card.inner_text("#headline"))
    also_consider = chat.answer("score_patient", patient)["also_consider"]
    assert card.locator("#considerations li").all_inner_texts() == also_consider != []


def test_it_speaks_to_the_clinician_with_no_field_names_codes_or_orders(chat):
    card = chat.show("fuse_judgement", ODD_PATIENT | {"llm_probability": 0.01, "setting": "angiography"})
    card.click("#edit")
    text = card.inner_text("body")
    tooltips = card.evaluate("[...document.querySelectorAll('[title]')].map(each => each.title).join(' ')")
    for words in ("Resting systolic pressure of 260 is outside", "ST elevation", "disagree", "ST-T abn"):
        assert words in text
    assert "Not pain in daily life" in tooltips
    assert not CODE_OR_ORDER.search(text + tooltips)


def test_a_refused_call_names_each_cause_in_the_clinicians_words_and_no_figure(chat):
    card = chat.show("score_patient", {"age": 63, "sex": "?", "chest_pain": 4, "cholesterol": 5.2, "pulse": 70})
    status = card.inner_text("#status")
    for words in ("Sex is needed", "chest pain was not understood", "Total cholesterol must be", "multiply by 38.67"):
        assert words in status
    assert not CODE_OR_ORDER.search(status)
    assert "%" not in card.inner_text("body")


def test_the_prevalence_that_was_used_stands_under_the_probability(chat):
    card = chat.show("score_patient", PATIENT | {"prevalence": "0.075"})
    assert card.inner_text("#setting") == "Prevalence: 7.5%, as given"


def test_a_probability_is_never_rounded_into_another_category(chat):
    result = chat.call("score_patient", CLINIC_PATIENT)
    result["structuredContent"] |= {"probability": 0.053, "category": "low"}
    card = chat.show("score_patient", CLINIC_PATIENT)
    chat.page.evaluate("result => bridge.sendToolResult(result)", result)
    assert card.wait_for_selector("#band.low ~ #verdict", state="attached")
    assert card.inner_text("#probability") == "5.3%"


def test_a_host_that_passes_on_no_calls_still_shows_the_whole_answer(chat):
    card = chat.show("fuse_judgement", BARE_PATIENT | {"llm_probability": 0.7}, capabilities={})
    assert all(card.is_visible(part) for part in ("#probability", "#steps", "#effects", "#tests"))
    assert card.is_hidden("#edit")


def test_it_follows_the_hosts_theme_and_fits_a_phone(chat):
    card = chat.show("fuse_judgement", CLINIC_PATIENT | JUDGEMENT, width=PHONE_WIDTH, theme="light")
    assert fits_its_frame(card)
    for context, colour in [
        ({"theme": "light"}, "255, 255, 255"),
        ({"theme": "dark"}, "31, 32, 35"),
        ({"styles": {"variables": {"--color-background-primary": "#102030"}}}, "16, 32, 48"),
    ]:
        chat.page.evaluate("context => bridge.sendHostContextChange(context)", context)
        card.wait_for_function(f"() => getComputedStyle(document.body).backgroundColor === 'rgb({colour})'")


def test_the_readmes_picture_can_be_taken_again(chat, tmp_path):
    need_module("PIL", "dev")
    save_example_picture(chat, tmp_path / "card.png")
    assert 10_000 < (tmp_path / "card.png").stat().st_size < 150_000


def test_a_low_number_beside_a_positive_test_does_not_reassure(chat):
    patient = {"age": 45, "sex": "female", "chest_pain": "atypical_angina"}
    assert chat.show("score_patient", patient).inner_text("#band") == "very low likelihood"
    card = chat.show("score_patient", patient | {"st_depression": 1.5})
    assert (card.inner_text("#band"), card.get_attribute("#band", "class")) == ("not ruled out", "uncertain")
