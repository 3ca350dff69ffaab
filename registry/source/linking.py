"""Takes the imports of the user's own modules out of a text, and says what each freed name stands for."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from . import syntax
from .namespaces import (
    Namespaces,
    SourceModule,
    Target,
    assigned_names,
    is_builtin_again,
    module_level_imports,
    renames_for_callers,
)
from .syntax import Edit, Import
from .uses import global_uses, patch_calls, patched_names

_GONE = "\0"


@dataclass(frozen=True)
class Linked:
    """`names` are free in `text`. So are `modules`, which it still uses as objects, as a patch does.

    `attributes` says what each `alias.name` that is left in the text refers to.
    """

    text: str
    names: dict[str, Target] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, Target] = field(default_factory=dict)


def link_module(source: SourceModule, namespaces: Namespaces) -> Linked:
    """`helpers.slug(x)` becomes `slug(x)`, or `helpers_slug(x)` where `slug` means something else."""
    return _Linker(source, namespaces, is_test=False).link()


def link_tests(text: str, namespaces: Namespaces) -> Linked:
    """Like `link_module`, but a name that is patched or rebound is still read from its module."""
    return _Linker(SourceModule("", "", text), namespaces, is_test=True).link()


class _Linker:
    def __init__(self, source: SourceModule, namespaces: Namespaces, *, is_test: bool) -> None:
        self._source, self._namespaces, self._is_test = source, namespaces, is_test
        self._text = syntax.one_per_line(source.text)
        self._tree = syntax.outline(self._text)
        self._top = {node for statement in self._tree.body for node in module_level_imports(statement)}
        self._mentioned, self._bound = _names_in(self._tree)
        self._patched = patched_names(self._tree) if is_test else set()
        self._meanings: dict[str, Target] = {}
        self._used: set[str] = set()
        self._attributes: dict[str, Target] = {}
        self._edits: list[Edit] = []

    def link(self) -> Linked:
        clauses = dict(self._clauses())
        if not clauses and not self._is_test:
            return Linked(self._text)
        self._claim_names(clauses)
        for node in dict.fromkeys(node for node, _ in clauses):
            self._replace_import(node, clauses)
        self._replace_module_uses({alias for _, alias in clauses})
        self._drop_housekeeping()
        if self._is_test:
            self._replace_patch_paths()
        return self._result()

    def _clauses(self) -> Iterator[tuple[tuple[Import, ast.alias], dict[str, Target]]]:
        for node in (node for node in ast.walk(self._tree) if isinstance(node, Import)):
            for alias in node.names:
                found = self._namespaces.imported(node, alias, self._source.package)
                if found is None:
                    continue
                if alias.name == "*":
                    unclaimed = self._mentioned.difference(*map(assigned_names, self._tree.body))
                    yield (node, alias), {name: found[name] for name in found if name in unclaimed}
                elif not any(map(self._namespaces.is_for_type_checkers, found.values())):
                    yield (node, alias), found

    def _claim_names(self, clauses: dict[tuple[Import, ast.alias], dict[str, Target]]) -> None:
        """An imported name becomes free if it then has one meaning in the whole text."""
        assigned = set().union(*map(assigned_names, self._tree.body))
        for node in ast.walk(self._tree):
            for alias in node.names if isinstance(node, Import) else ():
                if (node, alias) not in clauses:
                    local = (alias.asname or alias.name).partition(".")[0]
                    (assigned if node in self._top else self._bound).add(local)
        outer: dict[str, set[Target]] = {}
        inner: dict[str, set[Target]] = {}
        for (node, _), found in clauses.items():
            for local, target in found.items():
                (outer if node in self._top else inner).setdefault(local, set()).add(target)
        if self._source.is_package:
            # Importing a module also binds it in its package.
            for name in self._mentioned - {*outer, *inner, *assigned, *syntax.BUILTINS}:
                if self._namespaces.module(f"{self._source.name}.{name}"):
                    outer[name] = {Target(f"{self._source.name}.{name}")}
        self._mentioned |= {*outer, *inner, *assigned}
        for local, (target, *others) in outer.items():
            is_new_name = self._source.is_package and renames_for_callers(local, target)
            if not (others or local in assigned or is_new_name):
                self._meanings[local] = target
        for local, (target, *others) in inner.items():
            if not others and local not in {*outer, *assigned, *self._bound, *syntax.BUILTINS}:
                self._meanings[local] = target

    def _replace_import(
        self, node: Import, clauses: dict[tuple[Import, ast.alias], dict[str, Target]]
    ) -> None:
        lines = []
        for alias in node.names:
            for local, target in clauses.get((node, alias), {}).items():
                if target.foreign:
                    lines.append(target.import_as(local))
                elif self._meanings.get(local) != target:
                    lines.append(f"{local} = {self._name_for(target, beside=local)}")
        node.names = [alias for alias in node.names if (node, alias) not in clauses]
        if node.names:
            lines.insert(0, ast.unparse(node))
        self._replace_statement(node, "; ".join(lines))

    def _replace_module_uses(self, linked: set[ast.alias]) -> None:
        modules = {local: target for local, target in self._meanings.items() if target.is_module}
        for chain, _ in global_uses(self._tree, modules, linked):
            name = chain[0]
            assert isinstance(name, ast.Name)
            if isinstance(name.ctx, ast.Load):
                self._replace_chain(chain, modules[name.id])

    def _replace_chain(self, chain: list[ast.expr], module: Target) -> None:
        """`chain` is `a`, `a.b`, `a.b.c`: as far as it names modules, one alias stands for it."""
        reached = chain[0]
        for node in chain[1:]:
            assert isinstance(node, ast.Attribute)
            target = self._namespaces.resolve(module.module, node.attr)
            if target.is_module:
                module, reached = target, node
            elif self._can_be_copied(node, target):
                self._edits.append((node, self._name_for(target)))
                return
            else:
                if not _is_about_the_module(node.attr):
                    held = Target(module.module, node.attr) if target.foreign else target
                    self._attributes[f"{self._name_for(module)}.{node.attr}"] = held
                break
        self._edits.append((reached, self._name_for(module)))

    def _can_be_copied(self, node: ast.Attribute, target: Target) -> bool:
        if (
            not isinstance(node.ctx, ast.Load)
            or node.attr in self._patched
            or _is_about_the_module(node.attr)
        ):
            return False
        return not (self._is_test and self._namespaces.is_rebound(target))

    def _replace_patch_paths(self) -> None:
        """`patch("games.dice.randint")` names its module in a string."""
        for call in patch_calls(self._tree):
            path = getattr(call.args[0], "value", None)
            top, *rest = path.split(".") if isinstance(path, str) else [""]
            if not top.isidentifier() or not self._namespaces.module(top):
                continue
            module = Target(top)
            while rest and (inner := self._namespaces.resolve(module.module, rest[0])).is_module:
                module, rest = inner, rest[1:]
            tail = "".join(f".{part}" for part in rest)
            self._edits.append((call.args[0], f"{self._name_for(module)}.__name__ + {tail!r}"))

    def _drop_housekeeping(self) -> None:
        for node in self._tree.body:
            deletes_link = isinstance(node, ast.Delete) and all(
                ast.unparse(target) in self._meanings for target in node.targets
            )
            if deletes_link or is_builtin_again(node):
                self._replace_statement(node, "")

    def _replace_statement(self, node: ast.stmt, text: str) -> None:
        self._edits.append((node, text or (_GONE if node in self._tree.body else "pass")))

    def _name_for(self, target: Target, beside: str = "") -> str:
        """A name that means the target everywhere in the text."""
        known = [local for local, meaning in self._meanings.items() if meaning == target]
        name = next((local for local in known if local not in self._bound or target.is_module), "")
        if not name:
            words = [word.strip("_") for word in target.path.split(".")]
            name = target.name or target.module.rpartition(".")[2]
            while (
                name in self._mentioned or name in self._meanings or name in syntax.BUILTINS or name == beside
            ):
                name = (
                    "_".join(words[-2:]) if name != "_".join(words[-2:]) and name[-1] != "_" else f"{name}_"
                )
            self._meanings[name] = target
        self._used.add(name)
        return name

    def _result(self) -> Linked:
        text = re.sub(f"{_GONE}.*\n?", "", syntax.replace(self._text, self._edits))
        names, modules, imports = {}, {}, []
        for local, target in self._meanings.items():
            if target.foreign and local in self._used:
                imports.append(target.import_as(local))
            elif target.is_module and local in self._used:
                modules[local] = target.module
            elif target.name and not target.foreign:
                names[local] = target
        return Linked(
            syntax.with_imports(syntax.one_per_line(text), imports), names, modules, self._attributes
        )


def _names_in(tree: ast.Module) -> tuple[set[str], set[str]]:
    """All the names in the text, and those that some scope binds."""
    mentioned, bound = set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Load() | ast.Del()):
                mentioned.add(name)
            case ast.Name(id=name) | ast.arg(arg=name) | ast.ExceptHandler(name=str(name)):
                bound.add(name)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                bound.add(name)
    return mentioned | bound, bound


def _is_about_the_module(attribute: str) -> bool:
    return attribute in ("__all__", "__dict__", "__doc__", "__file__", "__name__", "__package__", "__path__")
