"""From encoded patients to probabilities. Imports no training library."""

from .closeness import field_gaps, field_span, nearest_first
from .ensemble import Calibration, Combiner, Committee, Ensemble, GapFiller, Stack, Vote
from .evidence import BEFORE_IMAGING, IMAGING_EVIDENCE, Evidence, StepKind, StepWords, ensembles_rows
from .fusion import DEFAULT_LLM_WEIGHT, FusionRule, bound_judgement, disagree, fuse, rescale
from .members import Logistic, Member, Onnx, Trees
from .shapley import attribute
from .verdict import GUIDELINE_CUTS, NO_VERDICT, VERDICTS, VERDICTS_OR_NONE, Cuts, Verdict

__all__ = [
    "BEFORE_IMAGING",
    "DEFAULT_LLM_WEIGHT",
    "GUIDELINE_CUTS",
    "IMAGING_EVIDENCE",
    "NO_VERDICT",
    "VERDICTS",
    "VERDICTS_OR_NONE",
    "Calibration",
    "Combiner",
    "Committee",
    "Cuts",
    "Ensemble",
    "Evidence",
    "FusionRule",
    "GapFiller",
    "Logistic",
    "Member",
    "Onnx",
    "Stack",
    "StepKind",
    "StepWords",
    "Trees",
    "Verdict",
    "Vote",
    "attribute",
    "bound_judgement",
    "disagree",
    "ensembles_rows",
    "field_gaps",
    "field_span",
    "fuse",
    "nearest_first",
    "rescale",
]
