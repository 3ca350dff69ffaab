"""What every installation does: it asks first, takes its turn, and reports its progress."""

import contextlib
from collections.abc import Iterator

from ....registry.errors import Advice, ModelError
from ...config.paths import data_dir
from ...events import Consent, Listener, Notice, Progress


def require_consent(consent: Consent, question: str, missing: str, instead: str) -> None:
    if not consent(question):
        hint = f"To download it, pass --yes to a command that asks a model, such as `build`. Or {instead}."
        raise ModelError(f"{missing} is not installed.", hint).advising(Advice("download", (missing,)))


@contextlib.contextmanager
def my_turn(job: str, listener: Listener) -> Iterator[None]:
    """Keeps other processes from doing the same job meanwhile. The system frees the lock of one that dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(data_dir() / f"{job}.lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        listener(Notice(f"Waiting for another toolcrib process to finish its {job}."))
        held = lock.acquire()
    with held:
        yield


@contextlib.contextmanager
def report_step(label: str, listener: Listener) -> Iterator[None]:
    listener(Progress(label, 0, None))
    yield
    listener(Progress(label, 1, 1))
