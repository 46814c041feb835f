"""The `heartfuse` command, and the one place where errors become messages."""

import atexit
import gc
import io
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from ..models.errors import HeartfuseError
from ..models.extras import explaining_missing_libraries
from ..models.version import VERSION
from . import commands
from .plain_text import as_flags

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in pkgutil.iter_modules(commands.__path__):
    source = import_module(f"{commands.__name__}.{module.name}")
    if isinstance(source.command, typer.Typer):
        app.add_typer(source.command, name=module.name)
    else:
        app.command(module.name, cls=getattr(source, "COMMAND_CLASS", None))(source.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"heartfuse {VERSION}")
        raise typer.Exit


@app.callback()
def heartfuse(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, description="Show the version.")
    ] = False,
) -> None:
    """A heart-disease ensemble for language models to call, and a harness that tests whether fusion helps.

    For research and decision support. Not a medical device.
    """


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small: more threads only stall when busy
    gc.set_threshold(100_000)  # imports make many lasting objects, and rescanning them is a tenth of the start
    atexit.register(gc.freeze)  # nor are they worth a last scan on the way out
    signal.signal(signal.SIGTERM, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected results are UTF-8 under any code page. Users' text may still not fit a terminal's own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        with explaining_missing_libraries():
            app(prog_name="heartfuse")
    except* (HeartfuseError, OSError) as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):  # errors from concurrent tasks arrive wrapped
            error = error.exceptions[0]
        sys.exit(f"Error: {_message(error)}")


def _stop(number: int, frame: object) -> None:
    """Unwind as Ctrl-C does, so that drafts are deleted and workers are stopped."""
    sys.exit(128 + number)


def _message(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        place = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror}{place}. Check the path, its permissions and the free space, then run it again."
    return as_flags(str(error))
