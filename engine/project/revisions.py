"""Lays out a git revision in a temporary folder. The repository, its index and its files stay as they are."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...registry.errors import InputError, SurroundingsError


def is_revision(name: str, folder: Path) -> bool:
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return bool(shutil.which("git")) and _run_git(folder, *arguments).returncode == 0


@contextmanager
def check_out(revision: str, root: Path) -> Iterator[Path]:
    """Gives the folder that stands for `root`, the repository's own."""
    if not is_revision(revision, root):
        raise InputError(
            f"{revision} is neither a folder nor a git revision of {root}.",
            "Check the name. A shallow clone needs `git fetch --unshallow --tags` first.",
        )
    with tempfile.TemporaryDirectory(prefix="toolcrib-") as scratch:
        copy, index = Path(scratch, "revision").resolve(), os.path.join(scratch, "index")
        # `git archive` would leave out what is marked export-ignore, which tests often are.
        for step in (
            ("read-tree", "--no-sparse-checkout", revision),
            ("checkout-index", "-a", f"--prefix={copy}/"),
        ):
            if (done := _run_git(root, *step, GIT_INDEX_FILE=index)).returncode:
                why = done.stderr.decode(errors="replace").strip()
                raise SurroundingsError(f"git could not read {revision}: {why}", "Make `git status` work.")
        # A module that is generated, such as _version.py, is in no revision.
        ignored = _run_git(root, "ls-files", "-zoi", "--exclude-standard", "--directory").stdout
        for name in map(os.fsdecode, ignored.split(b"\0")):
            target = copy / name
            is_free = not os.path.lexists(target) and target.resolve().is_relative_to(copy)
            if name.endswith(".py") and target.parent.is_dir() and is_free:
                shutil.copyfile(root / name, target)
        yield copy


def _run_git(folder: Path, *arguments: str, **variables: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True)
