import json

import pytest

from heartfuse.tools import InputError, fuse_judgement, score_patient, score_patients
from support import BARE_PATIENT, PATIENT


def test_referrals_come_back_in_order_with_ids_ranks_and_next_tests(bundle):
    young_woman = {"age": 35, "sex": "female", "chest_pain": "non_anginal"}
    old_man = {"age": 78, "sex": "male", "chest_pain": "typical_angina", "calcium_score": 900}
    scores = score_patients(
        bundle,
        [
            young_woman | {"id": "A-1"},
            old_man | {"id": 7},
            young_woman | {"id": "A-3", "ct_angiography": "high_risk"},
            {"id": "A-4", "age": 3},
            young_woman | {"resting_bp": 220},
        ],
    )
    assert [each.id for each in scores.results] == ["A-1", 7, "A-3", "A-4", None]
    assert [(each.rank, each.next_test) for each in scores.results if each.id != "A-4"] == [
        (4, "none"),
        (3, "stress_imaging"),
        (1, "invasive_angiography"),
        (2, "specialist_review"),
    ]
    assert "A-3 and patient 5. Scored 4 of 5" in scores.summary


def test_a_batch_fuses_the_patients_that_have_a_judgement(bundle):
    judgement = {"llm_probability": 0.8, "llm_probability_from_fields": 0.4, "other_findings": ["bruit"]}
    plain, fused, refused = score_patients(
        bundle, [PATIENT, PATIENT | judgement, PATIENT | {"llm_probability_from_fields": 0.4}]
    ).results
    alone = fuse_judgement(bundle, PATIENT, **judgement)
    assert (fused.probability, fused.disagree, fused.other_findings) == (alone.probability, alone.disagree, ["bruit"])
    assert fused.served_probability == plain.probability
    assert "llm_probability is required" in refused.error


def test_a_bad_patient_gets_an_error_in_its_place(bundle):
    patients = [PATIENT | {"age": 3}, "nobody", PATIENT | {"id": ["x"]}, PATIENT]
    results = score_patients(bundle, patients).results
    assert "age must be" in results[0].error
    assert "object" in results[1].error
    assert "id must be" in results[2].error
    assert results[3].rank == 1
    assert "age must be" in score_patients(bundle, [PATIENT | {"age": 3}]).results[0].error


def test_a_full_batch_fits_a_desktop_clients_limit_and_a_larger_one_is_refused(bundle):
    scores = score_patients(bundle, [BARE_PATIENT | {"id": "MRN-0012345", "llm_probability": 0.2}] * 200)
    assert len(json.dumps(scores.model_dump(), separators=(",", ":"))) < 65_000  # 25,000 tokens
    assert scores.results[0].unknown + scores.unknown_for_all == score_patient(bundle, BARE_PATIENT).unknown
    with pytest.raises(InputError, match="1 to 200"):
        score_patients(bundle, [PATIENT] * 201)


def test_in_angiography_a_batch_runs_the_ensemble_once(bundle, monkeypatch):
    committee, runs = bundle.ensemble.committee, []
    predict = committee.predict
    monkeypatch.setattr(committee, "predict", lambda rows: runs.append(len(rows)) or predict(rows))
    score_patients(bundle, [PATIENT, BARE_PATIENT], setting="angiography")
    assert runs == [2]
