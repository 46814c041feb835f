"""The stored runs, each in one line."""

from pathlib import Path

from ..models.errors import InputError
from ..models.record import Record
from ..prompts import Templates
from .runs import Manifest, damaged_summary, read_manifest, read_summary, stored_runs


class ListedRun(Record):
    name: str
    """What the other commands take it by."""
    label: str | None
    folder: Path
    created: str
    model: str
    llm: list[str]
    strategy: str | None
    prompt: str | None
    """"built-in", or the start of the templates' hash."""
    n: int
    split: str
    subset: str
    setting: str | None
    system: str | None
    """The one whose answer a user would get, and whose figures follow."""
    auc: float | None
    brier: float | None
    faithfulness: float | None
    failures: int
    tokens: int | None
    cost: float | None


def list_runs(parent: Path | None = None) -> tuple[list[ListedRun], list[str]]:
    """The runs, oldest first, and a sentence for each that cannot be read."""
    runs: list[ListedRun] = []
    unreadable: list[str] = []
    built_in = Templates().texts()
    for name, folder in stored_runs(parent).items():
        try:
            runs.append(_listed(name, folder, read_manifest(folder), built_in))
        except InputError as error:
            unreadable.append(str(error))
        except (AttributeError, KeyError, OSError, TypeError, ValueError):
            unreadable.append(str(damaged_summary(folder)))
    return sorted(runs, key=lambda run: run.created), unreadable


def _listed(name: str, folder: Path, manifest: Manifest, built_in: dict[str, str]) -> ListedRun:
    summary = read_summary(folder)
    systems = summary.get("systems", {})
    system = next((each for each in ("fused", "served", "ensemble") if each in systems), None)
    prompt = manifest.prompts_sha256 and manifest.prompts_sha256[:8]
    usage = manifest.usage
    return ListedRun(
        name=name,
        label=manifest.label,
        folder=folder.resolve(),
        created=manifest.created,
        model="embedded" if manifest.design.model is None else Path(manifest.design.model).name,
        llm=list(manifest.models),
        strategy=manifest.method.strategy if manifest.prompts else None,
        prompt="built-in" if manifest.prompts == built_in else prompt,
        n=summary["n"],
        split=manifest.split,
        subset=manifest.design.subset,
        setting=manifest.setting,
        system=system,
        auc=systems[system]["auc"]["value"] if system else None,
        brier=systems[system]["brier"]["value"] if system else None,
        faithfulness=(summary.get("faithfulness") or {}).get("share"),
        failures=summary["failures"],
        tokens=usage.prompt_tokens and usage.prompt_tokens + (usage.completion_tokens or 0),
        cost=usage.cost,
    )
