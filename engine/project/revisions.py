"""Lays out a git revision in a temporary folder. The repository, its index and its files stay as they are."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...registry.errors import InputError, SurroundingsError


def find_commit(name: str, folder: Path) -> str:
    """The hash of the commit that a revision means, or an empty string."""
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return _run_git(folder, *arguments).stdout.decode().strip() if shutil.which("git") else ""


@contextmanager
def check_out(revision: str, root: Path) -> Iterator[Path]:
    """Gives the folder that stands for `root`, the repository's own."""
    if not (commit := find_commit(revision, root)):
        raise InputError(
            f"{revision} is neither a folder nor a git revision of {root}.",
            "Check the name. A shallow clone needs `git fetch --unshallow --tags` first.",
        )
    with tempfile.TemporaryDirectory(prefix="toolcrib-") as scratch:
        copy, index = Path(scratch, "revision").resolve(), os.path.join(scratch, "index")
        copy.mkdir()
        # `git archive` would leave out what is marked export-ignore, which tests often are.
        for step in (
            ("read-tree", "--no-sparse-checkout", commit),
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
        if not os.path.lexists(copy / "tox.ini"):
            (copy / "tox.ini").touch()  # It marks the project's folder, as .git does in the original.
        yield copy


def _run_git(folder: Path, *arguments: str, **variables: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True)
