"""The process that `write_files` starts. It imports only the standard library, to start fast."""

import contextlib
import errno
import marshal
import os
import signal
import sys

Edit = tuple[str, bytes | None, bytes | None]

# Not the process id: in a container it repeats, and a killed writer leaves its files behind.
_RUN = os.urandom(4).hex()


def apply_edits(edits: list[Edit]) -> tuple[str, int]:
    """Gives the path that stopped it, with the errno, or with 0 if that file has changed. "" is success."""
    path = ""
    try:
        with contextlib.ExitStack() as undo:
            for path, old, new in edits:
                for side, data in (("old", old), ("new", new)):
                    if data is not None:
                        _stage(path, side, data, undo)
            for path, old, _ in edits:
                if _read(path) != old:
                    return path, 0
            for path, old, new in edits:
                _swap(path, new is not None, "new")
                undo.callback(_swap, path, old is not None, "old")
            undo.pop_all()
    except OSError as error:
        return path, error.errno or errno.EIO
    for path, _, _ in edits:
        _remove(_name_staged(path, "old"))
    # Python would import an empty folder as a package.
    for folder in {os.path.dirname(path) for path, _, new in edits if new is None}:
        for empty in (os.path.join(folder, "__pycache__"), folder):
            with contextlib.suppress(OSError):
                os.removedirs(empty)
    return "", 0


def _read(path: str) -> bytes | None:
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()


def _name_staged(path: str, side: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.toolcrib-{side}-{_RUN}")


def _stage(path: str, side: str, data: bytes, undo: contextlib.ExitStack) -> None:
    """Puts the data on the disk beside the file, with the file's mode and owner."""
    _make_folder(os.path.dirname(path), undo)
    with open(_name_staged(path, side), "xb") as file:
        undo.callback(_remove, file.name)
        if exists := os.path.exists(path):
            status = os.stat(path)
            with contextlib.suppress(PermissionError):
                os.chown(file.name, status.st_uid, status.st_gid)
            os.chmod(file.name, status.st_mode)
        file.write(data)
        if exists and side == "new":  # A power cut must not leave an empty file in the place of the old one.
            file.flush()
            os.fsync(file.fileno())


def _make_folder(folder: str, undo: contextlib.ExitStack) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder), undo)
        os.mkdir(folder)
        undo.callback(os.rmdir, folder)


def _swap(path: str, exists: bool, side: str) -> None:
    if exists:
        os.replace(_name_staged(path, side), path)
    else:
        os.unlink(path)
    # Python trusts its cache when a file has the same size and was written in the same second.
    folder, name = os.path.split(path)
    with contextlib.suppress(OSError):
        for cached in os.scandir(os.path.join(folder, "__pycache__")):
            if cached.name.startswith(name.removesuffix("py")):
                os.unlink(cached)


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A job that was cut short does not load, so nothing of it is written.
    sys.stdout.buffer.write(marshal.dumps(apply_edits(marshal.loads(sys.stdin.buffer.read()))))
