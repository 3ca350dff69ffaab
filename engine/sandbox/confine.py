"""What a freshly forked child does to itself before it is given any code."""

import os
import resource
import sys
import tempfile
from collections.abc import Sequence

from . import landlock, libc, scratch, seatbelt, seccomp

_OPEN_FILES = 256


def system_call_filter(means: str, landlock_abi: int) -> bytes:
    if means == "landlock":
        return seccomp.program(metadata=False, truncate=landlock_abi >= 3)
    return seccomp.program(metadata=True, truncate=True) if means == "bubblewrap" else b""


def confine(means: str, landlock_abi: int, folder: str, readable: Sequence[str], memory_mb: int) -> None:
    os.setsid()
    os.chdir(os.path.join(folder, scratch.WORK))
    os.environ["HOME"] = os.getcwd()
    os.environ["TMPDIR"] = tempfile.tempdir = os.path.join(folder, scratch.TEMP)
    sys.dont_write_bytecode = True

    _cap(resource.RLIMIT_CORE, 0)
    _cap(resource.RLIMIT_NOFILE, _OPEN_FILES)
    # One byte over, so that a file which reaches this cap also trips the watcher, which names the limit.
    _cap(resource.RLIMIT_FSIZE, scratch.MAX_BYTES + 1)
    if sys.platform == "linux":
        _cap(resource.RLIMIT_AS, memory_mb << 20)
        if means != "limits":
            libc.drop_privileges()
        libc.die_with_parent()

    if means == "landlock":
        landlock.restrict(readable, [folder, os.devnull], landlock_abi)
    elif means == "sandbox-exec":
        seatbelt.restrict(readable, [folder, os.devnull])
    if code := system_call_filter(means, landlock_abi):
        seccomp.install(code)


def _cap(kind: int, value: int) -> None:
    _, ceiling = resource.getrlimit(kind)
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(kind, (value, value))
