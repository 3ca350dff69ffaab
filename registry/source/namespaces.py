"""What a name means in a set of modules that import each other. Nothing is run."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import syntax
from .syntax import Import


@dataclass(frozen=True)
class SourceModule:
    """`name` is dotted. A package's `text` is that of its `__init__.py`."""

    name: str
    filename: str
    text: str
    is_package: bool = False

    @property
    def package(self) -> str:
        """Where its relative imports start."""
        return self.name if self.is_package else self.name.rpartition(".")[0]


@dataclass(frozen=True)
class Target:
    """Where a name is defined. With no `name` it is the module itself. A `foreign` module is a library's."""

    module: str
    name: str = ""
    foreign: bool = False

    @property
    def path(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def is_module(self) -> bool:
        return not self.name and not self.foreign

    def import_as(self, local: str) -> str:
        line = f"from {self.module} import {self.name}" if self.name else f"import {self.module}"
        return line if local == (self.name or self.module) else f"{line} as {local}"


class Namespaces:
    """`load` gives the module with a dotted name, or None if that is not one of the user's."""

    def __init__(self, load: Callable[[str], SourceModule | None]) -> None:
        self._load = load
        self._modules: dict[str, SourceModule | None] = {}
        self._tables: dict[str, dict[str, Target]] = {}

    def module(self, name: str) -> SourceModule | None:
        if name not in self._modules:
            self._modules[name] = self._load(name) if name else None
        return self._modules[name]

    def resolve(self, module: str, name: str) -> Target:
        """What `module.name` is, through any number of re-exports."""
        target, seen = Target(module, name), set()
        while target.name and not target.foreign and target not in seen:
            seen.add(target)
            origin = self._table(target.module).get(target.name)
            if origin == target:
                return target
            if origin is None or origin in seen:
                return Target(target.path) if self.module(target.path) else target
            target = origin
        return target

    def imported(self, node: Import, alias: ast.alias, package: str) -> dict[str, Target] | None:
        """The names that one clause of an import binds, or None if it is not of one of the modules."""
        if isinstance(node, ast.Import):
            if not self.module(alias.name):
                return None
            top = alias.name.partition(".")[0]
            return {alias.asname: Target(alias.name)} if alias.asname else {top: Target(top)}
        module = absolute(node, package)
        if node.level and not module and self.module(alias.name):
            return {alias.asname or alias.name: Target(alias.name)}
        if not self.module(module):
            return None
        if alias.name == "*":
            return {name: self.resolve(module, name) for name in self.exported(module)}
        return {alias.asname or alias.name: self.resolve(module, alias.name)}

    def exported(self, module: str) -> list[str]:
        """What `from module import *` binds."""
        listed = []
        for statement in self._statements(module):
            if "__all__" in statement.binds:
                texts = (getattr(node, "value", None) for node in ast.walk(statement.node))
                listed += [text for text in texts if isinstance(text, str)]
        return listed or [name for name in self._table(module) if not name.startswith("_")]

    def defined(self, module: str) -> set[str]:
        return {name for name, origin in self._table(module).items() if origin == Target(module, name)}

    def is_rebound(self, target: Target) -> bool:
        """Whether a function gives it new values, so that a copy of it would go stale."""
        source = self.module(target.module)
        if source is None or "global " not in source.text:
            return False
        return target.name in syntax.declared_global(syntax.outline(source.text))

    def is_for_type_checkers(self, target: Target) -> bool:
        source = self.module(target.module)
        if source is None or "TYPE_CHECKING" not in source.text:
            return False
        binders = [s.node for s in self._statements(target.module) if target.name in s.binds]
        return bool(binders) and all(map(_is_type_checking_block, binders))

    def _statements(self, module: str) -> list[syntax.Statement]:
        source = self.module(module)
        return syntax.statements(source.text, outlined=True) if source else []

    def _table(self, module: str) -> dict[str, Target]:
        """Each top-level name, and the next step towards its definition. The last binding counts."""
        if module not in self._tables:
            # Filled in place: in a circle of star imports, a module is seen as far as it has got.
            table = self._tables[module] = {}
            source = self.module(module)
            for statement in self._statements(module):
                if is_builtin_again(statement.node):
                    table |= {name: Target("builtins", name, foreign=True) for name in statement.binds}
                elif source and not isinstance(statement.node, ast.Delete):
                    origins = self._origins(statement.node, source)
                    table |= {name: Target(module, name) for name in statement.binds} | origins
        return self._tables[module]

    def _origins(self, statement: ast.stmt, source: SourceModule) -> dict[str, Target]:
        """What the statement only passes on. A name with a fallback, or a new public one, is its own."""
        steps: dict[str, list[Target]] = {}
        for node in module_level_imports(statement):
            for alias in node.names:
                for local, step in self._steps(node, alias, source.package):
                    steps.setdefault(local, []).append(step)
        assigned = assigned_names(statement)
        origins = {}
        for local, (step, *others) in steps.items():
            is_conditional = step.foreign and not isinstance(statement, Import)
            is_new_name = source.is_package and not step.foreign and renames_for_callers(local, step)
            is_new_name = is_new_name and not self.module(step.path)
            if not (others or local in assigned or is_conditional or is_new_name):
                origins[local] = step
        return origins

    def _steps(self, node: Import, alias: ast.alias, package: str) -> Iterator[tuple[str, Target]]:
        if isinstance(node, ast.Import):
            path = alias.name if alias.asname else alias.name.partition(".")[0]
            yield alias.asname or path, Target(path, foreign=not self.module(path))
            return
        module = absolute(node, package)
        if alias.name == "*":
            yield from ((name, Target(module, name)) for name in self.exported(module))
        elif not node.module and self.module(path := f"{module}.{alias.name}".lstrip(".")):
            yield alias.asname or alias.name, Target(path)
        elif module == package and self.module(f"{module}.{alias.name}"):
            yield alias.asname or alias.name, Target(f"{module}.{alias.name}")
        elif module:
            yield alias.asname or alias.name, Target(module, alias.name, foreign=not self.module(module))


def absolute(node: ast.ImportFrom, package: str) -> str:
    """The dotted name of the module that the statement imports from."""
    if not node.level:
        return node.module or ""
    parts = package.split(".") if package else []
    base = parts[: max(len(parts) - node.level + 1, 0)]
    return ".".join(filter(None, [*base, node.module]))


def renames_for_callers(local: str, target: Target) -> bool:
    return bool(target.name) and local != target.name and not local.startswith("_")


def is_builtin_again(node: ast.stmt) -> bool:
    """Such as `map = map`, by which a module offers a builtin as its own."""
    match node:
        case ast.Assign([ast.Name(id=name)], ast.Name(id=same)):
            return name == same and name in syntax.BUILTINS
    return False


def module_level_imports(statement: ast.stmt) -> list[Import]:
    if isinstance(statement, syntax.Definition):
        return []
    return [node for node in (statement, *syntax.own_nodes(statement)) if isinstance(node, Import)]


def assigned_names(statement: ast.stmt) -> set[str]:
    """What it binds in its own scope, other than by importing."""
    if isinstance(statement, syntax.Definition):
        return {statement.name}
    names = set()
    for node in syntax.own_nodes(statement):
        if isinstance(node, syntax.Definition):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _is_type_checking_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and syntax.last_name(node.test) == "TYPE_CHECKING" and not node.orelse
