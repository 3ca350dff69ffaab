"""A script that runs a command for as long as its own standard input stays open.

The system closes that pipe however toolcrib ends, kill -9 included, so the server never outlives it.
Usage: watchdog.py SCRATCH_FOLDER COMMAND...; the folder is removed at the end.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading


def _keep(command: list[str]) -> None:
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    for wait in (lambda: os.read(0, 1), process.wait):
        threading.Thread(target=lambda wait=wait: (wait(), over.set()), daemon=True).start()
    over.wait()
    # Ollama runs each model in a child process, which must go too.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


if __name__ == "__main__":
    try:
        _keep(sys.argv[2:])
    finally:
        shutil.rmtree(sys.argv[1], ignore_errors=True)
