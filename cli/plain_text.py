"""Text from the library, a model or a file, made fit for a terminal."""

import re
import shlex

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ARGUMENT = re.compile(r"`([a-z][a-z_]*)=([^`]*)`")


def printable(text: str) -> str:
    r"""With each control character that a terminal would obey written out, as in \x1b."""
    return _CONTROLS.sub(lambda control: ascii(control[0]).strip("'"), text.replace("\r\n", "\n"))


def as_flags(message: str) -> str:
    """A message with the arguments that it names, such as `coding="uci"`, written as flags. It is printable."""
    return printable(_ARGUMENT.sub(_flag, message))


def _flag(argument: re.Match[str]) -> str:
    name = argument[1].replace("_", "-")
    value = argument[2].removeprefix('"').removesuffix('"')
    if value == "False":
        return f"--no-{name}"
    if value in ("", "True"):
        return f"--{name}"
    return f"--{name} {shlex.quote(value) if ' ' in value else value}"
