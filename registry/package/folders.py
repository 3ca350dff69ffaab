"""An export's folder: what may be written there, and how it differs from what should be."""

import difflib
import errno
import keyword
import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from ..component import Component
from ..errors import ConflictError, InputError, SurroundingsError, ToolcribError
from ..source.syntax import imported_modules
from . import conftest_text, manifest, texts
from .manifest import FILE_NAME
from .records import Manifest
from .render import render, support_files
from .replacing import Changes, is_interrupted

# Those that only some of the supported versions of Python have, and what runs an export's tests.
_ALSO_TAKEN = {"annotationlib", "compression", "test", "tests", "pytest", "py", "pluggy", "packaging"}
_ATTRIBUTES = """\
# toolcrib: these files are lists, so git may keep the lines of both sides. `toolcrib sync` tidies them.
toolcrib.json merge=union
__init__.py merge=union
tests/conftest.py merge=union
tests/support_*/** -text merge=text
"""

Files = Mapping[str, str | bytes]
"""By path in the package."""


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
        return opened(folder)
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


def opened(folder: Path) -> Manifest:
    """What the export in `folder` now holds."""
    if not (folder / FILE_NAME).is_file():
        raise InputError(
            f"{folder} is not an export: it has no {FILE_NAME}.",
            "Name a folder that `toolcrib export` wrote.",
        )
    if is_interrupted(folder):
        raise ConflictError(f"An update of {folder} was interrupted.", "`toolcrib sync` finishes it.")
    texts.refuse_conflict(folder / "__init__.py", texts.read(folder / "__init__.py") or "")
    return manifest.read(folder / FILE_NAME)


def contents(components: Sequence[Component]) -> Files:
    """The files of an export, but for its manifest and what it tells git."""
    files: dict[str, str | bytes] = {**render(components), **support_files(components)}
    if any(component.suites for component in components):
        files[conftest_text.PATH] = conftest_text.conftest(components)
    return files


def attributes(folder: Path) -> Files:
    """Tells git how to merge the export. The user's own lines stay."""
    text = texts.read(folder / ".gitattributes") or ""
    if FILE_NAME in text:
        return {}
    return {".gitattributes": _ATTRIBUTES + text}


def foreign(folder: Path, recorded: Collection[str], old: Files, new: Files) -> list[str]:
    """The paths that belong to no component, and hold something that toolcrib did not write there.

    A file that lists the components has no digest on record, as every merge would change it. So each of its
    lines must be one that was or will be written.
    """
    found = []
    for path in sorted({*recorded, *old, *new}):
        if (folder / path).is_dir():
            found.append(path)
        elif path not in recorded and not _holds(folder / path, new.get(path)):
            texts.refuse_conflict(folder / path, text := texts.read(folder / path) or "")
            known = {"\n", *_lines(old.get(path)), *_lines(new.get(path))}
            is_ours = path in old and known.issuperset(_lines(text))
            if os.path.lexists(folder / path) and not is_ours:
                found.append(path)
    return found


def refusal(folder: Path, written: Collection[str], paths: Sequence[str]) -> ConflictError:
    if own := [path for path in paths if path not in written]:
        return ConflictError(
            f"{folder / own[0]} is a file of your own, and the export needs its place.",
            "Nothing was written. Move or rename it.",
        )
    more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
    return ConflictError(
        f"{', '.join(paths[:5])}{more} in {folder} {'was' if len(paths) == 1 else 'were'} edited.",
        f"Nothing was written. `toolcrib add {folder} --update` stores an edit of a component or its tests. "
        "Undo any other, or move the file away to have it written again.",
    )


def unwritable(folder: Path, error: OSError) -> ToolcribError:
    bad_path = error.errno in (errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.EISDIR)
    return (InputError if bad_path else SurroundingsError)(
        f"{folder} cannot be written: {error.strerror or error}.",
        "Nothing was changed. Check the path, its permissions and the free space.",
    )


def changes(folder: Path, written: Iterable[str], files: Files) -> Changes:
    """What it takes to make the folder hold `files`, and nothing else of what was `written`."""
    wanted = {path: files.get(path) for path in sorted({*written, *files})}
    return {path: content for path, content in wanted.items() if not _holds(folder / path, content)}


def diff(folder: Path, changed: Changes) -> str:
    lines = []
    for path, new in changed.items():
        old = texts.read(folder / path)
        lines.append("--- /dev/null\n" if old is None else f"--- a/{path}\n")
        lines.append("+++ /dev/null\n" if new is None else f"+++ b/{path}\n")
        if not path.startswith("tests/support_"):
            lines += list(difflib.unified_diff(_lines(old), _lines(new)))[2:]
    return "".join(lines)


def _holds(path: Path, content: str | bytes | None) -> bool:
    if isinstance(content, str):
        return texts.read(path) == texts.plain(content)
    return texts.read_bytes(path) == content


def _holds_anything(path: Path) -> bool:
    """Caches stay behind when git removes an export."""
    return path.name != "__pycache__" and (not path.is_dir() or any(map(_holds_anything, path.iterdir())))


def _lines(text: str | bytes | None) -> list[str]:
    if not text or isinstance(text, bytes):
        return []
    return [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
