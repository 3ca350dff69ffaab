"""The agent's files: those inside one folder, less the secrets. Nothing is written without approval."""

import difflib
import fnmatch
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from ..engine.events import Consent
from ..registry.errors import InputError
from ..registry.text import read_text

MOST_FOUND = 1_000
MOST_VISITED = 100_000

_SECRETS = re.compile(
    r"(?i)\.env(rc|[._-].*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfvars)|id_(rsa|dsa|ec\w+|ed\w+)"
    r"|\.(git|hg|ssh|aws|azure|gnupg|kube|docker|config|local|netrc|npmrc|pypirc|pgpass|git-credentials|\w*_history)"
    r"|\.?(secrets?|credentials?)(\.\w+)?|toolcrib\.toml|registry\.db.*"
)
_UNLISTED = re.compile(r"\..*|__pycache__|node_modules|venv")


class Workspace:
    def __init__(self, folder: Path, approve: Consent) -> None:
        self.folder, self._approve = folder.resolve(), approve
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder.")

    def find(self, pattern: str = "*") -> list[str]:
        """The files whose path, or whose name alone, matches the pattern."""
        patterns = {pattern := pattern.removeprefix("./"), pattern.replace("**/", "")}
        matches = (
            path
            for path in self._files()
            if any(fnmatch.fnmatch(path, p) or fnmatch.fnmatch(PurePosixPath(path).name, p) for p in patterns)
        )
        found = list(islice(matches, MOST_FOUND + 1))
        if len(found) > MOST_FOUND:
            raise InputError(f"More than {MOST_FOUND:,} files match {pattern}.", "Use a narrower pattern.")
        return sorted(found)

    def has(self, path: str) -> bool:
        try:
            return self._inside(path).is_file()
        except (InputError, OSError):
            return False

    def read(self, path: str) -> str:
        target = self._inside(path)
        if not self.has(path):
            close = difflib.get_close_matches(path, list(islice(self._files(), MOST_FOUND)), 3)
            raise InputError(f"There is no file {path}.", f"There is {', '.join(close)}." if close else "")
        return read_text(target)

    def write(self, path: str, text: str) -> str:
        """Replaces the file in one move, if the diff is approved and the file has not changed meanwhile."""
        target = self._inside(path)
        old = self.read(path) if target.exists() else None
        if old == text:
            return f"{path} already holds that."
        diff = difflib.unified_diff((old or "").split("\n"), text.split("\n"), path, path, lineterm="")
        if not self._approve("\n".join([*diff, f"Write {path}?"])):
            raise InputError(f"The user did not approve, so {path} was not written.")
        if self._inside(path) != target or (self.read(path) if target.exists() else None) != old:
            raise InputError(f"{path} changed meanwhile, so it was not written.")
        temporary = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            windows = old is not None and b"\r\n" in target.read_bytes()
            temporary.write_text(text, encoding="utf-8", newline="\r\n" if windows else "")
            if old is not None:
                shutil.copymode(target, temporary)
            temporary.replace(target)
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path} could not be written: {error}.") from error
        finally:
            if temporary.exists():
                temporary.unlink()
        return f"{path} was written."

    def _inside(self, path: str) -> Path:
        """Where the path leads, links followed. Both that and the path as given must be harmless."""
        try:
            target = (self.folder / path).resolve()
            target.exists()
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"{path[:200]!r} is not a usable path.") from error
        if not target.is_relative_to(self.folder):
            raise InputError(f"{path} is outside the current folder.")
        given = Path(os.path.relpath(self.folder / path, self.folder))
        if any(map(_SECRETS.fullmatch, (*target.relative_to(self.folder).parts, *given.parts))):
            raise InputError(f"{path} may hold secrets, so it is off limits.")
        return target

    def _files(self) -> Iterator[str]:
        visited = 0
        for folder, folders, names in os.walk(self.folder):
            folders[:] = sorted(name for name in folders if not _UNLISTED.fullmatch(name))
            if (visited := visited + len(names) + 1) > MOST_VISITED:
                raise InputError(f"The folder has more than {MOST_VISITED:,} files.", "Name the file.")
            paths = (Path(folder, name).relative_to(self.folder).as_posix() for name in sorted(names))
            yield from filter(self.has, paths)
