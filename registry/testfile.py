"""A test file as people and models write it, read so that its tests can be picked and bound to components."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from . import source
from .drafts import Lookup, pins_for
from .records import Author, Component, Suite
from .render import module_name
from .source import BUILTINS, Function, Statement
from .stdlib import import_for
from .testform import collectable, detach, is_test, is_test_class

_HOOKS = frozenset(
    ["pytestmark", "setup_module", "teardown_module", "setup_function", "teardown_function"]
    + ["setUpModule", "tearDownModule"]
)


@dataclass(frozen=True)
class TestFile:
    """`code` has no import of its subject; `suite` adds the right one.

    `imported` maps each name that stands for a component to the name that it exports.
    `modules` are the names that stand for the subject's whole module.
    """

    __test__ = False

    code: str
    author: Author
    imported: Mapping[str, str]
    modules: frozenset[str]

    @classmethod
    def read(
        cls,
        text: str,
        author: Author,
        *,
        filename: str = "tests",
        subjects: Collection[str] = (),
        home: str = "",
        provided: Collection[str] = (),
    ) -> "TestFile":
        """Raises InputError for bad syntax. A stored suite's code can be read again.

        `subjects` are names known to be components, `home` is a module known to be theirs, and
        `provided` are the third-party modules that may be imported. Any other module is taken for theirs.
        """
        source.parse_file(text, filename)
        code, imported, modules = detach(source.one_per_line(text), subjects, home, provided, filename)
        code = collectable(code, subjects if author == "model" else ())
        free = source.free_names(code) - imported.keys() - modules - (BUILTINS - set(subjects))
        lines = {name: import_for(name, code, values_only=not subjects) for name in free - set(subjects)}
        if not (subjects or imported or modules) and all(lines.values()):
            lines = {name: line for name, line in lines.items() if not line.startswith("from")}
        imported |= {name: name for name in free if not lines.get(name)}
        return cls(source.with_imports(code, filter(None, lines.values())), author, imported, modules)

    @cached_property
    def tests(self) -> dict[str, frozenset[str]]:
        """Each test (`test_x` or `TestA::test_x`), and the components' names that it needs."""
        return {test: self._needs(self._support([test])) for test in self._nodes}

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*self.tests.values())

    def body(self, test: str) -> str:
        """The test and its helpers, in a form that ignores layout and the test's own name."""
        text = "\n".join(
            ast.unparse(s.node) for s in self._support([test]) if not isinstance(s.node, source.Import)
        )
        return re.sub(r"\bdef test\w*", "def test", text)

    def only(self, tests: Collection[str]) -> "TestFile":
        """These tests, with the fixtures, helpers and comments that belong to them."""
        if set(tests) >= self._nodes.keys():
            return self
        kept, lines = self._support(tests), self.code.split("\n")
        for test, (_, method) in self._nodes.items():
            if method and test not in tests:
                start, end = source.first_line(method) - 1, method.end_lineno or method.lineno
                lines[start:end] = ["\0"] * (end - start)
        code = re.sub(r"\n*(\0\n)+", "\n", source.join(kept, "\n".join(lines)))
        return replace(self, code=code)

    def suite(self, owner: Component, lookup: Lookup) -> Suite:
        """The tests as they are stored beside `owner`, pinned to whatever else they need."""
        used = {name for statement in self._statements for name in statement.reads}
        inside = {name for statement in source.statements(owner.source_code) for name in statement.binds}
        needs = self._needs(self._statements)
        module = module_name(owner.name)
        groups: dict[str, list[str]] = {}
        for local, name in sorted(self.imported.items()):
            if local in used:
                place = module if name in inside and name not in owner.names else ""
                groups.setdefault(place, []).append(name if local == name else f"{name} as {local}")
        imports = [f"from ..{place} import {', '.join(names)}" for place, names in groups.items()]
        code = self.code
        if aliases := sorted(self.modules & used):
            # The owner's own module lets a test patch its globals; the package has every component.
            if needs <= inside | {name for pin in owner.pins for name in pin.names}:
                imports += [f"from .. import {module} as {alias}" for alias in aliases]
            else:
                code = source.with_imports(code, [f"from .. import {alias}_ as {alias}" for alias in aliases])
                package = r'\1 = __import__(__package__.rpartition(".")[0], fromlist=["*"])'
                code = re.sub(r"(?m)^from \.\. import \w+_ as (\w+)$", package, code)
        return Suite(source.with_imports(code, imports), self.author, pins_for(needs - inside, lookup))

    @cached_property
    def _statements(self) -> list[Statement]:
        return [
            replace(s, reads=s.reads | _fixtures(s.node), binds=s.binds | _supplies(s.node))
            for s in source.statements(self.code)
        ]

    @cached_property
    def _nodes(self) -> dict[str, tuple[Statement, Function | None]]:
        nodes: dict[str, tuple[Statement, Function | None]] = {}
        for statement in self._statements:
            node = statement.node
            if isinstance(node, Function) and is_test(node):
                nodes[node.name] = (statement, None)
            elif isinstance(node, ast.ClassDef) and is_test_class(node):
                methods = [m for m in node.body if isinstance(m, Function) and is_test(m)]
                inherits = any(statement.reads & s.binds for s in self._statements if is_test_class(s.node))
                inherited = any(node.name in s.reads for s in self._statements if is_test_class(s.node))
                if inherits or inherited:
                    nodes[node.name] = (statement, None)
                else:
                    nodes |= {f"{node.name}::{method.name}": (statement, method) for method in methods}
        return nodes

    def _support(self, tests: Collection[str]) -> list[Statement]:
        others = {id(method) for test, (_, method) in self._nodes.items() if method and test not in tests}
        found = [_without(s, others) if is_test_class(s.node) else s for s in self._statements]
        names = {test.partition("::")[0] for test in tests} | _HOOKS | {"annotations"}
        kept = source.reachable(found, names)
        # A statement that binds nothing, such as `CASES.append(...)`, goes with what it acts on.
        bound = {name for s in kept for name in s.binds}
        acting = [s for s in found if not s.binds and (s.reads & bound or isinstance(s.node, source.Import))]
        kept = source.reachable(found, names.union(*(s.reads for s in acting)))
        return sorted([*kept, *acting], key=lambda s: s.first)

    def _needs(self, found: list[Statement]) -> frozenset[str]:
        names = {self.imported[name] for s in found for name in s.reads if name in self.imported}
        for node in (node for s in found for node in ast.walk(s.node)):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in self.modules:
                names.add(node.attr)
        return frozenset(name for name in names if not name.startswith("__"))


def _without(statement: Statement, methods: set[int]) -> Statement:
    node = statement.node
    assert isinstance(node, ast.ClassDef)
    body = [member for member in node.body if id(member) not in methods] or [ast.Pass()]
    smaller = ast.ClassDef(**{**dict(ast.iter_fields(node)), "body": body})
    return replace(statement, node=smaller, reads=source.reads(smaller) | _fixtures(smaller))


def _fixtures(node: ast.stmt) -> set[str]:
    """The fixtures that a statement may ask for, by parameter or by name."""
    names = {f"fixture {inner.arg}" for inner in ast.walk(node) if isinstance(inner, ast.arg)}
    texts = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return names | {f"fixture {text}" for text in texts if isinstance(text, str) and text.isidentifier()}


def _supplies(node: ast.stmt) -> set[str]:
    marks = " ".join(map(ast.unparse, node.decorator_list)) if isinstance(node, Function) else ""
    if not isinstance(node, Function) or "fixture" not in marks:
        return set()
    names = {f"fixture {name}" for name in (node.name, *re.findall(r"name='(\w+)'", marks))}
    return names | {"pytestmark"} if "autouse=True" in marks else names
