import json
from types import SimpleNamespace

import pytest

from support.endpoint import rule_of_thumb, says, serving
from support.evaluating import heartfuse, write_csv
from support.predictions import patients_of_a_site

MARKUP = '<script>document.title = "ran"</script><img src="x.png"> & </blockquote></svg>'
BASELINES = ["=1+<b>one</b>&", "the_score_of_a_hospital_whose_name_goes_on_and_on_and_on_without_a_space"]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A stored run with many systems, whose names and whose model's words are as awkward as can be."""
    folder = tmp_path_factory.mktemp("report")
    patients = [
        patient
        | {"ward_colour": "green", BASELINES[0]: patient["age"] / 100, BASELINES[1]: patient["resting_bp"] / 200}
        for patient in patients_of_a_site(140, "clinic", lambda log_odds, _: log_odds + 0.5)
    ]
    for patient in patients[:20]:
        patient["cholesterol"] = None
    for patient in patients[:3]:
        patient["disease"] = None
    with serving(lambda request: says(rule_of_thumb(request), MARKUP)) as server:
        result = heartfuse(
            *("eval", "--test", write_csv(folder / "site.csv", patients), "--threshold", 0.3, "--out", folder / "run"),
            *("--baseline", BASELINES[0], "--baseline", BASELINES[1], "--llm", "<b>a</b>", "--llm", "=b"),
            *("--strategy", "panel", "--temperature", 0.4, "--base-url", server.url, "--no-cache"),
            *("--where", "age >= 36", "--price", "2,10"),
        )
    assert result.exit_code == 0, result.output
    summary = json.loads((folder / "run" / "summary.json").read_bytes())
    return SimpleNamespace(folder=folder / "run", summary=summary, markup=MARKUP, baselines=BASELINES)
