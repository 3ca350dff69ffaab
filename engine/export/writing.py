"""Writes into the user's own files: all of them, or none."""

import marshal
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from ...registry.errors import ConflictError, SurroundingsError
from . import write_script
from .folders import explain_unwritable

FileEdit = tuple[bytes | None, bytes | None]
"""What a file must hold now and what it is to hold, with None for no file."""


def write_files(edits: Mapping[Path, FileEdit]) -> None:
    """Raises ConflictError if a file holds something else. Links are followed, and file modes stay."""
    if not edits:
        return
    job = [(os.path.realpath(path), old, new) for path, (old, new) in edits.items()]
    # Several files cannot be replaced in one step. A process in a session of its own finishes the job even
    # if this one is killed. `subprocess.run` would kill it on Ctrl-C.
    command, pipe = [sys.executable, "-I", "-S", write_script.__file__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as writer:
        answer, complaint = writer.communicate(marshal.dumps(job))
    if writer.returncode:
        why = complaint.decode(errors="replace").strip().rpartition("\n")[2] or "the writer was killed"
        raise SurroundingsError(f"The files could not be written: {why}.", "Check them with `git status`.")
    path, number = marshal.loads(answer)
    if number:
        raise explain_unwritable(Path(os.path.relpath(path)), OSError(number, os.strerror(number)))
    if path:
        raise ConflictError(
            f"{os.path.relpath(path)} was edited meanwhile.", "Nothing was written. Run the command again."
        )
