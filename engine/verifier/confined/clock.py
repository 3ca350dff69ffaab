"""Time limits from the inside, which can tell where the code was. toolcrib keeps its own from outside."""

import contextlib
import signal
from collections.abc import Callable, Iterator
from signal import setitimer
from types import FrameType

OnExpiry = Callable[[float, FrameType | None], None]

_TIMERS = (signal.ITIMER_PROF, signal.ITIMER_REAL, signal.ITIMER_VIRTUAL)


class Stop(BaseException):
    """Ends the code for the reason that it is given. Not an Exception, so `except Exception` lets it by."""


def interrupt(seconds: float, frame: FrameType | None) -> None:
    raise Stop("time")


@contextlib.contextmanager
def limit(cpu: float, wall: float, expired: OnExpiry = interrupt) -> Iterator[None]:
    signal.signal(signal.SIGPROF, lambda _, frame: expired(cpu, frame))
    signal.signal(signal.SIGALRM, lambda _, frame: expired(wall, frame))
    # The third timer kills: a handler never gets to run during one long operation, such as 9 ** 9 ** 9.
    _set_timers(cpu, wall, cpu * 1.5 + 0.1)
    try:
        yield
    finally:
        _set_timers(0, 0, 0)


@contextlib.contextmanager
def pause() -> Iterator[None]:
    left = _set_timers(0, 0, 0)
    yield
    _set_timers(*left)


def _set_timers(*seconds: float) -> list[float]:
    """Gives what was left on each."""
    return [setitimer(timer, each)[0] for timer, each in zip(_TIMERS, seconds, strict=True)]
