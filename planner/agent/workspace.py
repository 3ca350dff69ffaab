"""The agent's files: those inside one folder, less the secrets. Nothing is written without approval."""

import contextlib
import difflib
import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from ...engine.add.git_ignore import find_ignored
from ...engine.events import Consent
from ...engine.export.writing import write_files
from ...registry.errors import InputError, SurroundingsError
from ...registry.user_files import Decoded, decode
from .line_ends import unix, with_ends_of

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


class Workspace:
    def __init__(self, folder: Path, approve: Consent) -> None:
        self.folder, self._approve = folder.resolve(), approve
        self._named: set[Path] = set()
        if not self.folder.is_dir():
            raise InputError(f"{folder} is not a folder.")

    def allow(self, paths: Iterable[str]) -> None:
        """Lets these files and folders, which the user has named, be read even if git ignores them."""
        for path in paths:
            with contextlib.suppress(InputError):
                self._named |= {self._inside(path)} - {self.folder}

    def find(self, pattern: object = "*") -> list[str]:
        """The files whose path, or whose name alone, matches the pattern."""
        if not isinstance(pattern, str):
            raise InputError("A pattern is a text, such as '*.txt'.")
        pattern = pattern.removeprefix("./")
        patterns = {_composed(pattern), _composed(pattern).replace("**/", "")}
        matches = (path for path in self._files() if _matches(_composed(path), patterns))
        found = list(islice(matches, MOST_FOUND + 1))
        if len(found) > MOST_FOUND:
            raise InputError(f"More than {MOST_FOUND:,} files match {pattern}.", "Use a narrower pattern.")
        # Code that appends to a file asks by name whether it exists, and would overwrite one not found.
        named = re.sub(r"\[([*?[])\]", r"\1", pattern)
        if self.has(named):
            found = [named, *(path for path in found if _composed(path) != _composed(named))]
        return sorted(found)

    def is_same(self, path: str, other: str) -> bool:
        return self.has(path) and self.has(other) and self._inside(path) == self._inside(other)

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
        """The text, with "\\n" for every line end."""
        return unix(decode(self._bytes(path), path).text)

    def write(self, path: str, text: str) -> str:
        """Replaces the file in one move, if the diff is approved and the file has not changed meanwhile."""
        target = self._inside(path)
        if target.is_dir() or path.endswith("/"):
            raise InputError(f"{path} is a folder.", "Name a file.")
        if _NOT_TEXT.search(text) or len(text.encode()) > MOST_BYTES:
            raise InputError(f"Only text of up to {MOST_BYTES:,} bytes can be written.")
        saved = self._bytes(path) if target.exists() else None
        old = decode(saved or b"", path)
        text = with_ends_of(old.text, text)
        if saved is not None and text == old.text:
            return f"{path} already holds that."
        # A move would replace it regardless.
        if saved is not None and not target.stat().st_mode & 0o200:
            raise InputError(f"{path} is read-only.")
        if old.encode(old.text) != (saved or b""):
            raise InputError(
                f"Writing {path} as {old.encoding} would change other bytes, so it was not written."
            )
        data = _encoded(path, text, old)
        name = target.relative_to(self.folder).as_posix()
        if not self._approve(f"{_diff(name, None if saved is None else old.text, text)}Write {name}?"):
            raise InputError(f"The user did not approve, so {path} was not written.")
        if self._inside(path) != target or (self._bytes(path) if target.exists() else None) != saved:
            raise InputError(f"{path} changed meanwhile, so it was not written.")
        try:
            write_files({target: (saved, data)})
        except SurroundingsError as error:
            raise InputError(error.message) from error
        self._named.add(target)
        return f"{path} was written."

    def _bytes(self, path: str) -> bytes:
        target = self._inside(path)
        if not self.has(path):
            close = difflib.get_close_matches(path, list(islice(self._files(), MOST_FOUND)), 3)
            raise InputError(f"There is no file {path}.", f"There is {', '.join(close)}." if close else "")
        if self._named.isdisjoint([target, *target.parents]):
            self._check_not_ignored(path, target)
        try:
            if target.stat().st_size > MOST_BYTES:
                raise InputError(f"{path} is larger than {MOST_BYTES:,} bytes.")
            return target.read_bytes()
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None

    def _check_not_ignored(self, path: str, target: Path) -> None:
        """An ignored file may be secret, and what is read goes to the model and into the registry."""
        hint = "It is read only if the user names it in the question."
        try:
            if find_ignored([target], self.folder):
                raise InputError(f"Git ignores {path}.", hint)
        except SurroundingsError as error:
            raise InputError(error.message, hint) from error

    def _inside(self, path: str) -> Path:
        """Where the path leads, links followed. Both that and the path as given must be harmless."""
        try:
            target = _as_saved(self.folder, path).resolve()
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


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _as_saved(folder: Path, path: str) -> Path:
    """An accented letter has two spellings. macOS saves the one, and a keyboard types the other."""
    for part in Path(path).parts:
        if not part.isascii() and not os.path.lexists(folder / part) and folder.is_dir():
            part = next((name for name in os.listdir(folder) if _composed(name) == _composed(part)), part)
        folder /= part
    return folder


def _matches(path: str, patterns: set[str]) -> bool:
    name = PurePosixPath(path).name
    return any(fnmatch.fnmatch(path, pattern) or fnmatch.fnmatch(name, pattern) for pattern in patterns)


def _encoded(path: str, text: str, old: Decoded) -> bytes:
    """The text in the file's own encoding. The bytes must read back as the text that the diff shows."""
    try:
        data = old.encode(text)
    except UnicodeEncodeError as error:
        lacking = text[error.start]
        raise InputError(f"{path} is saved as {old.encoding}, which has no {lacking!r}.") from None
    if decode(data, path).text != text.removeprefix("" if old.mark else "\ufeff"):
        raise InputError(f"{path} is saved as {old.encoding}, and its coding line would say otherwise.")
    return data


def _diff(name: str, old: str | None, new: str) -> str:
    before, after = (re.findall(r".*\n|.+", text) for text in (old or "", new))
    lines = difflib.unified_diff(before, after, "/dev/null" if old is None else name, name)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
