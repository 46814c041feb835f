"""Loads and renders templates: the user's own where there is one, else the built-in."""

import json
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, TemplateSyntaxError, UndefinedError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..models.errors import InputError
from ..models.files import replacing

BUILT_IN_TEMPLATES = Path(__file__).parent / "templates"
MAX_NOTE_CHARACTERS = 20_000


class Templates:
    def __init__(self, folder: Path | None = None) -> None:
        if folder is not None:
            _check_names(folder)
        self._folders = [*filter(None, [folder]), BUILT_IN_TEMPLATES]
        self._environment = ImmutableSandboxedEnvironment(
            loader=FileSystemLoader(self._folders, encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters["as_data"] = as_data

    def render(self, name: str, **variables: object) -> str:
        try:
            return self._environment.get_template(f"{name}.j2").render(variables).strip()
        except TemplateSyntaxError as error:
            raise InputError(f"Correct line {error.lineno} of the template {error.name}: {error.message}") from None
        except UndefinedError as error:
            known = ", ".join(sorted(variables))
            raise InputError(f"The template {name}.j2 has a mistake: {error}. Its variables are {known}.") from None
        except Exception as error:  # a template is the user's program, and can fail in any way
            raise InputError(f"The template {name}.j2 cannot be used: {error}. Correct or delete it.") from None

    def texts(self) -> dict[str, str]:
        """Every template in force, by file name."""
        paths = {path.name: path for folder in reversed(self._folders) for path in folder.glob("[!.]*.j2")}
        return {name: paths[name].read_text(encoding="utf-8-sig", errors="replace") for name in sorted(paths)}


def copy_templates(folder: Path) -> list[str]:
    """Copy out the built-in templates that the folder lacks, and name them. An edited one is never replaced."""
    missing = {name: text for name, text in Templates().texts().items() if not (folder / name).exists()}
    for name, text in missing.items():
        with replacing(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return list(missing)


def as_data(value: object) -> str:
    """Text as one line of JSON that cannot close the tag around it, so that it stays data inside a prompt."""
    return json.dumps(value, ensure_ascii=False).replace("</", "<\\/")


def check_note(note: str) -> str:
    if len(note) > MAX_NOTE_CHARACTERS:
        raise InputError(f"A note may have {MAX_NOTE_CHARACTERS:,} characters, and this has {len(note):,}. Shorten it.")
    return note


def read_note(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return check_note(file.read(10 * MAX_NOTE_CHARACTERS))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the note as plain text in UTF-8.") from None


def _check_names(folder: Path) -> None:
    """A misnamed template would otherwise be passed over in silence."""
    known = sorted(path.name for path in BUILT_IN_TEMPLATES.glob("*.j2"))
    own = sorted(path.name for path in folder.glob("*.j2") if not path.name.startswith(("_", ".")))
    if not own and not any(folder.glob("_*.j2")):
        raise InputError(f"{folder} holds no .j2 template. Copy them there with `heartfuse prompts copy {folder}`.")
    if strangers := [name for name in own if name not in known]:
        raise InputError(
            f"{folder / strangers[0]} replaces no template. Name it one of {', '.join(known)}, "
            "or start its name with _ if another template includes it."
        )
