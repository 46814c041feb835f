"""Held-out evaluation of a model, a language model and their fusion."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .comparing import compare
    from .evaluation import evaluate, rescore
    from .optimiser import optimise
    from .results import Evaluation, NotesEvaluation

__all__ = ["Evaluation", "NotesEvaluation", "compare", "evaluate", "optimise", "rescore"]

_MODULES = {
    "Evaluation": "results",
    "NotesEvaluation": "results",
    "compare": "comparing",
    "evaluate": "evaluation",
    "optimise": "optimiser",
    "rescore": "evaluation",
}


def __getattr__(name: str) -> object:
    """Imports the API on first use, because a server that reads one figure from a run must start without it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
