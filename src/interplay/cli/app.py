"""The list of commands, and how a run ends: quietly, or with one message and a status."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from interplay import __version__
from interplay.cli.signals import SIGNALLED, ending_on_signals, interruption_behind
from interplay.cli.terminal import note, say
from interplay.runtime.errors import InputError, InterplayWarning

# Each is a function in the module of the same name, in the order that --help lists them.
COMMANDS: list[str] = [
    "demo",
    "fit",
    "predict",
    "evaluate",
    "drift",
    "interactions",
    "search",
    "show",
    "report",
    "update",
    "forget",
    "merge",
    "strip",
    "export",
    "compile",
]

_USER_MISTAKE = 2
_SIGPIPE = 13
_OBJECTS_PER_COLLECTION = 50_000


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit."""
    if arguments is None:  # The process is ours. Collecting what imports make is a fifth of a run.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
    with warnings.catch_warnings(), ending_on_signals():
        warnings.simplefilter("default", InterplayWarning)
        note_once = cache(note)  # Each fold of an evaluation may say the same.
        warnings.showwarning = lambda message, *_, **__: note_once(f"note: {message}")
        sys.exit(run_command(sys.argv[1:] if arguments is None else arguments))


def run_command(arguments: Sequence[str]) -> int:
    """Run a command, and give its status."""
    command = typer.main.get_command(_build_app())
    try:
        with command.make_context("interplay", list(arguments) or ["--help"]) as context:
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        # Python flushes stdout again on exit, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SIGNALLED + _SIGPIPE
    except (InputError, OSError, MemoryError, typer.TyperException) as error:
        if interruption_behind(error):
            raise
        note(f"error: {_describe(error)}")
        return _USER_MISTAKE
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} See --help."
    if isinstance(error, MemoryError):
        return "Out of memory. Try fewer columns, or a lower order."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_interplay)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"interplay.cli.{name}"), name))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        say(f"interplay {__version__}")
        raise typer.Exit


def _interplay(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn from feature interactions in tables, by counting them and by searching for them."""
