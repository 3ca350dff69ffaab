"""Puts the rendered package where it can be imported, with just the packages that it may use."""

import base64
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
_files: dict[str, str] = {}


def install(job: Message, scratch: str) -> None:
    """May be called again. Unchanged modules then stay, so that objects still belong to their classes."""
    parent = os.path.join(scratch, f"lib{len(_folders)}")
    if not _folders:
        builtins.__import__ = _guarded(builtins.__import__)
        importlib.import_module = _guarded(importlib.import_module)
    _folders.append(os.path.join(parent, NAME, ""))
    os.makedirs(os.path.join(parent, NAME, "tests"))
    for path, text in job["files"].items():
        _write(path, text.encode(errors="surrogatepass"))
    for path, encoded in job.get("support", {}).items():
        _write(path, base64.b64decode(encoded))
    sys.path.insert(0, parent)
    for module in _outdated(job["files"]):
        sys.modules.pop(f"{NAME}.{module}".replace("/", ".").removesuffix(".__init__"), None)
    _files.update(job["files"])
    if job["environment"]:
        # The user's own `packaging` must win over the one that pytest brought.
        shadowed = (set(job["provided"]) - _provided) & {"packaging", "pygments", "iniconfig"}
        for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
            del sys.modules[name]
        _provided.update(job["provided"])
        site.addsitedir(job["environment"])


def _write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(locate(path)), exist_ok=True)
    with open(locate(path), "wb") as file:
        file.write(data)


def _outdated(files: dict[str, str]) -> list[str]:
    """The modules whose text has changed, and all that import from them."""
    stale = [path for path, text in _files.items() if _is_front(path) or files.get(path) != text]
    for path in stale:
        statement = f"from .{path.removesuffix('.py')} import "
        stale += [other for other, text in _files.items() if statement in text and other not in stale]
    return [path.removesuffix(".py") for path in stale]


def _is_front(path: str) -> bool:
    return os.path.basename(path) == "__init__.py" and not path.startswith("tests/")


def locate(path: str) -> str:
    return _folders[-1] + path


def owns(filename: str) -> bool:
    return filename.startswith(tuple(_folders))


def is_suite(filename: str) -> bool:
    """Whether it is a test file, or a helper of one."""
    return filename.startswith(tuple(os.path.join(folder, "tests", "") for folder in _folders))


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
