"""The usual way to score and explain a patient."""

import warnings

import joblib
import numpy as np
import shap

warnings.simplefilter("ignore")


class UsualModel:
    def __init__(self, path: str) -> None:
        self.model, self.codes = joblib.load(path)
        self.explainers = [shap.TreeExplainer(member) for member in self.model[-1].estimators_]

    def score(self, patient: dict[str, object]) -> dict[str, float]:
        return {"probability": float(self.model.predict_proba(self._row(patient))[0, 1])}

    def explain(self, patient: dict[str, object]) -> dict[str, float]:
        row = self.model[:-1].transform(self._row(patient))
        effects = [np.reshape(each.shap_values(row), (len(self.codes), -1))[:, -1] for each in self.explainers]
        return self.score(patient) | dict(zip(self.codes, np.mean(effects, axis=0).tolist(), strict=True))

    def score_many(self, patients: list[dict[str, object]]) -> list[float]:
        return self.model.predict_proba(np.vstack([self._row(patient) for patient in patients]))[:, 1].tolist()

    def _row(self, patient: dict[str, object]) -> np.ndarray:
        return np.array(
            [[codes.get(patient.get(name), patient.get(name)) for name, codes in self.codes.items()]], float
        )
