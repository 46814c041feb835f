"""Simulated outcomes and probabilities, for the tests of statistics and figures."""

import numpy as np

from heartfuse.models.arrays import logit, sigmoid
from heartfuse.models.measures import Predicted
from heartfuse.tools import load_bundle

from .evaluating import invented_patients


def simulated(patients, seed, threshold=0.5):
    """Two equally good systems on the same patients."""
    generator = np.random.default_rng(seed)
    risk = generator.normal(0, 1.5, patients)
    outcomes = (generator.random(patients) < sigmoid(risk)).astype(np.int8)
    scores = sigmoid(risk + generator.normal(0, 0.7, (2, patients))).round(2).clip(0.01, 0.99)
    return [Predicted(outcomes, probabilities, threshold) for probabilities in scores]


def patients_of_a_site(count, setting="angiography", true_log_odds=lambda log_odds, patient: log_odds):
    """Invented patients whose outcomes follow the embedded model's own log-odds, or what is made of them."""
    bundle = load_bundle().answering_for(setting)
    generator = np.random.default_rng(count)
    patients = invented_patients(count)
    fields = [{name: value for name, value in patient.items() if name != "disease"} for patient in patients]
    served = bundle.predict(np.array([bundle.schema.encode(patient) for patient in fields]))
    for patient, log_odds in zip(patients, logit(served), strict=True):
        patient["disease"] = int(generator.random() < sigmoid(true_log_odds(log_odds, patient)))
    return patients
