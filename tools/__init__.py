"""The tools as plain functions. docs/python.md shows them in use."""

from ..models.bundle import Bundle, load_bundle
from ..models.errors import BundleError, HeartfuseError, InputError
from ..models.scoring import FusionRule
from .batch import MAX_PATIENTS, PATIENT_ID, Scores, score_patients
from .describe import INTENDED_USE, ModelCard, describe_model
from .explain import Explanation, explain_features
from .fuse import Fusion, fuse_judgement
from .judgement import DEFAULT_RULE, LLM_PROBABILITY, LLM_PROBABILITY_FROM_FIELDS, OTHER_FINDINGS
from .score import Score, score_patient
from .score_file import ScoredFile, score_file
from .score_table import score_table
from .similar import BALANCED, CASE_COUNT, SimilarCases, find_similar_cases
from .summary import percent
from .triage import Triage, triage

__all__ = [
    "BALANCED",
    "CASE_COUNT",
    "DEFAULT_RULE",
    "INTENDED_USE",
    "LLM_PROBABILITY",
    "LLM_PROBABILITY_FROM_FIELDS",
    "MAX_PATIENTS",
    "OTHER_FINDINGS",
    "PATIENT_ID",
    "Bundle",
    "BundleError",
    "Explanation",
    "Fusion",
    "FusionRule",
    "HeartfuseError",
    "InputError",
    "ModelCard",
    "Score",
    "ScoredFile",
    "Scores",
    "SimilarCases",
    "Triage",
    "describe_model",
    "explain_features",
    "find_similar_cases",
    "fuse_judgement",
    "load_bundle",
    "percent",
    "score_file",
    "score_patient",
    "score_patients",
    "score_table",
    "triage",
]
