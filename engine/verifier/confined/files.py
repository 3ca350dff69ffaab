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


def redirect(
    read: Callable[[str], str],
    write: Callable[[str, str], str],
    find: Callable[[str], list[str]],
    size: Callable[[str], int],
) -> None:
    class Writer(io.StringIO):
        path = ""

        def close(self) -> None:
            if not self.closed:
                text = self.getvalue()
                super().close()
                write(self.path, text)

        def __exit__(self, kind: Any, *rest: Any) -> None:
            # Half of a file is not worth asking about.
            io.StringIO.close(self) if kind else self.close()

    def open_(path: str, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if mode.strip("tb") == "r":
            return io.BytesIO(read(path).encode()) if "b" in mode else io.StringIO(read(path))
        if mode.strip("t") not in ("w", "a"):
            raise ValueError(f"the mode {mode!r} is not available")
        before = read(path) if "a" in mode and exists(path) else ""
        writer = Writer()
        writer.path = path
        writer.write(before)
        _writers.append(writer)
        return writer

    def exists(path: str) -> bool:
        return bool(below(path) or os.path.normpath(path) in find(glob.escape(os.path.normpath(path))))

    def below(path: str = ".") -> list[str]:
        prefix = (os.path.normpath(path) + "/").removeprefix("./")
        inside = [found for found in find(glob.escape(prefix) + "*") if found.startswith(prefix)]
        return sorted({found.removeprefix(prefix).partition("/")[0] for found in inside})

    def status(path: str, **options: Any) -> os.stat_result:
        if below(path):
            return os.stat_result((stat.S_IFDIR | 0o755, *[0] * 9))
        if not exists(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return os.stat_result((stat.S_IFREG | 0o644, *[0] * 5, size(path), 0, 0, 0))

    def matching(pattern: str, recursive: bool = False) -> list[str]:
        depth = pattern.removeprefix("./").count("/")
        return [path for path in find(pattern) if "**" in pattern or path.count("/") == depth]

    def refused(*args: Any, **kwargs: Any) -> None:
        raise RuntimeError("use find_files(pattern) and read_file(path) for the user's files")

    builtins.open = io.open = _for_relative(open_, io.open)
    os.listdir = _for_relative(below, os.listdir)
    os.scandir = _for_relative(refused, os.scandir)
    os.stat = _for_relative(status, os.stat)
    os.path.exists = _for_relative(exists, os.path.exists)
    os.path.isfile = _for_relative(lambda path: exists(path) and not below(path), os.path.isfile)
    os.path.isdir = _for_relative(lambda path: bool(below(path)), os.path.isdir)
    glob.glob = _for_relative(matching, glob.glob)


def _for_relative(ours: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
    def chosen(file: Any = ".", *args: Any, **kwargs: Any) -> Any:
        path = None
        with contextlib.suppress(TypeError):
            path = os.fsdecode(file)
        if path is None or os.path.isabs(path):
            return theirs(file, *args, **kwargs)
        return ours(path, *args, **kwargs)

    return chosen
