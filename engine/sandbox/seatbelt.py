"""The macOS sandbox, entered by the call that `sandbox-exec` makes, so that a forked child can use it."""

import ctypes
import json
import os
from collections.abc import Iterable

_BASE = """(version 1)
(deny default)
(allow file-read-metadata)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os") (sysctl-name-prefix "machdep.")
    (sysctl-name "kern.hostname" "kern.version" "kern.usrstack64"))
(allow signal (target self))
"""


def profile(readable: Iterable[str], writable: Iterable[str]) -> str:
    def under(paths: Iterable[str]) -> str:
        quoted = (json.dumps(os.path.realpath(path), ensure_ascii=False) for path in paths)
        return " ".join(f"(subpath {path})" for path in quoted)

    return (
        f"{_BASE}(allow file-read* file-map-executable {under(readable)})\n"
        f"(allow file-read* file-write* {under(writable)})\n"
    )


def restrict(readable: Iterable[str], writable: Iterable[str]) -> None:
    error = ctypes.c_char_p()
    text = profile(readable, writable).encode()
    if ctypes.CDLL(None).sandbox_init(text, ctypes.c_uint64(0), ctypes.byref(error)):
        raise OSError((error.value or b"sandbox_init failed").decode(errors="replace"))
