"""The user's own modules from which a running module imported what its stubs mention."""

import ast
import importlib.util
import inspect
import sys
from collections.abc import Collection, Mapping
from types import ModuleType
from typing import Any

from ...engine.add.user_modules import Module
from ...registry.source import syntax


class Neighbours:
    """`modules` come dependencies first. `values` are the objects in them that the names lead to."""

    def __init__(self, text: str, namespace: Mapping[str, Any], names: Collection[str]) -> None:
        self.modules: list[Module] = []
        self.values: dict[str, Any] = {}
        self._followed: set[tuple[str, str]] = set()
        self._follow(text, namespace, names)

    def _follow(self, text: str, namespace: Mapping[str, Any], names: Collection[str]) -> None:
        found = syntax.reachable(syntax.statements(text), names)
        wanted = {*names}.union(*(statement.reads for statement in found))
        for statement in found:
            node = statement.node
            if not isinstance(node, ast.ImportFrom):
                self.values |= {name: namespace[name] for name in statement.binds & namespace.keys()}
            elif module := _own_module(node, namespace):
                taken = {(module.__name__, a.name) for a in node.names if (a.asname or a.name) in wanted}
                if fresh := taken - self._followed:
                    self._followed |= fresh
                    self._read(module, [name for _, name in fresh])

    def _read(self, module: ModuleType, names: Collection[str]) -> None:
        try:
            text = inspect.getsource(module)
        except (OSError, TypeError):
            return
        self._follow(text, vars(module), names)
        if (found := (str(module.__file__), text)) not in self.modules:
            self.modules.append(found)


def _own_module(node: ast.ImportFrom, namespace: Mapping[str, Any]) -> ModuleType | None:
    """What is imported from, unless it is part of Python, of toolcrib or of another installed package."""
    try:
        name = importlib.util.resolve_name(
            "." * node.level + (node.module or ""), namespace.get("__package__")
        )
    except ImportError:
        return None
    top, module = name.partition(".")[0], sys.modules.get(name)
    if top == str(namespace.get("__name__")).partition(".")[0]:
        return module
    installed = "-packages" in str(getattr(module, "__file__", ""))
    return None if installed or top in sys.stdlib_module_names or top == "toolcrib" else module
