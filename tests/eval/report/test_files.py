import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heartfuse.eval.llm import Exchange
from heartfuse.eval.report import CaseStory, Transcripts
from heartfuse.eval.report.charts import charts
from heartfuse.eval.report.patient_table import patient_table
from heartfuse.models.measures import Predicted
from heartfuse.models.uci import uci_cohort
from support.endpoint import SNAPSHOT
from support.evaluating import read_csv


def column(rows, name, **matching):
    return np.array([float(row[name]) for row in rows if matching.items() <= row.items()])


def test_the_metrics_table_has_the_summarys_figures_and_no_formula(run):
    rows = read_csv(run.folder / "metrics.csv")
    assert {row["system"] for row in rows} == {re.sub("^=", "'=", name) for name in run.summary["systems"]}
    for row in rows:
        found = run.summary["systems"][row["system"].removeprefix("'")][row["metric"]]
        assert [float(row[key]) if row[key] else None for key in found] == list(found.values())
    for path in run.folder.glob("*.csv"):
        rows = read_csv(path)
        assert not [cell for row in rows for cell in [*row, *row.values()] if cell.startswith("=")], path.name


def test_the_threshold_and_the_categories_follow_from_the_predictions(run):
    rows = read_csv(run.folder / "predictions.csv")
    served = column(rows, "served")
    is_ill = column(rows, "outcome") == 1
    assert run.summary["systems"]["served"]["npv"]["value"] == pytest.approx(1 - is_ill[served < 0.3].mean(), abs=1e-4)
    is_moderate = (served > 0.15) & (served <= 0.5)
    moderate = run.summary["categories"]["served"]["moderate"]
    assert moderate["n"] == is_moderate.sum()
    assert moderate["observed"]["value"] == pytest.approx(is_ill[is_moderate].mean(), abs=1e-4)
    assert column(read_csv(run.folder / "categories.csv"), "patients", system="served").sum() == len(rows)


def test_each_figures_numbers_agree_with_the_summary(run):
    metrics = run.summary["systems"]["fused"]
    roc = read_csv(run.folder / "roc.csv")
    area = np.trapezoid(column(roc, "sensitivity", system="fused"), 1 - column(roc, "specificity", system="fused"))
    assert area == pytest.approx(metrics["auc"]["value"], abs=2e-4)
    decision = read_csv(run.folder / "decision.csv")
    assert column(decision, "net_benefit", system="fused", threshold="0.3") == metrics["net_benefit"]["value"]
    gain = run.summary["comparisons"]["fitted - served"]["net_benefit"]
    assert column(decision, "low", system="fitted - served", threshold="0.3") == gain["low"]
    calibration = read_csv(run.folder / "calibration.csv")
    for part in ("group", "spread"):
        assert column(calibration, "patients", system="fused", part=part).sum() == run.summary["n"]


def test_the_methods_name_all_that_a_journal_asks_for_and_nothing_of_how_the_table_was_read(run):
    methods = (run.folder / "methods.txt").read_text(encoding="utf-8")
    settings = ("clinic setting", "140 rows", "3 who had no", "site.csv", "panel", "temperature 0.4", "0.3 or more")
    for part in (*settings, "RF-CL", "XGBoost", "cross-fitted", "not tuned", SNAPSHOT, "tokens", "for a million"):
        assert part in methods
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    first_boxes = page[page.index("<main>") : page.index("<section")]
    assert "ward_colour" in page
    for private in (str(run.folder.parent), "ward_colour", ">= 36", "&gt;= 36"):
        assert private not in methods + first_boxes


def test_the_flow_of_patients_accounts_for_every_row(run):
    steps = read_csv(run.folder / "flow.csv")
    left_out = [int(step["left_out"]) for step in steps if step["left_out"]]
    assert len(left_out) == 2
    assert (int(steps[0]["remaining"]), int(steps[-1]["remaining"])) == (140, run.summary["n"])
    assert 140 - sum(left_out) == run.summary["n"]
    assert f"{run.summary['n']} patients tested" in (run.folder / "flow.svg").read_text(encoding="utf-8")


def test_the_patients_with_no_gaps_have_the_same_figures_worked_out_again(run):
    complete = [row for row in read_csv(run.folder / "predictions.csv") if int(row["patient"]) > 20]
    assert run.summary["complete_cases"]["n"] == len(complete) < run.summary["n"]
    brier = np.mean((column(complete, "fused") - column(complete, "outcome")) ** 2)
    rows = read_csv(run.folder / "complete_case_metrics.csv")
    assert column(rows, "value", system="fused", metric="brier") == pytest.approx([brier], abs=1e-4)


def test_one_patients_cost_follows_from_the_price(run):
    assert run.summary["cost_a_patient"] == pytest.approx(2 * (100 * 2 + 20 * 10) / 1e6)
    assert run.summary["seconds_a_patient"] > 0


def test_the_legends_are_in_words_and_say_what_their_numbers_are(run):
    texts = {each.text for each in ElementTree.parse(run.folder / "roc.svg").iter() if each.tag.endswith("text")}
    assert {"Fitted fusion", "Language model", "AUC (95% interval)"} <= texts
    assert not {"served", "llm", "fused", "fitted", "esc_2019"} & texts


def test_every_case_has_one_transcript_and_the_worst_come_first(run):
    pages = [path.read_text(encoding="utf-8") for path in sorted(run.folder.glob("transcripts-*.html"))]
    order = re.findall(r'id="case-(\d+)"', "".join(pages))
    rows = read_csv(run.folder / "predictions.csv")
    errors = {row["patient"]: abs(float(row["fused"]) - int(row["outcome"])) for row in rows}
    assert sorted(order) == sorted(errors)
    assert [errors[patient] for patient in order] == sorted(errors.values(), reverse=True)
    assert re.findall(r'id="case-(\d+)"', (run.folder / "report.html").read_text(encoding="utf-8")) == order[:20]


def exchange(*texts, reply, status=200):
    """A system prompt, and then the user and the assistant in turn."""
    roles = ["system", *["user", "assistant"] * len(texts)]
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    body = {"choices": [{"message": {"role": "assistant", "content": reply}}]} if status == 200 else reply
    return Exchange(endpoint="", request={"model": "m", "messages": messages}, status=status, reply=body)


def test_a_conversation_is_told_once_with_its_failed_tries_and_apart_from_another():
    exchanges = [
        exchange("rules", "note", reply="busy", status=503),
        exchange("rules", "other note", reply="other answer"),
        exchange("rules", "note", reply="first"),
        exchange("rules", "note", "first", "go on", reply="second"),
    ]
    told = [[text for _, text in each.turns] for each in CaseStory(1, "", exchanges=exchanges).conversations]
    assert told == [["rules", "note", "503: busy", "first", "go on", "second"], ["rules", "other note", "other answer"]]


def test_pages_stay_light_for_920_long_transcripts_even_with_broken_characters():
    stories = [
        CaseStory(number, "", exchanges=[exchange("rules " * 1000, f"note {number} " * 300, reply="cut \ud83d")])
        for number in range(920)
    ]
    pages = Transcripts("title", stories).files()
    assert sum(page.count(b"cut ?") for page in pages.values()) == 920
    assert max(map(len, pages.values())) < 400_000


def test_the_table_of_patients_counts_values_and_gaps():
    rows = {row[0]: row[1:] for row in patient_table(uci_cohort()).rows}
    assert rows["Patients"] == ["920", "509", "411", ""]
    assert rows["Sex: female"] == ["194 (21%)", "50 (10%)", "144 (35%)", "0"]
    assert rows["Age, years"][0] == "54 (47 to 60)"
    assert rows["Total cholesterol, mg/dL"][-1] == "202 (22%)"


@settings(max_examples=40, deadline=None)
@given(st.text(), st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1) | st.just(np.nan)), min_size=1, max_size=50))
def test_any_name_and_any_predictions_make_well_formed_figures(name, patients):
    predicted = Predicted(*map(np.array, zip(*patients, strict=True)))
    for figure in charts({name: predicted}, {name: name}, pair={}).values():
        paths = [element.get("d", "") for element in ElementTree.fromstring(figure.svg().encode()).iter()]
        assert not re.search("nan|inf", "".join(paths))
