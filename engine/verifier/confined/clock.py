"""Time limits from the inside, which can tell where the code was. toolcrib keeps its own from outside."""

import signal
from collections.abc import Callable
from signal import setitimer
from types import FrameType

_TIMERS = (signal.ITIMER_PROF, signal.ITIMER_REAL, signal.ITIMER_VIRTUAL)


def start(cpu: float, wall: float, expired: Callable[[float, FrameType | None], None]) -> None:
    signal.signal(signal.SIGPROF, lambda _, frame: expired(cpu, frame))
    signal.signal(signal.SIGALRM, lambda _, frame: expired(wall, frame))
    # The third timer kills: a handler never gets to run during one long operation, such as 9 ** 9 ** 9.
    resume([cpu, wall, cpu * 1.5 + 0.1])


def stop() -> list[float]:
    """Gives what was left, for `resume`."""
    return [setitimer(timer, 0)[0] for timer in _TIMERS]


def resume(left: list[float]) -> None:
    for timer, seconds in zip(_TIMERS, left, strict=True):
        setitimer(timer, seconds)
