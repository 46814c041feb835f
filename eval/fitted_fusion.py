"""The fusion rule that a run fitted, for serving. The server starts through here, so it imports little."""

from pathlib import Path

from ..models.bundle import Bundle
from ..models.errors import InputError
from ..models.scoring import FusionRule
from .folds import model_identity
from .runs import damaged_summary, find_run, read_manifest, read_summary


def read_fitted_fusion(run: str | Path, bundle: Bundle, setting: str | None = None) -> tuple[Bundle, FusionRule]:
    """The bundle answering for the setting in which the run tested it, and the rule that was fitted there."""
    folder = find_run(run)
    manifest = read_manifest(folder)
    manifest.require_outcomes()
    if manifest.model_sha256 != model_identity(bundle):
        raise InputError(f"{run} evaluated another model or schema. Give the same `model=` to eval and to serve.")
    # Before there were settings, the embedded model answered as it now does for angiography.
    tested = manifest.setting or ("angiography" if bundle.schema.has_guideline else None)
    if setting is not None and bundle.answering_for(setting).setting != tested:
        raise InputError(
            f"{run} fitted its fusion in the setting {tested}, and it holds only there. Leave `setting=` out, or "
            f"evaluate again with `setting={setting}`."
        )
    return bundle.answering_for(tested), _read_rule(folder)


def _read_rule(folder: Path) -> FusionRule:
    match read_summary(folder):
        case {"weight": None}:
            raise InputError(
                f"{folder} has no fitted fusion, because no language model answered. Evaluate with `llm=`."
            )
        case {"weight": {"by_fold": [float(tested)]}} if 0 <= tested <= 1:
            # A single split of format 1 tested this weight, and not the one that it stored as fitted.
            return FusionRule(tested, findings_weight=0)
        case {"weight": {"fitted": float(weight), "findings_weight": float(findings), "llm_bias": float(bias), **rest}}:
            return FusionRule(weight, findings, bias, llm_slope=rest.get("llm_slope", 1.0))
        case {"weight": {"fitted": float(weight)}} if 0 <= weight <= 1:
            return FusionRule(weight, findings_weight=0)
        case _:
            raise damaged_summary(folder)
