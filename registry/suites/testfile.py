"""A test file as people and models write it, read so that its tests can be picked and bound to components."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..component import Author, Component, Suite, SupportFile
from ..snapshot import is_recorded
from ..source import syntax
from ..source.binding import Lookup, pins_for
from ..source.imports import Imported, add_imports, read_imports
from ..source.stdlib import import_for
from ..source.syntax import BUILTINS, Function, Statement
from . import fixtures
from .normalize import checks, detach, is_test, is_test_class, patch_targets
from .scripts import collectable
from .support import FOLDER, Support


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
    subjects: frozenset[str] = frozenset()
    support: Support = field(default_factory=Support)
    filename: str = "tests"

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
        `provided` are the third-party modules that may be imported. Any other is taken for the subjects'.
        """
        author = "model" if is_recorded(text) else author
        tree, by_model = syntax.parse_file(text, filename), author == "model"
        text = text if by_model else _rename_shadowed(text, tree)
        text = syntax.one_per_line(text)
        code, imported, modules = detach(text, subjects, home, provided, filename, misplaced=by_model)
        code = collectable(code, subjects if by_model else ())
        # A user who imports by name means the builtin when the name is not imported.
        exact = (imported or modules) and not by_model and not syntax.has_star(tree)
        builtins = BUILTINS if exact else BUILTINS - set(subjects)
        free = syntax.free_names(code) - imported.keys() - modules - builtins
        if home in free and home not in subjects:
            # Doctests often say `textwrap.fill(...)` about their own module, and never import it.
            modules, free = modules | {home}, free - {home}
        lines = {name: import_for(name, code, values_only=not subjects) for name in free - set(subjects)}
        if not (subjects or imported or modules) and all(lines.values()):
            lines = {name: line for name, line in lines.items() if not line.startswith("from")}
        imported |= {name: name for name in free if not lines.get(name)}
        code = add_imports(code, read_imports(syntax.parse_unchecked("\n".join(lines.values())).body))
        return cls(code, author, imported, modules, frozenset(subjects), filename=filename)

    @cached_property
    def tests(self) -> dict[str, frozenset[str]]:
        """Each test (`test_x` or `TestA::test_x`), and the components' names that it needs."""
        return {test: self._needs(self._support([test])) for test in self._nodes}

    @property
    def needs(self) -> frozenset[str]:
        return frozenset().union(*self.tests.values())

    def body(self, test: str) -> str:
        """The test and its helpers, in a form that ignores layout and the test's own name."""
        nodes = [s.node for s in self._support([test])]
        lines = [ast.unparse(node) for node in nodes if not isinstance(node, syntax.Import)]
        lines += [f"# {file.path} {_content(file)}" for file in self.support.used_by(nodes)]
        return FOLDER.sub("support", re.sub(r"\bdef test\w*", "def test", "\n".join(lines)))

    def only(self, tests: Collection[str]) -> "TestFile":
        """These tests, with the fixtures, helpers and comments that belong to them."""
        return self if set(tests) >= self._nodes.keys() else self.trimmed(tests)

    def trimmed(self, tests: Collection[str]) -> "TestFile":
        """Like `only`, but drops what no test uses even if all of them are picked."""
        kept, lines = self._support(tests), self.code.split("\n")
        for test, method in self._nodes.items():
            if method and test not in tests:
                start, end = syntax.first_line(method) - 1, method.end_lineno or method.lineno
                while lines[start - 1].startswith(" " * method.col_offset + "#"):
                    start -= 1
                lines[start:end] = ["\0"] * (end - start)
        code = re.sub(r"(\n*\0)+\n", "\n", syntax.join(kept, "\n".join(lines)))
        return replace(self, code=code)

    def suite(self, owner: Component, lookup: Lookup) -> Suite:
        """The tests as a file that imports `owner`, pinned to whatever else they need."""
        inside = {name for s in syntax.statements(owner.source_code, outlined=True) for name in s.binds}

        def find_holder(name: str) -> Component:
            return owner if name in inside else lookup(name) or owner

        used = {name for statement in self._statements for name in statement.reads}
        imports = self.imports(used, find_holder)
        imports += [
            Imported(owner.import_name, "", "" if each == owner.import_name else each)
            for each in self.aliases
        ]
        outside = [name for name in sorted(self.mentioned) if find_holder(name).key != owner.key]
        # The tests take their subject's module for the home of all that they use.
        pinned = {name for pin in owner.pins for name in pin.names}
        lent = [name for name in outside if find_holder(name).home != owner.home and name not in pinned]
        lent = [name for name in lent if any(f"{alias}.{name}" in self.code for alias in self.aliases)]
        imports += [Imported(find_holder(name).import_name, name) for name in lent]
        lines = [f"{alias}.{name} = {name}\n" for alias in self.aliases for name in lent]
        # pytest would take a component such as `test_port` for a test.
        lines += [
            f"{each.bound}.__test__ = False\n"
            for each in imports
            if each.bound.startswith(("test", "Test")) and each.name
        ]
        code = syntax.below_imports(self.code, "".join(lines)) if lines else self.code
        local = {each.module.partition(".")[0] for each in imports}
        files = self.support.bind(
            self.support.used_by([s.node for s in self._statements]), find_holder, owner
        )
        return Suite(add_imports(code, imports, local), self.author, pins_for(outside, lookup), files)

    def imports(self, names: Collection[str], find_holder: Callable[[str], Component]) -> list[Imported]:
        """The imports that bind those of `names` that are components."""
        wanted = ((local, self.imported[local]) for local in sorted(self.imported.keys() & names))
        return [
            Imported(find_holder(name).import_name, name, "" if local == name else local)
            for local, name in wanted
        ]

    @property
    def aliases(self) -> list[str]:
        """The `modules` that the code uses."""
        return sorted(self.modules.intersection(name for s in self._statements for name in s.reads))

    @property
    def mentioned(self) -> frozenset[str]:
        """The components' names that any of the code needs, in a test or not."""
        return self._needs(self._statements)

    @cached_property
    def _statements(self) -> list[Statement]:
        found = [fixtures.wired(statement) for statement in syntax.statements(self.code)]
        return [fixtures.for_every_test(s) if self._runs_for_all(s) else s for s in found]

    def _runs_for_all(self, statement: Statement) -> bool:
        """A check that runs as the file loads, or a line such as `register("x")` that sets the subject up."""
        node = statement.node
        if any(isinstance(inner, syntax.Definition) for inner in ast.walk(node)):
            return False
        uses_subject = not statement.reads.isdisjoint({*self.imported, *self.modules})
        return checks(node) or (uses_subject and not statement.binds)

    @cached_property
    def _nodes(self) -> dict[str, Function | None]:
        """Each test, with its node if it is a method that can be taken out of its class."""
        classes = {s.node.name: s.node for s in self._statements if isinstance(s.node, ast.ClassDef)}
        ancestors = {name: _ancestors(node, classes) for name, node in classes.items()}
        inherited = {base.name for bases in ancestors.values() for base in bases}
        nodes: dict[str, Function | None] = {}
        for statement in self._statements:
            node = statement.node
            if isinstance(node, ast.ClassDef):
                nodes |= _tests_of_class(node, ancestors[node.name], is_inherited=node.name in inherited)
            elif isinstance(node, Function | ast.If | ast.Try):
                for inner in (each for each in ast.walk(node) if isinstance(each, syntax.Definition)):
                    if inner.name in statement.binds and (is_test(inner) or is_test_class(inner)):
                        nodes[inner.name] = None
        return nodes

    def _is_module(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id in self.modules

    def _support(self, tests: Collection[str]) -> list[Statement]:
        names = {test.partition("::")[0] for test in tests}
        others = {method for test, method in self._nodes.items() if method and test not in tests}
        found = [_without(s, others) if s.binds & names else s for s in self._statements]
        return fixtures.support(found, names | fixtures.ALWAYS)

    def _needs(self, found: list[Statement]) -> frozenset[str]:
        names = {self.imported[name] for s in found for name in s.reads if name in self.imported}
        if self.modules:
            names |= self._taken_from_modules(ast.Module([s.node for s in found], []))
        for helper in self.support.helpers(s.node for s in found):
            names |= self.support.needs[helper]
        return frozenset(name for name in names if not re.fullmatch(r"__[a-z]\w*__", name))

    def _taken_from_modules(self, tree: ast.Module) -> set[str]:
        nodes = list(ast.walk(tree))
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        taken = (node for node in attributes if self._is_module(node.value))
        names = {node.attr for node in taken}
        plain_uses = {*(node.value for node in attributes), *patch_targets(tree)}
        if any(self._is_module(node) and node not in plain_uses for node in nodes):
            # The module is passed around, as in `getattr(bank, name)`: any mention of a subject counts.
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            names |= self.subjects & {*texts, *(node.attr for node in attributes)}
        return names


def _rename_shadowed(text: str, tree: ast.Module) -> str:
    """Of several tests with one name, Python keeps only the last. The others get names, so that they run."""
    lines = text.split("\n")
    for scope in (tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))):
        later: Counter[str] = Counter()
        for node in reversed(scope.body):
            if isinstance(node, syntax.Definition) and (is_test(node) or is_test_class(node)):
                if later[node.name]:
                    header = rf"\g<0>_shadowed_{later[node.name]}"
                    at = node.lineno - 1
                    lines[at] = re.sub(rf"\b(def|class)\s+{node.name}\b", header, lines[at], count=1)
                later[node.name] += 1
    return "\n".join(lines)


def _content(file: SupportFile) -> str:
    """A helper names the support folder, whose name changes with files that it has nothing to do with."""
    return (
        FOLDER.sub("support", file.data.decode(errors="replace"))
        if file.path.endswith(".py")
        else file.digest
    )


def _tests_of_class(
    node: ast.ClassDef, ancestors: list[ast.ClassDef], *, is_inherited: bool
) -> dict[str, Function | None]:
    """A method is a test of its own unless inheritance or nesting ties it to others."""
    if not any(map(is_test_class, [node, *ancestors])):
        return {}
    methods = [member for member in node.body if isinstance(member, Function) and is_test(member)]
    inherits_tests = any(is_test(member) for base in ancestors for member in base.body)
    is_filled_later = not methods and node.bases and not is_inherited
    if inherits_tests or is_filled_later or any(map(is_test_class, node.body)) or (methods and is_inherited):
        return {node.name: None}
    return {f"{node.name}::{method.name}": method for method in methods}


def _ancestors(node: ast.ClassDef, classes: Mapping[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The classes in the same file that it inherits from."""
    line = [node]
    for member in line:
        bases = (classes.get(ast.unparse(base)) for base in member.bases)
        line += [base for base in bases if base and base not in line]
    return line[1:]


def _without(statement: Statement, methods: Collection[Function]) -> Statement:
    if not isinstance(statement.node, ast.ClassDef):
        return statement
    smaller = copy.copy(statement.node)
    smaller.body = [member for member in smaller.body if member not in methods] or [ast.Pass()]
    return fixtures.wired(replace(statement, node=smaller, reads=syntax.reads(smaller)))


def aliased(file: TestFile, names: Mapping[str, str]) -> TestFile:
    """The same tests, bound to components that go by other names. Strings and comments stay as they are."""
    edits = []
    for node in ast.walk(syntax.parse(file.code)) if file.modules else ():
        match node:
            case ast.Attribute(value=ast.Name(id=module), attr=old) if (
                module in file.modules and old in names
            ):
                edits.append((node, f"{module}.{names[old]}"))
    imported = {local: names.get(name, name) for local, name in file.imported.items()}
    return replace(file, code=syntax.replace(file.code, edits), imported=imported)
