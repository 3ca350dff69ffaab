"""A system call allow-list: no sockets, no processes, no signals to others. What is not named is refused."""

import ctypes
import errno
import functools
import os
import struct

from . import libc, syscalls

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_DENY = _ERRNO | errno.EPERM
_MODE_FILTER = 2

# Stands for the process id, so that the server builds the program once for all its children.
_OWN_PID = 0x7EADBEEF
_CLONE_THREAD = 0x10000
_AF_UNIX = _SOCK_STREAM = 1
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
_FICLONE = 0x40049409
# Duplicating, flags and locks. F_SETOWN and its kin would send signals.
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030)


def install(code: bytes) -> None:
    code = code.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
    buffer = ctypes.create_string_buffer(code)
    header = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    libc.call("prctl", libc.PR_SET_SECCOMP, _MODE_FILTER, header, 0, 0)


@functools.cache
def program(*, metadata: bool, truncate: bool) -> bytes:
    """`metadata` and `truncate` allow those calls, and are for when something else confines them."""
    machine = os.uname().machine
    if machine not in _ARCHITECTURES or struct.calcsize("P") != 8:
        raise OSError(errno.ENOSYS, f"no system call filter for this Python on {machine}")
    plain = syscalls.FILES + syscalls.MEMORY + syscalls.WAITING + syscalls.ITSELF
    plain += syscalls.METADATA if metadata else ""
    rules = dict.fromkeys(syscalls.numbers(plain, machine).values(), _return(_ALLOW))
    for number in syscalls.numbers(syscalls.XATTRS, machine).values():
        rules[number] = _return(_ERRNO | errno.ENOTSUP)
    guards = _guards(truncate)
    rules |= {number: guards[name] for name, number in syscalls.numbers(syscalls.GUARDED, machine).items()}

    code = _step(_LOAD, 4) + _step(_JUMP_IF_EQUAL, _ARCHITECTURES[machine], yes=1) + _return(_KILL)
    code += _step(_LOAD, 0)
    for number, rule in rules.items():
        code += _step(_JUMP_IF_EQUAL, number, no=len(rule) // 8) + rule
    return code + _return(_DENY)


def _guards(truncate: bool) -> dict[str, bytes]:
    allow, deny = _return(_ALLOW), _return(_DENY)

    def opening(flags: int) -> bytes:
        # O_TRUNC empties even a file that is not opened for writing, which early Landlock misses.
        return _when(flags, (os.O_TRUNC, os.O_TRUNC | 3), deny, allow, mask=os.O_TRUNC | 3)

    # Path.copy falls back from cloning to copying only if it is told that cloning is not supported.
    other_ioctl = _when(1, (_FICLONE,), _return(_ERRNO | errno.ENOTSUP), _return(_ERRNO | errno.ENOTTY))
    return {
        "open": opening(1),
        "openat": opening(2),
        "truncate": allow if truncate else deny,
        "clone": _when(0, (_CLONE_THREAD,), allow, deny, mask=_CLONE_THREAD),
        # Its flags are out of a filter's sight. On ENOSYS the C library falls back to clone.
        "clone3": _return(_ERRNO | errno.ENOSYS),
        "kill": _when(0, (_OWN_PID,), allow, deny),
        "tgkill": _when(0, (_OWN_PID,), allow, deny),
        "prlimit64": _when(0, (0, _OWN_PID), allow, deny),
        # asyncio needs a pair. One of datagrams could be aimed at any socket file.
        "socketpair": _when(0, (_AF_UNIX,), _when(1, (_SOCK_STREAM,), allow, deny, mask=0xF), deny),
        "ioctl": _when(1, _IOCTLS, allow, other_ioctl),
        "fcntl": _when(1, _FCNTLS, allow, deny),
    }


def _when(argument: int, values: tuple[int, ...], then: bytes, other: bytes, mask: int = 0xFFFFFFFF) -> bytes:
    code = _step(_LOAD, 16 + 8 * argument) + _step(_AND, mask)
    for place, value in enumerate(values, 1):
        code += _step(_JUMP_IF_EQUAL, value, yes=len(values) - place + len(other) // 8)
    return code + other + then


def _return(action: int) -> bytes:
    return _step(_RETURN, action)


def _step(operation: int, operand: int, yes: int = 0, no: int = 0) -> bytes:
    return struct.pack("HBBI", operation, yes, no, operand)
