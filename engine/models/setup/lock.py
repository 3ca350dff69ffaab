"""Taking turns with other toolcrib processes, so that nothing is installed or fetched twice at once."""

import contextlib
from collections.abc import Iterator

from ...config.paths import data_dir
from ...events import Listener, Notice


@contextlib.contextmanager
def my_turn(job: str, listener: Listener) -> Iterator[None]:
    """The system frees the lock of a process that dies."""
    from filelock import FileLock, Timeout

    data_dir().mkdir(parents=True, exist_ok=True)
    lock = FileLock(data_dir() / f"{job}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        listener(Notice(f"Waiting for another toolcrib process to finish its {job}."))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
