"""Gathers the commands, and turns errors into messages and exit statuses."""

import io
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from ..registry.errors import InputError, ToolcribError, UnsolvedError
from .options import Db
from .output import note

# Help's panels, and the module that holds the commands of each, in its COMMANDS.
_PANELS = {
    "Build": "build",
    "Change": "change",
    "Test": "testing",
    "Ask": "ask",
    "Look up": "query",
    "Reuse": "ship",
    "Maintain": "maintain",
    "Serve": "serve",
    "Set up": "setup",
}


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"toolcrib {version('toolcrib')}")
        raise typer.Exit


def _root(
    db: Db = None,
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback on errors.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Build, verify, store and reuse Python components, with a local model."""
    if db:
        os.environ["TOOLCRIB_DB"] = db


def _application(wanted: str = "") -> typer.Typer:
    """Preparing all the commands takes longer than a query does, so a known one stands alone."""
    app = typer.Typer(
        name="toolcrib",
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    commands = [
        (panel, name, command)
        for panel, module in _PANELS.items()
        for name, command in import_module(f".{module}", __package__).COMMANDS.items()
    ]
    for panel, name, command in [each for each in commands if each[1] == wanted] or commands:
        # `call f -1` passes a negative number, not an option.
        settings = {"ignore_unknown_options": name == "call"}
        app.command(name, rich_help_panel=panel, context_settings=settings)(command)
    return app


def main() -> NoReturn:
    """Exits with 0 done, 1 did not verify, 2 bad input, 3 the surroundings failed, or 130 interrupted."""
    arguments = sys.argv[1:]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    debug = "--debug" in options
    if debug:
        arguments.remove("--debug")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if any("\ud800" <= character <= "\udfff" for argument in arguments for character in argument):
            raise InputError("An argument is not valid UTF-8.", "Set the terminal's encoding to UTF-8.")
        _application(arguments[0] if arguments else "")(arguments, prog_name="toolcrib")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if debug:
            raise
        sys.exit(_explain(error))
    sys.exit(0)


def _explain(error: Exception) -> int:
    if isinstance(error, ToolcribError):
        note(f"error: {error.message}", "red")
        if error.hint:
            note(error.hint)
        return 2 if isinstance(error, InputError) else 1 if isinstance(error, UnsolvedError) else 3
    note(f"error: {type(error).__name__}: {error}", "red")
    if not isinstance(error, OSError):
        note("This is a fault in toolcrib. Run the command again with --debug, and report the traceback.")
    return 3
