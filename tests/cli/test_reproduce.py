import json
from html.parser import HTMLParser

import pytest

from heartfuse.models.errors import InputError
from support import need_module, run_heartfuse, shared_file
from support.cohorts import clinic_table
from support.endpoint import refuses, says, serving
from support.evaluating import heartfuse

need_module("sklearn", "train")

from heartfuse.eval.papers.explanation import describe_protocols


@pytest.fixture
def reproduce(tmp_path, monkeypatch):
    """Runs the command in this process, which spares the learners' imports, unless its errors are what is tested."""
    clinic_table(100).rename({"K": "<b>K</b>"}).write_csv(tmp_path / "clinic.csv")
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setenv("HEARTFUSE_CACHE", str(tmp_path / "cache"))

    def run(paper, *options, data=None, through=heartfuse):
        table = ["--data", data] if data else ["--data", tmp_path / "clinic.csv", "--target", "event"]
        return through("reproduce", paper, *table, "-o", tmp_path / "out", *options)

    return run


def rows_of(done):
    assert done.exit_code == 0, done.stderr
    return {row["system"]: row for row in json.loads(done.stdout)["rows"]}


def tags_of(path):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("class")))
    parser.feed(path.read_text(encoding="utf-8"))
    return tags


def test_voting_fusion_loses_ten_points_under_the_sound_protocol(reproduce):
    done = reproduce("voting-fusion", "--quick", "--json", data=shared_file("data/published/merged_1190.csv"))
    vote, fusion = rows_of(done)["Soft vote"], rows_of(done)["Fusion by an arbiter (headline)"]
    assert vote["published"] == 0.9578
    assert 0.74 < vote["sound"] < 0.84 < 0.87 < vote["as_published"] < 0.95
    assert vote["spread"]["sound"]["low"] < vote["sound"] < vote["spread"]["sound"]["high"]
    assert (fusion["published"], fusion["as_published"], fusion["sound"]) == (0.9662, None, None)
    recorded = rows_of(done)["Zero-shot: recorded judgements"]
    assert recorded["as_published"] is None
    assert recorded["metrics"]["sound"]["auc"] == pytest.approx(0.896, abs=0.04)
    assert "model-labelled" in done.stdout
    assert "identical training row" in done.stdout
    assert "with their real gaps" in done.stdout
    summary = json.loads(done.stdout)
    assert summary["shortcuts"] == ["3 of 10 seeds", "no search of settings"]
    assert "more than changes from seed to seed" in summary["causes"][0]
    assert f"{100 * (vote['published'] - vote['as_published']):.1f} points under" in summary["unexplained"][0]


def test_the_table_is_printed_and_the_report_has_curves_and_matrices(reproduce, tmp_path):
    done = reproduce("voting-fusion", "--seeds=2", "--no-search")
    lines = {line.partition("  ")[0]: line.split() for line in done.stdout.splitlines()}
    assert lines["CatBoost"][1::2] == ["92.4", "±", lines["CatBoost"][2], lines["CatBoost"][4]]
    assert lines["Zero-shot soft vote"][-5:] == ["78.9", "not", "run", "not", "run"]
    assert "This file has 100 rows." in done.stdout
    text = (tmp_path / "out/voting-fusion.html").read_text(encoding="utf-8")
    for words in ["arXiv:2602.22280", "96.62%", "Rows are split at random", "Each person counts once", "2 of 10 seeds"]:
        assert words in text
    assert "no repeated patient" in text
    assert "gives the outcome away" not in text
    before_any_section = text[text.index("<main>") : text.index("<section")]
    assert "was not tested" in before_any_section
    assert "is the mean of five tree models" in before_any_section
    assert "University of California" in text
    assert "neither confirms nor contradicts" in text
    tags = tags_of(tmp_path / "out/voting-fusion.html")
    assert (sum(tag == "figure" for tag, _ in tags), tags.count(("table", "confusion"))) == (4, 24)


def test_hycard_net_has_every_published_row_its_ablation_and_paired_tests(reproduce):
    need_module("torch", "deep")
    done = reproduce("hycard-net", "--quick", "--seeds=1", "--epochs=1", "--patients=60", "--json")
    assert sum(row["published"] is not None and row["sound"] is not None for row in rows_of(done).values()) == 16
    rows, comparisons = rows_of(done), json.loads(done.stdout)["comparisons"]
    assert [each["published"] for each in comparisons] == [0.033, 0.056, 0.026, 0.026]
    assert comparisons[0]["sound"]["gain"] == pytest.approx(
        rows["HyCARD-Net"]["sound"] - rows["CNN"]["sound"], abs=0.03
    )
    assert all(0 <= each["sound"]["p_low"] <= 1 for each in comparisons)


def test_deep_stacking_has_every_published_row_and_a_header_stays_text(reproduce, tmp_path):
    need_module("torch", "deep")
    done = reproduce("deep-stacking", "--seeds=1", "--epochs=1", "--trials=2", "--json")
    assert [None not in (row["published"], row["as_published"], row["sound"]) for row in rows_of(done).values()] == [
        True
    ] * 16
    assert json.loads(done.stdout)["choices"]["sound"]["Selected features"] == "Age, <b>K</b>"
    assert ("b", None) not in tags_of(tmp_path / "out/deep-stacking.html")
    assert json.loads((tmp_path / "out/deep-stacking.json").read_text()) == json.loads(done.stdout)


def test_language_models_fill_their_rows_and_the_last_one_arbitrates(reproduce):
    with serving(lambda request: says(0.9 if request["model"] == "qwen/qwen3-coder" else 0.2)) as endpoint:
        models = ["--llm", "qwen/qwen3-coder", "--llm", "doubter", "--base-url", endpoint.url]
        rows = rows_of(reproduce("voting-fusion", "--quick", "--seeds=1", "--json", *models))
    assert all(None not in (row["as_published"], row["sound"]) for row in rows.values())
    sure, doubter = rows["Zero-shot: qwen3-coder"], rows["Few-shot: doubter"]
    assert (sure["published"], doubter["published"]) == (0.8134, None)
    assert sure["sound"] == pytest.approx(clinic_table(100)["event"].mean(), abs=0.03)
    assert rows["Fusion by an arbiter (headline)"]["sound"] == doubter["sound"] == pytest.approx(1 - sure["sound"])
    assert rows["Zero-shot, mean of the models"]["sound"] == 0.5


def test_a_refused_key_stops_the_run_before_the_training(reproduce):
    with serving(lambda request: refuses(401, "Wrong key.")) as endpoint:
        done = reproduce("voting-fusion", "--quick", "--llm", "any", "--base-url", endpoint.url, through=run_heartfuse)
    assert (done.returncode, done.stdout, "Splits" in done.stderr) == (1, "", False)


def test_the_other_papers_ask_no_language_model(reproduce):
    with serving() as endpoint, pytest.raises(InputError, match="no language-model rows"):
        reproduce("hycard-net", "--llm", "any", "--base-url", endpoint.url)
    assert not endpoint.requests


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["voting-fusion", "--patients=20"], "Raise `patients=`"),
        (["voting-fusion", "--target=absent"], "There is no column 'absent'"),
    ],
)
def test_a_request_that_cannot_be_met_names_its_cause(reproduce, arguments, message):
    with pytest.raises(InputError, match=message):
        reproduce(*arguments)


def test_an_unknown_paper_is_refused_with_the_names_of_the_known_ones(reproduce):
    done = reproduce("another-paper")
    assert (done.exit_code, "hycard-net" in done.stderr) == (2, True)


def test_a_column_is_said_to_give_the_outcome_away_where_one_does():
    assert all("gives the outcome away" not in paragraph for paragraph in describe_protocols([]))
    assert "uses 'stenosis', which gives the outcome away" in describe_protocols(["stenosis"])[0]
