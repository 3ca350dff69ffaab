"""Asks git which files it ignores. Those often hold secrets, so `add` does not pick them up by itself."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from ...registry.errors import SurroundingsError
from ..results import Failure


def find_ignored(paths: Iterable[Path], named: Path) -> set[Path]:
    """Those of `paths` that git ignores, or that link to a file which it ignores.

    `named` is what the user named. If that is itself an ignored folder, all that is in it was asked for.
    """
    targets = {path: {path.parent.resolve() / path.name, path.resolve()} for path in paths}
    named = named.resolve()
    ignored = _check_ignore({named}.union(*targets.values())) if targets else set()
    if named in ignored:
        ignored = {path for path in ignored if not path.is_relative_to(named)}
    return {path for path, places in targets.items() if places & ignored}


def ignored_file(path: str) -> Failure:
    return Failure(path, "Git ignores it.", "If it holds nothing private, `git add -f` it and add again.")


def _check_ignore(paths: Iterable[Path]) -> set[Path]:
    by_repository: dict[Path, list[bytes]] = {}
    for path in paths:
        if root := next((folder for folder in path.parents if os.path.exists(folder / ".git")), None):
            by_repository.setdefault(root, []).append(os.fsencode(path))
    ignored: set[Path] = set()
    for root, names in by_repository.items():
        command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"]
        try:
            done = subprocess.run(command, cwd=root, input=b"\0".join(names), capture_output=True)
        except OSError as error:
            raise _unanswered(root, str(error)) from None
        if done.returncode not in (0, 1):
            raise _unanswered(root, done.stderr.decode(errors="replace").strip())
        ignored.update(Path(os.fsdecode(name)) for name in done.stdout.split(b"\0") if name)
    return ignored


def _unanswered(root: Path, why: str) -> SurroundingsError:
    return SurroundingsError(
        f"git could not say which files it ignores in {root}: {why}",
        "Nothing was stored. Make `git status` work in that folder, and try again.",
    )
