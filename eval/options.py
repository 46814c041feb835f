"""The options of an evaluation, read into which patients are held out and whom to ask about them."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, TypeVar

from pydantic import ValidationError

from ..models.errors import InputError
from ..models.extras import explaining_missing_libraries
from ..models.record import Record
from ..prompts import Templates
from .folds import HeldOutCohort, Selection, Workers, hold_out_patients, is_named
from .llm import ChatSettings, language_models, name_models, read_params, read_price
from .strategies import BUILT_IN, AgentStrategy, Judges, Prompting, Strategy, ZeroShot, is_agent

Options = TypeVar("Options", bound=Record)

SHIPPED_NOTES = "notes"
"""The name by which `test=` finds the notes that ship with heartfuse."""
SHIPPED_COLUMN = "note"


def read_options(given: Mapping[str, Any]) -> tuple[Selection, Judges]:
    """From the keywords of `evaluate`. One that is missing or None takes its default."""
    options = {name: value for name, value in given.items() if value is not None}
    if any(is_named(options.get(table), SHIPPED_NOTES) for table in ("test", "data")):
        options["notes"] = SHIPPED_COLUMN
    strategy = _choose_strategy(options)
    options["strategy"] = strategy.name
    options["params"] = read_params(options.get("param"))
    options["price"] = read_price(options.get("price"))
    if "notes" in options:
        options["context"] = options["notes"]  # read, and checked for leaks, like any text for the language model
    if isinstance(options.get("coding"), PathLike):
        options["coding"] = str(options["coding"])
    if "positive" in options:
        options["positive"] = str(options["positive"])  # a frame's outcome may be True, or a NumPy number
    if isinstance(options.get("map"), Mapping):
        options["map"] = [f"{name}={expression}" for name, expression in options["map"].items()]

    selection = _from_options(Selection, options)
    find_models = name_models if options.get("dry_run") else language_models
    models = find_models(as_list(options.get("llm")), as_list(options.get("base_url")), options.get("header"))
    if models:
        strategy.check(models)
    prompting = _from_options(Prompting, options)
    settings = _from_options(ChatSettings, options)
    templates = Templates(options.get("prompts"))
    return selection, Judges(strategy, models, prompting, settings, templates, bool(options.get("memorisation")))


def held_out_for(selection: Selection, judges: Judges, workers: Workers) -> HeldOutCohort:
    """The patients to be asked about, with their folds trained."""
    with explaining_missing_libraries("Training the folds"):
        held_out = hold_out_patients(selection, workers)
        held_out.chosen()  # trains the folds now, and refuses an empty subset
    return held_out


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return [given] if isinstance(given, str | int | float) else list(given)


def _choose_strategy(options: Mapping[str, Any]) -> Strategy:
    if "notes" not in options:
        return _find_strategy(options.get("strategy", ZeroShot.name))
    strategy = _find_strategy(options.get("strategy", AgentStrategy.name))
    if not is_agent(strategy):
        raise InputError('`notes=` is for `strategy="agent"`. To show a note beside the fields, use `context=`.')
    for option in ("context", "memorisation", "reworded"):
        if options.get(option):
            raise InputError(f"`notes=` gives the agent the note alone, so it takes no `{option}=`.")
    return strategy


def _from_options(kind: type[Options], options: Mapping[str, Any]) -> Options:
    """The record whose fields are named after some of the options. One name may stand for a list of one."""
    given = {name: options[name] for name in kind.model_fields if name in options}
    lists = {name: as_list(value) for name, value in given.items() if kind.model_fields[name].default == ()}
    try:
        return kind.model_validate(given | lists)
    except ValidationError as error:
        raise InputError(" ".join(f"`{each['loc'][0]}=`: {each['msg']}." for each in error.errors())) from None


def _find_strategy(strategy: str | Strategy) -> Strategy:
    """The built-in strategy of that name, or the user's own once it is checked."""
    if isinstance(strategy, str) and strategy in BUILT_IN:
        return BUILT_IN[strategy]()
    if isinstance(strategy, type) or not isinstance(strategy, Strategy):
        raise InputError(
            f"`strategy=` must be one of {', '.join(BUILT_IN)}, or an object with a name and the methods check, ask "
            f"and combine, not {strategy!r}."
        )
    if strategy.name in BUILT_IN and type(strategy) is not BUILT_IN[strategy.name]:
        raise InputError(f"A built-in strategy is named {strategy.name}. Give yours a name of its own.")
    return strategy
