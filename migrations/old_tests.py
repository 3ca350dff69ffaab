"""Old tests lay in one package with all components, and imported them from `..`. Now they import units."""

import ast
import re
from collections.abc import Iterable, Iterator

from .old_versions import Lookup, Suite, Version, name_old_module, parse_number
from .syntax import Definition, parse, replace_nodes

_PROXY = '''\
class _WholeModule:
    """Several modules as one: a name that is patched here is patched in each of them that has it."""

    def __init__(self, alias, *modules):
        object.__setattr__(self, "__name__", f"{__name__}.{alias}")
        object.__setattr__(self, "_spaces", [vars(module) for module in modules])
        object.__setattr__(self, "_homes", {})

    @property
    def __dict__(self):
        # A patch looks here for the value to put back, and deletes the name if there is none.
        return {name: value for space in reversed(self._spaces) for name, value in space.items()}

    def _holding(self, name):
        spaces = [space for space in self._spaces if name in space]
        return self._homes.setdefault(name, spaces or self._spaces)

    def __getattr__(self, name):
        for space in self._spaces:
            if name in space:
                return space[name]
        raise AttributeError(f"the module has no attribute {name!r}")

    def __setattr__(self, name, value):
        for space in self._holding(name):
            space[name] = value

    def __delattr__(self, name):
        for space in self._holding(name):
            space.pop(name, None)'''
_PACKAGE = re.compile(r"sys\.modules\[__name__\.partition\('\.tests\.support_\w+'\)\[0\]\]")


class TestConverter:
    """Converts the test files of one version. `needed` gathers, by unit, the versions that they import."""

    __test__ = False

    def __init__(self, owner: Version, lookup: Lookup) -> None:
        self._lookup = lookup
        pins = [pin for suite in owner.suites for pin in suite.pins]
        pins.sort(key=lambda pin: parse_number(pin.version))
        self.needed = {target.unit: target for target in map(lookup, pins) if target}
        self._starts = [owner, *filter(None, map(lookup, [*owner.pins, *reversed(pins)]))]

    def convert(self, code: bytes, depth: int = 0) -> bytes:
        """`depth` is how many folders lay between the old `tests` folder and the file."""
        statements = (node for node in ast.walk(parse(code)) if isinstance(node, ast.stmt))
        edits = [(node, list(self._rewrite(node, depth + 2))) for node in statements]
        return replace_nodes(
            code, [(n, ("; " if n.col_offset else "\n").join(new)) for n, new in edits if new]
        )

    def convert_support(self, suite: Suite) -> dict[str, bytes]:
        return {
            path: self.convert(data, path.count("/")) if path.endswith(".py") else data
            for path, data in suite.files.items()
        }

    def _rewrite(self, node: ast.stmt, package_level: int) -> Iterator[str]:
        """The statements that take its place, if any must."""
        match node:
            case ast.ImportFrom(level=level) if level == package_level:
                yield from self._rewrite_import(node)
            case ast.ClassDef(name="_WholeModule"):
                yield _PROXY
            case ast.Assign(value=ast.Call(func=ast.Name(id="_WholeModule"), args=[_, *modules])):
                files = {name_old_module(each.key): each for each in self._walk()}
                listed = (files.get(getattr(module, "value", "")) for module in modules)
                yield from self._join(ast.unparse(node.targets[0]), filter(None, listed))
            case ast.Assign(value=ast.Subscript() as value) if _PACKAGE.fullmatch(ast.unparse(value)):
                yield f"{_PROXY}\n\n"
                for target in node.targets:
                    yield from self._join(ast.unparse(target), self._walk())

    def _rewrite_import(self, node: ast.ImportFrom) -> Iterator[str]:
        taken: dict[str, list[str]] = {}
        after, place = [], node.module or ""
        for alias in node.names:
            bound = alias.asname or alias.name
            if alias.name == "*":
                found = (
                    each for each in self._walk() if place in ("", each.module, name_old_module(each.key))
                )
                taken |= {self._need(each): ["*"] for each in found}
            elif not place and (module := self._find_file(alias.name)):
                yield f"import {self._need(module)} as {bound}"
            elif holder := self._find_file(place) or self._find_holder(place, alias.name):
                taken.setdefault(self._need(holder), []).append(ast.unparse(alias))
                if (
                    bound.startswith(("test", "Test"))
                    and alias.name in holder.names
                    and holder.kind != "constant"
                ):
                    after.append(f"{bound}.__test__ = False")
            elif not node.col_offset and (
                members := [each for each in self._walk() if each.module == alias.name]
            ):
                after += [f"\n\n{_PROXY}\n\n", *self._join(bound, members)]
            else:
                taken.setdefault("." * node.level + place, []).append(ast.unparse(alias))
        yield from (f"from {unit} import {', '.join(names)}" for unit, names in sorted(taken.items()))
        yield from after

    def _join(self, alias: str, members: Iterable[Version]) -> Iterator[str]:
        # A test may have a helper that is named like a unit.
        modules = {unit: f"{unit.replace('.', '_')}_module" for unit in map(self._need, members)}
        yield from (f"import {unit} as {name}" for unit, name in modules.items())
        yield f'{alias} = _WholeModule("{alias}", {", ".join(modules.values())})'

    def _find_file(self, name: str) -> Version | None:
        found = (each for each in self._walk() if name_old_module(each.key) == name)
        return next(found, None) if name.startswith("_") else None

    def _find_holder(self, module: str, name: str) -> Version | None:
        """At the top of a package, a name meant its first holder, or else the only namesake there."""
        namesake = None
        for each in self._walk():
            if name in each.names and module in ("", each.module):
                if module or "." not in each.key:
                    return each
                namesake = namesake or each
        return namesake

    def _need(self, version: Version) -> str:
        self.needed.setdefault(version.unit, version)
        return version.unit

    def _walk(self) -> Iterator[Version]:
        """What the old package held when these tests ran, nearest first. Few searches need to go far."""
        queue, seen = list(self._starts), set()
        for version in queue:
            if version.key not in seen:
                seen.add(version.key)
                yield version
                queue += filter(None, map(self._lookup, version.pins))


def list_tests(code: bytes) -> tuple[str, ...]:
    """The names in pytest's ids, as far as they can be told without running the file."""
    return tuple(dict.fromkeys(_list_tests(parse(code), {})))


def _list_tests(scope: ast.AST, classes: dict[str, list[str]]) -> Iterator[str]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.ClassDef):
            bases = list(map(ast.unparse, node.bases))
            inherited = [test for base in bases for test in classes.get(base, ())]
            tests = classes[node.name] = [*inherited, *_list_tests(node, classes)]
            if node.name.startswith("Test") or any("Test" in base for base in bases):
                yield from (f"{node.name}::{test}" for test in tests)
                # The class's own name stands for tests that it takes from a helper, or is given later.
                is_open = any(
                    base not in classes and not base.endswith(("TestCase", "object")) for base in bases
                )
                yield from [node.name] if is_open or not tests else ()
        elif isinstance(node, Definition):
            is_fixture = any(re.match(r"[\w.]*fixture\b", ast.unparse(mark)) for mark in node.decorator_list)
            yield from [node.name] if node.name.startswith("test") and not is_fixture else ()
        elif not isinstance(node, ast.expr):
            yield from _list_tests(node, classes)
