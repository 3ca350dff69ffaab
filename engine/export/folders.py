"""An export's place on the disk: what it may be called, and who may write there."""

import errno
import hashlib
import keyword
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ...registry.errors import InputError, SurroundingsError, ToolcribError
from ...registry.snapshot import Snapshot
from ..config.paths import cache_dir
from . import replacing
from .manifest import FILE_NAME, name_package
from .nesting import list_imported

# Those that only some of the supported versions of Python have, and what runs an export's tests.
_ALSO_TAKEN = {"annotationlib", "compression", "test", "tests", "pytest", "py", "pluggy", "packaging"}
_OTHER_NAME = "Choose a name such as mytools."


def check_package_name(package: str, snapshots: Collection[Snapshot] = ()) -> None:
    name, hint = package.rpartition(".")[2], _OTHER_NAME
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("__"):
        raise InputError(f"Python cannot import a package named {name!r}.", hint)
    if package in sys.stdlib_module_names or package in _ALSO_TAKEN:
        owner = "standard library" if name in sys.stdlib_module_names else "module"
        raise InputError(f"A package named {name} would shadow the {owner} of that name.", hint)
    if all(name not in each.tops for each in snapshots):
        for snapshot in (each for each in snapshots if each.requirements):
            for path in snapshot.code_paths:
                if package in list_imported(path, snapshot.files[path]):
                    raise InputError(
                        f"A package named {name} would shadow the one that {path} imports.", hint
                    )


def check_place(folder: Path) -> None:
    """Refuses a folder that Python could not import as a package, or that would hide a module."""
    whole = Path(os.path.abspath(folder))
    if "." in whole.name:
        raise InputError(f"Python cannot import a package named {whole.name!r}.", _OTHER_NAME)
    check_package_name(name_package(folder))
    if os.path.isfile(module := whole.with_name(f"{whole.name}.py")):
        raise InputError(f"A package named {whole.name} would shadow {module}.", _OTHER_NAME)


def check_is_empty(folder: Path) -> None:
    """Caches stay behind when git removes an export, and do not count."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is not a folder.", "Name a new folder, or an earlier export.")
    paths = (path.relative_to(folder).parts for path in folder.rglob("*") if not path.is_dir())
    if any(not parts[0].startswith(".") and "__pycache__" not in parts for parts in paths):
        raise InputError(
            f"{folder} is not an export: it has files, but no {FILE_NAME}.",
            f"It was left as it is. Name a new folder, such as {folder / 'mytools'}.",
        )


def name_backup(file: Path) -> Path:
    """The file's name with `.orig`, as often as it takes to make one that is free."""
    backup = Path(f"{file}.orig")
    return name_backup(backup) if os.path.lexists(backup) else backup


def explain_unwritable(folder: Path, error: OSError) -> ToolcribError:
    is_bad_path = error.errno in (errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.EISDIR)
    return (InputError if is_bad_path else SurroundingsError)(
        f"{folder} cannot be written: {error.strerror or error}.",
        "Nothing was changed. Check the path, its permissions and the free space.",
    )


@contextmanager
def hold(folder: Path, *, lock: bool = True) -> Iterator[None]:
    """One writer at a time. The lock is kept outside the user's project."""
    from filelock import FileLock

    # Folders share 16 locks. The files are never removed, and the service exports to a new folder each time.
    key = hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[0]
    with ExitStack() as held:
        try:
            if lock:
                held.enter_context(FileLock(cache_dir() / "exports" / f"{key}.lock"))
        except OSError as error:
            raise SurroundingsError(
                f"A lock in {cache_dir()} cannot be taken: {error.strerror or error}.",
                "Nothing was written. Make that folder writable, or name another with TOOLCRIB_HOME.",
            ) from None
        try:
            if lock:
                replacing.recover(folder)
            yield
        except OSError as error:
            raise explain_unwritable(folder, error) from None
