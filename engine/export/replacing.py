"""Changes an export's files so that, wherever the process dies, no mixed package can be imported.

A folder cannot be rewritten in one step, but it can trade places with another. So a finished copy stands in
while the folder itself is updated out of sight. It then returns, as shells and editors may have it open.
"""

import errno
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...registry.errors import SurroundingsError

Changes = Mapping[str, bytes | None]
"""The new content of each path; None removes the file."""

_PARTIAL = ".toolcrib-partial"
_PENDING = ".toolcrib-pending"
_INIT = "__init__.py"
_GUARD = b'raise ImportError("An update of this package was interrupted. `toolcrib sync` finishes it.")\n'


def write(folder: Path, changed: Changes) -> None:
    """Raises OSError only if nothing was changed."""
    folder = Path(os.path.realpath(folder))
    stand_in = _stand_in(folder)
    try:
        if not folder.exists():
            _write_files(stand_in, changed)
            stand_in.rename(folder)
        elif _put_stand_in(folder, changed):
            # If this fails, the stand-in stays for good: it is the new package, with the user's files.
            with suppress(OSError):
                _prepare(stand_in, changed)
                _finish(stand_in)
                _exchange(folder, stand_in)
        else:
            _prepare(folder, changed)
            _finish_or_explain(folder)
    finally:
        _remove(stand_in)
        _remove(folder / _PARTIAL)


def is_interrupted(folder: Path) -> bool:
    return os.path.isdir(folder / _PENDING) and not os.path.islink(folder / _PENDING)


def recover(folder: Path) -> None:
    """Finishes or clears away what a killed `write` left."""
    folder = Path(os.path.realpath(folder))
    _remove(_stand_in(folder))
    _remove(folder / _PARTIAL)
    if is_interrupted(folder):
        _finish_or_explain(folder)


def _stand_in(folder: Path) -> Path:
    return folder.parent / f".{folder.name}{_PARTIAL}"


def _put_stand_in(folder: Path, changed: Changes) -> bool:
    """False where folders cannot trade places: a mount point, a network disk, Windows."""
    stand_in = _stand_in(folder)
    try:
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(folder, stand_in, symlinks=True, ignore=caches, copy_function=os.link)
        _write_files(stand_in, changed)
        _exchange(folder, stand_in)
    except OSError:
        return False
    return True


def _write_files(folder: Path, changed: Changes) -> None:
    for path, content in changed.items():
        target = folder / path
        # It may be a link to the old package's file.
        target.unlink(missing_ok=True)
        if content is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)


def _prepare(folder: Path, changed: Changes) -> None:
    """Puts all that `_finish` needs on the disk, so that only renames are left and anyone can do them."""
    partial = folder / _PARTIAL
    partial.mkdir()
    _write_files(partial / "new", changed)
    _write_files(partial / "removed", {path: b"" for path, data in changed.items() if data is None})
    if _INIT not in changed and (folder / _INIT).is_file():
        _write_files(partial / "new", {_INIT: (folder / _INIT).read_bytes()})
    if (partial / "new" / _INIT).exists():
        _write_files(partial, {"guard": _GUARD})
    partial.rename(folder / _PENDING)


def _finish(folder: Path) -> None:
    """Can be repeated from any point. Until the last rename, importing the package fails and says why."""
    pending = folder / _PENDING
    if (pending / "guard").exists():
        _move(pending / "guard", folder / _INIT)
    for path in _files(pending / "removed"):
        (folder / path).unlink(missing_ok=True)
        # Python would import an empty folder as a package.
        for parent in path.parents[:-1]:
            _remove(folder / parent / "__pycache__")
            with suppress(OSError):
                (folder / parent).rmdir()
    for path in sorted(_files(pending / "new"), key=lambda path: path == Path(_INIT)):
        _move(pending / "new" / path, folder / path)
    shutil.rmtree(pending)


def _finish_or_explain(folder: Path) -> None:
    try:
        _finish(folder)
    except OSError as error:
        raise SurroundingsError(
            f"The update of {folder} was interrupted: {error.strerror or error}.",
            "Check its permissions and the free space. The same command then finishes it.",
        ) from None


def _files(folder: Path) -> list[Path]:
    if folder.is_symlink():
        return []
    return [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]


def _move(source: Path, target: Path) -> None:
    # Python trusts its cache when a file has the same size and was written in the same second.
    for cached in target.parent.glob(f"__pycache__/{target.stem}.*.pyc"):
        with suppress(OSError):
            cached.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)


def _remove(tree: Path) -> None:
    if os.path.islink(tree):
        return
    for folder, _, _ in os.walk(tree):
        # The copy of a read-only folder could not be emptied.
        with suppress(OSError):
            os.chmod(folder, 0o700)
    shutil.rmtree(tree, ignore_errors=True)


def _exchange(first: Path, second: Path) -> None:
    """Two paths trade places in one step. The `os` module has no call for it."""
    import ctypes

    swap, current_folder = 2, -100
    one, other = os.fsencode(first), os.fsencode(second)
    libc = ctypes.CDLL(None, use_errno=True) if sys.platform in ("linux", "darwin") else None
    if libc and hasattr(libc, "renameat2"):
        status = libc.renameat2(current_folder, one, current_folder, other, swap)
    elif libc and hasattr(libc, "renamex_np"):
        status = libc.renamex_np(one, other, swap)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
