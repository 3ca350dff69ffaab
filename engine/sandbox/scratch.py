"""The one folder that a confined process may write to."""

import contextlib
import errno
import os
import stat
import tempfile

MAX_BYTES = 64 << 20
WORK, TEMP = "work", "tmp"
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)

# Empty files and folders fill a disk too.
_ENTRY_BYTES = 4096


def create(parent: str) -> str:
    folder = tempfile.mkdtemp(prefix="toolcrib-run-", dir=parent)
    with contextlib.ExitStack() as undo:
        undo.callback(remove, folder)
        for name in (WORK, TEMP):
            os.mkdir(os.path.join(folder, name))
        undo.pop_all()
    return folder


def disk_is_full(parent: str) -> bool:
    """Found by writing, as the figures of free space leave out quotas and reserves."""
    try:
        with tempfile.TemporaryFile(dir=parent) as file:
            file.write(bytes(_ENTRY_BYTES))
    except OSError as error:
        return error.errno in NO_SPACE
    return False


def is_overfull(folder: str, pid: int | None = None) -> bool:
    """With `pid`, files that the process has deleted but holds open count too."""
    total = _held_by(pid) if pid else 0
    pending = [folder]
    while pending and total <= MAX_BYTES:
        current = pending.pop()
        try:
            with os.scandir(current) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError):
                        total += max(entry.stat(follow_symlinks=False).st_size, _ENTRY_BYTES)
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            if os.access(current, os.W_OK | os.X_OK):
                return True  # It can be filled, but not measured.
        except OSError:
            return True  # Nested too deep to measure.
    return total > MAX_BYTES


def _held_by(pid: int) -> int:
    total = 0
    with contextlib.suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            status = os.stat(f"/proc/{pid}/fd/{name}")
            if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                total += status.st_size
    return total


def remove(folder: str) -> None:
    """Unlike `shutil.rmtree`, copes with any depth and with folders that were made unreadable."""
    if not os.path.isdir(folder):
        return
    os.chmod(folder, 0o700)
    pending, hoisted = [folder], []
    while pending:
        current = pending.pop()
        hoisted.append(current)
        for entry in list(os.scandir(current)):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            os.chmod(entry.path, 0o700)
            path = entry.path
            if len(path) > len(folder) + 256:
                path = os.path.join(folder, os.urandom(12).hex())
                os.rename(entry.path, path)
            pending.append(path)
    for path in reversed(hoisted):
        os.rmdir(path)
