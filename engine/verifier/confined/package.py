"""Lays a program's files out where they can be imported, with just the packages that it may use."""

import base64
import builtins
import importlib
import os
import site
import sys
from collections.abc import Callable
from typing import Any

from ...sandbox.wire import Message

_TEST_TOOLS = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "_toolcrib"}
_provided: set[str] = set()
_folders: list[str] = []
_test_code: set[str] = set()
_contents: dict[str, dict[str, bytes]] = {}

tops: set[str] = set()
"""The top-level modules of the program's units."""


def install(job: Message, scratch: str) -> None:
    """May be called again. Unchanged modules then stay, so that objects still belong to their classes.

    The unit under test has a folder to itself, as its project had.
    """
    if not _folders:
        builtins.__import__ = _guarded(builtins.__import__)
        importlib.import_module = _guarded(importlib.import_module)
    contents: dict[str, dict[str, bytes]] = {top: {} for top in job["tops"]}
    for files in (job["library"], job["files"]):
        _folders.append(os.path.join(scratch, f"lib{len(_folders)}", ""))
        os.mkdir(_folders[-1])
        sys.path.insert(0, _folders[-1].rstrip(os.sep))
        for path, encoded in files.items():
            data = base64.b64decode(encoded)
            contents.get(path.partition("/")[0].removesuffix(".py"), {})[path] = data
            os.makedirs(os.path.dirname(locate(path)), exist_ok=True)
            with open(locate(path), "wb") as file:
                file.write(data)
    _test_code.update(map(locate, job["test_code"]))
    tops.update(contents)
    # The user's own `packaging` must win over the one that pytest brought.
    shadowed = (set(job["provided"]) - _provided) & {"packaging", "pygments", "iniconfig"}
    outdated = _list_outdated(contents) | shadowed
    for name in [name for name in sys.modules if name.partition(".")[0] in outdated]:
        del sys.modules[name]
    _contents.update(contents)
    if job["environment"]:
        _provided.update(job["provided"])
        site.addsitedir(job["environment"])


def _list_outdated(contents: dict[str, dict[str, bytes]]) -> set[str]:
    """The top-level modules whose files are new or have changed, and all that mention those."""
    stale = [top for top, files in contents.items() if _contents.get(top) != files]
    for top in stale:
        users = (
            other for other, files in _contents.items() if any(top.encode() in d for d in files.values())
        )
        stale += [other for other in users if other not in stale]
    return set(stale)


def locate(path: str) -> str:
    """Where a file of the unit under test is."""
    return _folders[-1] + path


def owns(filename: str) -> bool:
    return filename.startswith(tuple(_folders))


def is_suite(filename: str) -> bool:
    """Whether it is a test file, or a helper of one."""
    return filename in _test_code


def _guarded(load: Callable[..., Any]) -> Callable[..., Any]:
    """pytest is in this process, but will not be where the component is used."""

    def guarded(name: str, *arguments: Any, **options: Any) -> Any:
        top = name.partition(".")[0]
        is_relative = len(arguments) > 3 and arguments[3]
        if top in _TEST_TOOLS and top not in _provided and top not in tops and not is_relative:
            caller = sys._getframe(1).f_code.co_filename
            if owns(caller) and not is_suite(caller):
                raise ModuleNotFoundError(f"No module named {top!r}", name=top)
        return load(name, *arguments, **options)

    return guarded
