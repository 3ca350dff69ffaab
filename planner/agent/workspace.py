"""The agent's files: those inside one folder, less the secrets. Nothing is written without approval."""

import codecs
import contextlib
import difflib
import fnmatch
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from ...engine.events import Consent
from ...registry.errors import InputError
from ...registry.user_files import read_text

MOST_BYTES = 2_000_000
MOST_FOUND = 1_000
MOST_VISITED = 100_000

_SECRETS = re.compile(
    r"""(?ix) \#? (
        \.env.* | .*\.(env|pem|key|p8|p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfvars(\.json)?)
        | id_(rsa|dsa|ecdsa|ed25519).* | \.?(secrets?|credentials?)(\..*)? | token\.json
        | (.*[._-])?(secrets?|credentials?|service[_-]?account)([._-].*)?\.(json|ya?ml|toml|ini|cfg)
        | \.(git|hg|svn|ssh|aws|azure|gnupg|kube|docker|config|local|password-store|\w*_history)
        | \.(netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|s3cfg|boto|my\.cnf|vault-token)
        | toolcrib\.toml | registry\.db.*
    ) ( [~\#] | \.(bak|backup|old|orig|save|sw[op]|tmp|\d+) )*  # An editor's copy is as secret.
    """
)
_UNLISTED = re.compile(r"\..*|__pycache__|node_modules|venv")
_NOT_TEXT = re.compile(r"[\x00-\x06\x0e-\x19\ud800-\udfff]")
_ENCODINGS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"", "utf-8"),
    (b"", "cp1252"),
)


class Workspace:
    def __init__(self, folder: Path, approve: Consent) -> None:
        self.folder, self._approve = folder.resolve(), approve
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder.")

    def find(self, pattern: object = "*") -> list[str]:
        """The files whose path, or whose name alone, matches the pattern."""
        if not isinstance(pattern, str):
            raise InputError("A pattern is a text, such as '*.txt'.")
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
            return self._inside(path).is_file() and not path.endswith("/")
        except (InputError, OSError):
            return False

    def size(self, path: str) -> int:
        if not self.has(path):
            raise InputError(f"There is no file {path}.")
        return self._inside(path).stat().st_size

    def read(self, path: str) -> str:
        target = self._inside(path)
        if not self.has(path):
            close = difflib.get_close_matches(path, list(islice(self._files(), MOST_FOUND)), 3)
            raise InputError(f"There is no file {path}.", f"There is {', '.join(close)}." if close else "")
        try:
            return read_text(target, limit=MOST_BYTES)
        except InputError as error:
            raise InputError(error.message.replace(str(target), path), error.hint) from None

    def write(self, path: str, text: str) -> str:
        """Replaces the file in one move, if the diff is approved and the file has not changed meanwhile."""
        target = self._inside(path)
        if target.is_dir() or path.endswith("/"):
            raise InputError(f"{path} is a folder.", "Name a file.")
        if _NOT_TEXT.search(text) or len(text.encode()) > MOST_BYTES:
            raise InputError(f"Only text of up to {MOST_BYTES:,} bytes can be written.")
        old = self.read(path) if target.exists() else None
        if old == _unix(text):
            return f"{path} already holds that."
        # A move would replace it regardless.
        if old is not None and not target.stat().st_mode & 0o200:
            raise InputError(f"{path} is read-only.")
        name = target.relative_to(self.folder).as_posix()
        if not self._approve(f"{_diff(name, old, _unix(text))}Write {name}?"):
            raise InputError(f"The user did not approve, so {path} was not written.")
        if self._inside(path) != target or (self.read(path) if target.exists() else None) != old:
            raise InputError(f"{path} changed meanwhile, so it was not written.")
        temporary = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary.touch()
            if old is not None:
                shutil.copymode(target, temporary)
            temporary.write_bytes(text.encode() if old is None else _alike(text, old, target.read_bytes()))
            temporary.replace(target)
        except OSError as error:
            raise InputError(f"{path} could not be written: {error.strerror}.") from error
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
        # A line break in a name could pass for a line of the diff.
        if re.search(r"[\x00-\x1f]", path):
            raise InputError(f"{path[:200]!r} is not a usable path.")
        if not target.is_relative_to(self.folder) or path.partition("/")[0] == "~":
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


def _unix(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _diff(name: str, old: str | None, new: str) -> str:
    before, after = (re.findall(r".*\n|.+", text) for text in (old or "", new))
    lines = difflib.unified_diff(before, after, "/dev/null" if old is None else name, name)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _alike(text: str, old: str, saved: bytes) -> bytes:
    """The text in the encoding and line endings that `old` was saved with; in UTF-8 if that cannot be."""
    is_windows = b"\r\n" in saved.replace(b"\0", b"")
    text = _unix(text).replace("\n", "\r\n" if is_windows else "\n")
    for mark, encoding in _ENCODINGS:
        with contextlib.suppress(UnicodeError):
            if saved.startswith(mark) and _unix(saved[len(mark) :].decode(encoding)) == old:
                return mark + text.encode(encoding)
    return text.encode()
