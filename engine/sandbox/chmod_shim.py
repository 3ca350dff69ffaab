"""`os.chmod` and `os.utime` for confined code, which `shutil.copy` and tests about file ages need.

Landlock cannot confine those calls, so the filter refuses them. The child hands the open file to the
server instead, which does the job if the file is in the scratch folder.
"""

import contextlib
import errno
import json
import os
import socket
import threading
from typing import Any


def delegate(server: socket.socket) -> None:
    """In the child: replaces the functions of `os`."""
    turn = threading.Lock()

    def ask(request: dict[str, Any], path: Any, dir_fd: int | None, follow_symlinks: bool) -> None:
        flags = os.O_PATH | (0 if follow_symlinks else os.O_NOFOLLOW)
        file = os.dup(path) if isinstance(path, int) else os.open(path, flags, dir_fd=dir_fd)
        try:
            with turn:
                socket.send_fds(server, [json.dumps(request).encode()], [file])
                code = int(server.recv(16))
        finally:
            os.close(file)
        if code:
            raise OSError(code, os.strerror(code), path)

    def chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
        ask({"mode": mode}, path, dir_fd, follow_symlinks)

    def utime(
        path: Any,
        times: Any = None,
        *,
        ns: Any = None,
        dir_fd: int | None = None,
        follow_symlinks: bool = True,
    ) -> None:
        ask({"ns": ns or (times and [round(time * 1e9) for time in times])}, path, dir_fd, follow_symlinks)

    os.__dict__.update(chmod=chmod, fchmod=chmod, utime=utime)


def serve(child: socket.socket, folder: str) -> bool:
    """In the server: answers one request. False once the child has hung up."""
    try:
        data, files, _, _ = socket.recv_fds(child, 256, 1)
    except OSError:
        return False
    code = 0
    try:
        _apply(json.loads(data), f"/proc/self/fd/{files[0]}", folder)
    except OSError as error:
        code = error.errno
    except (ValueError, TypeError, LookupError, OverflowError):
        code = errno.EINVAL
    for file in files:
        os.close(file)
    with contextlib.suppress(OSError):
        child.send(str(code).encode(), socket.MSG_DONTWAIT)
    return bool(data)


def _apply(request: dict[str, Any], link: str, folder: str) -> None:
    # The link stands for the open file itself, so the child cannot swap it after the check.
    if not os.readlink(link).startswith(folder + os.sep):
        raise PermissionError(errno.EPERM, "outside the scratch folder")
    if "mode" in request:
        os.chmod(link, request["mode"] & 0o777)
    elif request["ns"]:
        os.utime(link, ns=tuple(request["ns"]))
    else:
        os.utime(link)
