"""Sends relative paths to the lent file functions, because models write `open("notes.txt")` regardless.

This is a convenience and not a guard: the sandbox has no way to the user's folder in any case.
"""

import builtins
import contextlib
import errno
import glob
import io
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_writers: list[io.StringIO] = []


@contextlib.contextmanager
def closing() -> Iterator[None]:
    """Writes the files that the body left open, unless it failed."""
    try:
        yield
        for writer in _writers:
            writer.close()
    finally:
        while _writers:
            io.StringIO.close(_writers.pop())


class _Writer(io.StringIO):
    def __init__(self, save: Callable[[str], object]) -> None:
        super().__init__()
        self._save = save

    def close(self) -> None:
        if not self.closed:
            text = self.getvalue()
            super().close()
            self._save(text)

    def __exit__(self, kind: Any, *rest: Any) -> None:
        if kind:
            io.StringIO.close(self)  # Half of a file is not worth asking about.
        else:
            self.close()


@dataclass(frozen=True)
class _LentFolder:
    """The standard file functions, in terms of the four that are lent."""

    read: Callable[[str], str]
    write: Callable[[str, str], str]
    find: Callable[[str], list[str]]
    size: Callable[[str], int]

    def open(self, path: str, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if mode.strip("tb") == "r":
            return io.BytesIO(self.read(path).encode()) if "b" in mode else io.StringIO(self.read(path))
        if mode.strip("t") not in ("w", "a"):
            raise ValueError(f"the mode {mode!r} is not available")
        before = self.read(path) if "a" in mode and self.exists(path) else ""
        writer = _Writer(lambda text: self.write(path, text))
        writer.write(before)
        _writers.append(writer)
        return writer

    def exists(self, path: str) -> bool:
        normal = os.path.normpath(path)
        return self.isdir(path) or normal in self.find(glob.escape(normal))

    def isdir(self, path: str) -> bool:
        return bool(self.listdir(path))

    def isfile(self, path: str) -> bool:
        return self.exists(path) and not self.isdir(path)

    def listdir(self, path: str = ".") -> list[str]:
        prefix = (os.path.normpath(path) + "/").removeprefix("./")
        inside = [found for found in self.find(glob.escape(prefix) + "*") if found.startswith(prefix)]
        return sorted({found.removeprefix(prefix).partition("/")[0] for found in inside})

    def stat(self, path: str, **options: Any) -> os.stat_result:
        if self.isdir(path):
            return os.stat_result((stat.S_IFDIR | 0o755, *[0] * 9))
        if not self.exists(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return os.stat_result((stat.S_IFREG | 0o644, *[0] * 5, self.size(path), 0, 0, 0))

    def glob(self, pattern: str, recursive: bool = False) -> list[str]:
        depth = pattern.removeprefix("./").count("/")
        return [path for path in self.find(pattern) if "**" in pattern or path.count("/") == depth]


def redirect(
    read: Callable[[str], str],
    write: Callable[[str, str], str],
    find: Callable[[str], list[str]],
    size: Callable[[str], int],
) -> None:
    folder = _LentFolder(read, write, find, size)
    builtins.open = io.open = _for_relative(folder.open, io.open)
    os.listdir = _for_relative(folder.listdir, os.listdir)
    os.scandir = _for_relative(_refused, os.scandir)
    os.stat = _for_relative(folder.stat, os.stat)
    os.path.exists = _for_relative(folder.exists, os.path.exists)
    os.path.isfile = _for_relative(folder.isfile, os.path.isfile)
    os.path.isdir = _for_relative(folder.isdir, os.path.isdir)
    glob.glob = _for_relative(folder.glob, glob.glob)


def _refused(*args: Any, **kwargs: Any) -> None:
    raise RuntimeError("use find_files(pattern) and read_file(path) for the user's files")


def _for_relative(ours: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
    def chosen(file: Any = ".", *args: Any, **kwargs: Any) -> Any:
        path = None
        with contextlib.suppress(TypeError):
            path = os.fsdecode(file)
        if path is None or os.path.isabs(path):
            return theirs(file, *args, **kwargs)
        return ours(path, *args, **kwargs)

    return chosen
