"""Changing a finding on the card, in Chromium."""

import pytest

from support import PATIENT
from support.card import (
    CLINIC_PATIENT,
    JUDGEMENT,
    PHONE_WIDTH,
    as_shown,
    enter,
    figures,
    fits_its_frame,
    settled_probability,
)

SMALL_PHONE_HEIGHT = 640


def editing(chat, tool="score_patient", arguments=PATIENT, **options):
    card = chat.show(tool, arguments, **options)
    card.click("#edit")
    return card


def score_with(chat, **changes):
    return as_shown(chat.answer("score_patient", PATIENT | changes)["probability"])


def is_faded(card):
    return card.evaluate("[probability.parentNode, details].every(part => getComputedStyle(part).opacity < 0.5)")


def test_each_control_holds_the_value_as_the_server_read_it_beside_its_effect(chat):
    arguments = {"Age": "63", "sex": "M", "Chest Pain": "TA", "exercise_angina": "No", "st_slope": None}
    card = editing(chat, arguments=arguments)
    names = ("setting", "age", "sex", "chest_pain", "exercise_angina", "st_slope")
    values = [card.input_value(f"#field-{name}") for name in names]
    assert values == ["clinic", "63", "male", "typical_angina", "false", ""]
    for part in chat.answer("explain_features", arguments)["contributions"]:
        shown = figures(card, f".row:has(#field-{part['field']}) .effect")
        assert shown == pytest.approx([part["effect"]], abs=0.00051)


def test_a_change_rescores_and_the_model_is_told(chat):
    card = editing(chat)
    card.select_option("#field-setting", "angiography")
    assert settled_probability(card) == score_with(chat, setting="angiography")
    assert card.inner_text("#setting").startswith("Angiography")
    assert card.inner_text("#source").startswith("What if")
    chat.page.wait_for_function("""() => modelContext?.includes('{"setting":"angiography"}')""")


@pytest.mark.parametrize("judgement", [JUDGEMENT, {"llm_probability": 0.3}, {"llm_probability": 0.95}])
def test_a_test_result_tried_on_a_fusion_gives_what_the_card_said_and_quotes_no_new_judgement(chat, judgement):
    card = editing(chat, "fuse_judgement", CLINIC_PATIENT | judgement)
    [test, *_] = chat.answer("fuse_judgement", CLINIC_PATIENT | judgement)["next_tests"]
    results = list(test["probability_if"].items())
    for result, probability in (results[0], results[-1]):
        card.select_option(f"#field-{test['test']}", result)
        assert settled_probability(card) == as_shown(probability)
        assert "%" not in "".join(card.locator(".step small").all_inner_texts())


def test_a_what_if_works_where_the_score_rounds_to_0(chat):
    well = {"age": 30, "Sex": "F", "chest_pain": "non_anginal", "calcium_score": 0, "ct_angiography": "normal"}
    arguments = well | {"stress_imaging": "pet_normal", "llm_probability": 0.01}
    assert chat.answer("fuse_judgement", arguments)["served_probability"] == 0
    card = editing(chat, "fuse_judgement", arguments)
    card.select_option("#field-sex", "male")
    settled_probability(card)
    assert (card.inner_text("#probability"), card.inner_text("#status")) == ("<1%", "")


def test_a_closed_what_if_says_what_was_changed(chat):
    card = editing(chat)
    enter(card, "age", "70")
    enter(card, "cholesterol", "")
    card.select_option("#field-stress_imaging", "pet_normal")
    settled_probability(card)
    card.click("#edit")
    assert card.inner_text("#changes") == "Age: 70 years. Total cholesterol: unknown. Stress imaging: PET, normal."
    card.click("#reset")
    assert card.is_hidden("#changes")


def test_cautions_are_ticked_and_one_that_is_tried_away_keeps_its_alert(chat):
    patient = CLINIC_PATIENT | JUDGEMENT | {"cautions": "Kidney failure"}
    card = editing(chat, "fuse_judgement", patient)
    card.check("#field-cautions [value=pregnancy]")
    settled_probability(card)
    card.uncheck("#field-cautions [value=kidney_failure]")
    settled_probability(card)
    real = chat.answer("fuse_judgement", patient)["alerts"]
    tried = chat.answer("fuse_judgement", patient | {"cautions": ["pregnancy"]})["alerts"]
    assert card.locator("#alerts li").all_inner_texts() == tried + [f"Before the what-if: {each}" for each in real]
    card.click("#reset")
    assert card.locator("#alerts li").all_inner_texts() == real
    assert card.eval_on_selector_all(":checked[type=checkbox]", "all => all.map(box => box.value)") == [
        "kidney_failure"
    ]


def test_no_choice_is_cut_off_on_a_phone(chat):
    card = editing(chat, width=PHONE_WIDTH)
    is_narrower_than_its_choices = """list => {
        const free = list.parentNode.appendChild(list.cloneNode(true));
        free.style = "position: absolute; min-width: 0; max-width: none";
        return list.offsetWidth < free.offsetWidth;
    }"""
    assert (
        card.eval_on_selector_all("select", f"all => all.filter({is_narrower_than_its_choices}).map(each => each.id)")
        == []
    )


def test_a_given_prevalence_stays_in_a_what_if(chat):
    card = editing(chat, arguments=PATIENT | {"prevalence": 0.1})
    card.select_option("#field-sex", "female")
    assert settled_probability(card) == score_with(chat, sex="female", prevalence=0.1)


def test_a_number_is_read_as_people_type_it(chat):
    card = editing(chat)
    spellings = {
        "2,5": 2.5,
        " 0.5 mm": 0.5,
        "\N{MINUS SIGN}1": -1,
        "\N{FULLWIDTH DIGIT THREE}": 3,
        "1.250": 1.25,
        "n/a": None,
    }
    for typed, number in spellings.items():
        enter(card, "st_depression", typed)
        assert settled_probability(card) == score_with(chat, st_depression=number)
        sent = "null" if number is None else f'"{number}"'
        chat.page.wait_for_function("sent => modelContext?.includes(sent)", arg=f'"st_depression":{sent}')


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("cholesterol", "5,2", "multiply by 38.67"),
        ("calcium_score", "1,200", "Enter 1200 or 1.2."),
        ("calcium_score", "1.200", "Enter 1200 or 1.2."),
        ("calcium_score", "1.234", "Enter 1234 or 1.2340."),
        ("resting_bp", "140/90", "Enter a number from 50 to 300 mmHg."),
        ("age", "", "Enter a number from 18 to 110 years."),
    ],
)
def test_a_value_that_cannot_be_scored_says_what_to_enter(chat, name, typed, message):
    card = editing(chat)
    enter(card, name, typed)
    assert message in card.inner_text(f"#problem-{name}")
    assert is_faded(card)


def test_each_problem_stays_on_its_own_field_until_that_is_mended(chat):
    card = editing(chat)
    enter(card, "age", "630")
    enter(card, "cholesterol", "5")
    assert card.inner_text("#problem-age") == "Enter a number from 18 to 110 years."
    assert card.inner_text("#problem-cholesterol").startswith("Enter a number from 40 to 1000 mg/dL.")
    assert card.inner_text("#status") == "Not rescored. Check: age, total cholesterol."
    enter(card, "age", "70")
    assert card.evaluate("[...document.querySelectorAll('[aria-invalid=true]')].map(each => each.id)") == [
        "field-cholesterol"
    ]
    assert is_faded(card)
    enter(card, "cholesterol", "")
    assert settled_probability(card) == score_with(chat, age=70, cholesterol=None)
    assert card.locator(".problem:not(:empty)").count() == 0


def test_the_old_score_fades_from_the_first_key_until_the_new_one_arrives(chat):
    card = editing(chat)
    chat.page.evaluate("delay = 500")
    card.fill("#field-age", "40")
    assert is_faded(card)
    card.press("#field-age", "Enter")
    assert is_faded(card)
    assert card.inner_text("#status") == "Rescoring…"
    assert settled_probability(card) == score_with(chat, age=40)
    assert not is_faded(card)


def test_a_slow_answer_does_not_replace_a_newer_one(chat):
    card = editing(chat)
    chat.page.evaluate("delay = 1500; answered = 0")
    card.select_option("#field-chest_pain", "non_anginal")
    chat.page.wait_for_timeout(100)
    chat.page.evaluate("delay = 0")
    card.select_option("#field-chest_pain", "typical_angina")
    chat.page.wait_for_function("() => answered === 4")
    chat.page.evaluate("bridge.teardownResource({})")  # its reply shows that the card has read all before it
    assert figures(card, "#probability") == score_with(chat, chest_pain="typical_angina")


def test_a_call_that_fails_can_be_tried_again(chat):
    card = chat.show("score_patient", PATIENT, fault="fails", ready="#retry")
    assert settled_probability(card) == score_with(chat)
    chat.page.evaluate("fault = null")
    card.click("#retry")
    card.click("#edit")

    chat.page.evaluate("fault = 'fails'")
    card.select_option("#field-sex", "female")
    card.wait_for_selector("#retry")
    assert is_faded(card)
    chat.page.evaluate("fault = null")
    card.press("#retry", "Enter")
    assert settled_probability(card) == score_with(chat, sex="female")
    assert card.is_hidden("#retry")


def test_a_call_that_is_never_answered_ends_in_an_offer_to_try_again(chat):
    card = editing(chat)
    card.evaluate("{ const wait = setTimeout; setTimeout = (action, time, ...rest) => wait(action, 0, ...rest); 0 }")
    chat.page.evaluate("fault = 'hangs'")
    card.select_option("#field-sex", "female")
    card.wait_for_selector("#retry")
    assert is_faded(card)


@pytest.mark.parametrize("width", [PHONE_WIDTH, 720])
@pytest.mark.parametrize("typed", ["260", "2600"], ids=["a warning appears", "an error appears"])
def test_a_slow_click_on_reset_counts_though_leaving_a_box_changes_the_page(chat, width, typed):
    card = editing(chat, width=width)
    place = card.locator("#reset").bounding_box()
    card.fill("#field-resting_bp", typed)
    chat.page.mouse.move(place["x"] + 5, place["y"] + 5)
    chat.page.mouse.down()
    card.wait_for_selector("#warnings li, #notice.error")
    assert card.locator("#reset").bounding_box() == place
    chat.page.mouse.up()
    assert card.input_value("#field-resting_bp") == str(PATIENT["resting_bp"])
    assert settled_probability(card) == score_with(chat)


def test_reset_needs_no_server(chat):
    card = editing(chat)
    chat.page.evaluate("fault = 'hangs'")
    card.select_option("#field-sex", "female")
    card.click("#reset")
    assert settled_probability(card) == score_with(chat)


def test_the_keyboard_opens_the_controls_reaches_every_one_rescores_and_resets(chat, bundle):
    card = chat.show("score_patient", PATIENT)
    keyboard = chat.page.keyboard
    card.press("#edit", "Enter")
    reached = set()
    for _ in range(card.locator("#controls :is(input, select)").count()):
        keyboard.press("Tab")
        focused = card.evaluate("document.activeElement.closest('[id^=field-]').id")
        reached.add(focused.removeprefix("field-"))
        if focused == "field-age":
            keyboard.type("35\n")
    assert reached == {"setting", *bundle.schema.names}
    assert settled_probability(card) == score_with(chat, age=35)

    card.press("#edit", "Enter")
    keyboard.press("Shift+Tab")
    keyboard.press("Enter")
    assert settled_probability(card) == score_with(chat)
    assert card.evaluate("document.activeElement.id") == "edit"


@pytest.mark.parametrize("width", [PHONE_WIDTH, 720])
def test_the_controls_do_not_bury_the_answer_or_move_from_under_the_pointer_when_an_alert_appears(chat, width):
    card = chat.show("fuse_judgement", CLINIC_PATIENT | JUDGEMENT, width=width)
    assert card.is_hidden("#editor")
    card.click("#edit")
    controls = card.locator("#controls").bounding_box()
    if width == PHONE_WIDTH:
        assert controls["y"] + controls["height"] < SMALL_PHONE_HEIGHT
    caution = card.locator("[value=kidney_failure]")
    caution.scroll_into_view_if_needed()
    place = caution.bounding_box()
    caution.check()
    settled_probability(card)
    assert card.is_visible("#alerts")
    assert caution.bounding_box() == pytest.approx(place, abs=1)
    assert fits_its_frame(card)
