"""Shows a patch to the user's own files, and writes it if they agree."""

import contextlib
import hashlib
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer

from ..engine.config.paths import cache_dir
from ..planner import Patch
from ..registry.errors import ConflictError, InputError
from .options import attended
from .output import note, show, show_code, show_json, some
from .progress import Display


def check_output(*, as_patch: bool, as_json: bool, needs: str = "") -> None:
    """Call it before the work starts. `needs` says what a command lacks to work on the user's own files."""
    if as_patch and needs:
        raise InputError(f"--patch needs {needs}.", "Name your own files, or leave out --patch.")
    if as_patch and as_json:
        raise InputError("--patch and --json exclude each other.", "Choose one.")


def offer(
    patch: Patch,
    data: dict[str, Any],
    describe: Callable[[], None],
    *,
    yes: bool,
    as_patch: bool,
    as_json: bool,
    dry_run: bool = False,
    question: str = "",
) -> None:
    """Exits with 1 unless the patch is written, or was only to be printed.

    `data` is the result for --json, and `describe` prints what goes below the diff. A `question` is one that
    only a person may answer, so --yes does not write then, and --patch does not print.
    """
    Display.current.clear()
    if as_patch:
        with contextlib.redirect_stdout(sys.stderr):
            describe()
        if question and not _ask(question):
            note(_save(patch), "yellow")
            raise typer.Exit(1)
        sys.stdout.buffer.write(patch.to_bytes())
        return
    if not as_json:
        show_code(patch.diff, "diff")
        describe()
    elif attended() and not dry_run and (question or not yes):
        note(patch.diff)
    is_agreed = not dry_run and (not patch.paths or (yes and not question) or _ask(question))
    try:
        if is_agreed:
            patch.write()
    except ConflictError as error:
        error.hint = _save(patch)
        raise
    if as_json:
        show_json(data | {"written": is_agreed})
    elif is_agreed and patch.paths:
        show(("wrote ", "green"), some(patch.paths))
    if not is_agreed:
        note(_save(patch), "yellow")
        raise typer.Exit(0 if dry_run else 1)


def _ask(question: str) -> bool:
    if not attended():
        return False
    answer = Display.current.ask(f"{question} [y/N] " if question else "Write it? [Y/n] ").lower()
    return answer in ("y", "yes") or not (answer or question)


def _save(patch: Patch) -> str:
    """Keeps a patch that was not written, since a model may not write it again. Says how to apply it."""
    data = patch.to_bytes()
    file = cache_dir() / "patches" / f"{hashlib.sha256(data).hexdigest()[:12]}.patch"
    try:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file.write_bytes(data)
    except OSError:
        return "Nothing was written."
    place = [] if Path.cwd() == patch.root else ["-C", str(patch.root)]
    return f"Nothing was written. To apply the diff: {shlex.join(['git', *place, 'apply', str(file)])}"
