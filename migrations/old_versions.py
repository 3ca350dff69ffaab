"""A component's version as formats 1 to 3 held it: a piece of source, its pins, and suites of tests.

Migrations must not change with the rest of the program, so this folder has its own copy of the naming rules.
"""

import hashlib
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    names: tuple[str, ...]

    @property
    def id(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True)
class Suite:
    """`code` is a module of the package's `tests` folder, and `files` are by their path in that folder."""

    code: str
    author: Literal["user", "model", "export"]
    pins: tuple[Pin, ...] = ()
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Version:
    """`import_name` is set only where the component now lies in a unit that is not its own."""

    key: str
    version: str
    names: tuple[str, ...]
    pins: tuple[Pin, ...] = ()
    kind: str = "function"
    module: str = ""
    source_code: str = ""
    description: str = ""
    requirements: tuple[str, ...] = ()
    suites: tuple[Suite, ...] = ()
    import_name: str = ""

    @property
    def id(self) -> str:
        return f"{self.key}@{self.version}"

    @property
    def unit(self) -> str:
        return self.import_name or name_unit(self.key)


Lookup = Callable[[Pin], Version | None]


def parse_number(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def name_old_module(key: str) -> str:
    """The name of the component's file in an old package, less `.py`."""
    if "." in key:
        module, _, bare = key.rpartition(".")
        return f"{name_old_module(bare)}__{_make_stem(module)}_{digest(key)[:8]}"
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", key).lower()
    if re.fullmatch(r"[a-z][a-z0-9_]*", key) and not key.endswith(("_type", "_const")):
        return f"_{key}"
    if re.fullmatch(r"(?:[A-Z][a-z][a-z0-9]*)+", key):
        return f"_{words}_type"
    if re.fullmatch(r"[A-Z][A-Z0-9_]*", key):
        return f"_{key.lower()}_const"
    return f"_{_make_stem(words)}_{digest(key)[:8]}"


def name_unit(key: str) -> str:
    """A unit is imported from the top level, where a name such as `_json` is taken."""
    module, dot, bare = key.rpartition(".")
    if dot:
        return f"{name_unit(bare)}__{_make_stem(module)}_{digest(key)[:8]}"
    name = name_old_module(key)
    is_taken = name in sys.stdlib_module_names or key in ("pytest", "toolcrib")
    return f"{name}_{digest(key)[:8]}" if is_taken and name == f"_{key}" else name


def digest(content: str | bytes) -> str:
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def digest_code(source_code: str, requirements: tuple[str, ...]) -> str:
    """What an export knows a version by, whatever number it has in a registry."""
    return digest(json.dumps([source_code, sorted(requirements)]))[:10]


def _make_stem(text: str) -> str:
    return re.sub(r"[^a-z0-9_]", "", text.lower().replace(".", "_"))
