"""Sends relative paths to the lent file functions, because models write `open("notes.txt")` regardless.

This is a convenience and not a guard: the sandbox has no way to the user's folder in any case.
"""

import builtins
import contextlib
import glob
import io
import os
from collections.abc import Callable
from typing import Any


def redirect(
    read: Callable[[str], str], write: Callable[[str, str], str], find: Callable[[str], list[str]]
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
        return writer

    def exists(path: str) -> bool:
        return bool(below(path) or os.path.normpath(path) in find(glob.escape(os.path.normpath(path))))

    def below(path: str = ".") -> list[str]:
        prefix = (os.path.normpath(path) + "/").removeprefix("./")
        inside = [found for found in find(glob.escape(prefix) + "*") if found.startswith(prefix)]
        return sorted({found.removeprefix(prefix).partition("/")[0] for found in inside})

    def matching(pattern: str, recursive: bool = False) -> list[str]:
        depth = pattern.removeprefix("./").count("/")
        return [path for path in find(pattern) if "**" in pattern or path.count("/") == depth]

    def refused(*args: Any, **kwargs: Any) -> None:
        raise RuntimeError("use find_files(pattern) and read_file(path) for the user's files")

    builtins.open = io.open = _for_relative(open_, io.open)
    os.listdir = _for_relative(below, os.listdir)
    os.scandir = _for_relative(refused, os.scandir)
    os.path.exists = _for_relative(exists, os.path.exists)
    os.path.isfile = _for_relative(lambda path: exists(path) and not below(path), os.path.isfile)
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
