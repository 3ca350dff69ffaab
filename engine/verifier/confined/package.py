"""Puts the rendered package where it can be imported, with just the packages that it may use."""

import builtins
import importlib
import os
import site
import sys
from collections.abc import Callable
from typing import Any

from ...sandbox.wire import Message

NAME = "components"

_TEST_TOOLS = {"pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "_toolcrib"}
_provided: set[str] = set()
_folders: list[str] = []


def install(job: Message, scratch: str) -> None:
    """May be called again, to replace the package."""
    parent = os.path.join(scratch, f"lib{len(_folders)}")
    if not _folders:
        builtins.__import__ = _guarded(builtins.__import__)
        importlib.import_module = _guarded(importlib.import_module)
    _folders.append(os.path.join(parent, NAME, ""))
    os.makedirs(os.path.join(parent, NAME, "tests"))
    for path, text in job["files"].items():
        with open(locate(path), "w", encoding="utf-8", errors="surrogatepass") as file:
            file.write(text)
    sys.path.insert(0, parent)
    stale = {NAME}
    if job["environment"]:
        _provided.update(job["provided"])
        # The user's own `packaging` must win over the one that pytest brought.
        stale |= _provided & {"packaging", "pygments", "iniconfig"}
        site.addsitedir(job["environment"])
    if len(_folders) > 1 or len(stale) > 1:
        for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
            del sys.modules[name]


def locate(path: str) -> str:
    return _folders[-1] + path


def owns(filename: str) -> bool:
    return filename.startswith(tuple(_folders))


def is_suite(filename: str) -> bool:
    return owns(filename) and os.path.basename(filename).startswith("test_")


def _guarded(load: Callable[..., Any]) -> Callable[..., Any]:
    """pytest is in this process, but will not be where the component is used."""

    def guarded(name: str, *arguments: Any, **options: Any) -> Any:
        top = name.partition(".")[0]
        if top in _TEST_TOOLS and top not in _provided:
            caller = sys._getframe(1).f_code.co_filename
            if owns(caller) and not is_suite(caller):
                raise ModuleNotFoundError(f"No module named {top!r}", name=top)
        return load(name, *arguments, **options)

    return guarded
