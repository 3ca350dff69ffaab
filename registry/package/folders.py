"""An export's folder: what may be written there, and how it differs from what should be."""

import difflib
import errno
import hashlib
import keyword
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..component import Component
from ..errors import ConflictError, InputError, SurroundingsError, ToolcribError
from ..source.syntax import imported_modules
from . import manifest
from .manifest import FILE_NAME, Manifest
from .replacing import Changes, is_interrupted

# Those that only some of the supported versions of Python have, and what runs an export's tests.
_ALSO_TAKEN = {"annotationlib", "compression", "test", "tests", "pytest", "py", "pluggy", "packaging"}


def check_package_name(name: str, members: Iterable[Component] = (), *, nested: bool = False) -> None:
    """A package that is `nested` in another cannot shadow anything."""
    hint = "Choose a name such as mytools."
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("__"):
        raise InputError(f"Python cannot import a package named {name!r}.", hint)
    if nested:
        return
    if name in sys.stdlib_module_names or name in _ALSO_TAKEN:
        owner = "standard library" if name in sys.stdlib_module_names else "module"
        raise InputError(f"A package named {name} would shadow the {owner} of that name.", hint)
    for member in members:
        if member.requirements and name in imported_modules(member.source_code):
            raise InputError(f"A package named {name} would shadow the one that {member.id} imports.", hint)


def check_place(folder: Path, members: Iterable[Component] = ()) -> None:
    whole = Path(os.path.abspath(folder))
    check_package_name(whole.name, members, nested=os.path.isfile(whole.parent / "__init__.py"))
    if os.path.isfile(module := whole.with_name(f"{whole.name}.py")):
        raise InputError(f"A package named {whole.name} would shadow {module}.", "Choose another name.")


def existing(folder: Path) -> Manifest | None:
    """The manifest of the export in `folder`, or None if an export may be started there."""
    if (folder / FILE_NAME).exists():
        return manifest.read(folder / FILE_NAME)
    if not os.path.lexists(folder):
        return None
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Name a new folder, or an earlier export.")
    if any(not path.name.startswith(".") and _holds_anything(path) for path in folder.iterdir()):
        raise InputError(
            f"{folder} is not an export: it has files, but no {FILE_NAME}.",
            f"It was left as it is. Name a new folder, such as {folder / 'mytools'}.",
        )
    return None


def digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(_plain(text).encode(errors="surrogatepass")).hexdigest()


def edited(folder: Path, recorded: Mapping[str, str], files: Mapping[str, str]) -> list[str]:
    """The paths that hold neither what was written there nor what is about to be."""
    if is_interrupted(folder):
        raise ConflictError(f"An update of {folder} was interrupted.", "`toolcrib sync` finishes it.")
    found = []
    for path in sorted({*recorded, *files}):
        known = [recorded.get(path), digest(files[path]) if path in files else None]
        text = _read(folder / path)
        if (folder / path).is_dir() or (text is not None and digest(text) not in known):
            found.append(path)
    return found


def refusal(folder: Path, recorded: Mapping[str, str], paths: Sequence[str]) -> ConflictError:
    if own := [path for path in paths if path not in recorded]:
        return ConflictError(
            f"{folder / own[0]} is a file of your own, and the export needs its place.",
            "Nothing was written. Move or rename it.",
        )
    more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
    return ConflictError(
        f"{', '.join(paths[:5])}{more} in {folder} {'was' if len(paths) == 1 else 'were'} edited.",
        "Nothing was written. Undo the edit, or move the file away to have it written again. "
        "To keep a change, store it with `toolcrib add FILE --update`.",
    )


def unwritable(folder: Path, error: OSError) -> ToolcribError:
    bad_path = error.errno in (errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.EISDIR)
    return (InputError if bad_path else SurroundingsError)(
        f"{folder} cannot be written: {error.strerror or error}.",
        "Nothing was changed. Check the path, its permissions and the free space.",
    )


def changes(folder: Path, recorded: Iterable[str], files: Mapping[str, str]) -> Changes:
    """What it takes to make the folder hold `files`, and nothing else of what was `recorded`."""
    wanted: dict[str, str | None] = {path: files.get(path) for path in sorted({*recorded, *files})}
    return {path: text for path, text in wanted.items() if _read(folder / path) != (text and _plain(text))}


def diff(folder: Path, changed: Changes) -> str:
    lines = []
    for path, new in changed.items():
        old = _read(folder / path)
        lines.append("--- /dev/null\n" if old is None else f"--- a/{path}\n")
        lines.append("+++ /dev/null\n" if new is None else f"+++ b/{path}\n")
        lines += list(difflib.unified_diff(_lines(old), _lines(new)))[2:]
    return "".join(lines)


def _holds_anything(path: Path) -> bool:
    """Caches stay behind when git removes an export."""
    return path.name != "__pycache__" and (not path.is_dir() or any(map(_holds_anything, path.iterdir())))


def _read(path: Path) -> str | None:
    try:
        return _plain(path.read_bytes().decode(errors="surrogateescape"))
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def _plain(text: str) -> str:
    """Git changes line endings on some systems, and that is no edit."""
    return text.replace("\r\n", "\n")


def _lines(text: str | None) -> list[str]:
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
