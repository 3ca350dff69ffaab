"""The user's own modules, read and never run: what a step may build on, though it is not stored yet."""

import ast
import contextlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

import networkx as nx

from ...registry.component import DRAFT, Author, Component
from ...registry.errors import Advice, InputError
from ...registry.snapshot import Snapshot
from ...registry.source import abstract, syntax
from ...registry.source.binding import draft, foreign_modules, unbound
from ...registry.source.imports import Imported, read_imports, remove_imports
from ...registry.source.rewrite import fingerprint
from ...registry.source.syntax import Definition, Function, Import, Statement
from ...registry.store.store import Store
from ...registry.suites.examples import doctest_tests
from ...registry.suites.normalize import is_fixture, is_test, is_test_class
from ...registry.suites.testfile import TestFile
from ...registry.units.index import Indexed, index
from ...registry.units.program import Program
from ..admission.placing import latest, list_groups, place
from ..results import Failure

Module = tuple[str, str]
"""A file's name and its text."""


class UserModules:
    """`members` come dependencies first. One that is stored with the same code appears as that version.

    A stub is no member: it stands for a stored component, or for one of those that are `planned`.
    """

    def __init__(
        self,
        store: Store,
        modules: Sequence[Module] = (),
        provided: Collection[str] = (),
        planned: Collection[str] = (),
    ) -> None:
        self._store, self._provided = store, provided
        self._by_name: dict[str, Component] = {}
        self._homes: dict[str, str] = {}
        self._tests: list[tuple[str, str]] = []
        """A module's name, with its tests or with those of its docstring."""
        self._helpers: list[Statement] = []
        self._imports: list[Imported] = []
        for filename, whole, tree in _in_order(modules):
            self._read_module(filename, abstract.without(whole, tree, _stubs(tree, planned)), tree)

    def _read_module(self, filename: str, text: str, tree: ast.Module) -> None:
        found = syntax.statements(text)
        tests = [s for s in found if is_test(s.node) or is_test_class(s.node) or is_fixture(s.node)]
        helpers = list(filter(_is_helper, found))
        others = {name for each in (*tests, *helpers) for name in each.binds}
        snapshot = Snapshot("", ("module",), {"module.py": text.encode(errors="surrogatepass")})
        groups = [(path, names) for path, names in list_groups(snapshot, None) if names[0] not in others]
        for entry in index(Program({}), snapshot, groups):
            self._add_member(entry, filename)
        checks = [each for each in found if each in tests or isinstance(each.node, ast.Assert)]
        self._tests.append((filename, syntax.join(checks, text)))
        with contextlib.suppress(InputError):
            self._tests.append((filename, doctest_tests(ast.get_docstring(tree) or "", name="module_doc")))
        self._helpers += helpers
        self._imports += read_imports(tree.body)

    def _add_member(self, entry: Indexed, filename: str) -> None:
        """What it takes from another module of the user's, or from one that is stored, becomes a pin."""
        imports = read_imports(syntax.outline(entry.source).body)
        missing = (each.name for each in imports if each.name and not each.alias and self._is_missing(each))
        source = remove_imports(entry.source, list(filter(self._lookup, missing)))
        stem = PurePath(filename).stem
        module = stem if stem.isidentifier() and filename.endswith(".py") else ""
        made = replace(draft(source, entry.names, self._lookup), description=entry.summary, module=module)
        old = latest(self._store, made.key)
        is_stored = old and not old.yanked and fingerprint(old) == fingerprint(made)
        if old and is_stored and all(pin.version != DRAFT for pin in made.pins):
            made = old
        else:
            made = place(self._store, made, chosen=False)
        self._by_name |= dict.fromkeys(made.names, made)
        self._homes[made.key] = filename

    def _is_missing(self, imported: Imported) -> bool:
        return bool(foreign_modules(str(imported), self._provided))

    @property
    def members(self) -> list[Component]:
        return list({member.key: member for member in self._by_name.values()}.values())

    def find(self, name: str) -> Component | None:
        return self._by_name.get(name)

    def imports(self, names: Collection[str]) -> list[str]:
        """The lines by which the user's modules import these names, where the sandbox has them too.

        Type variables and private values, such as a signature may mention, come as copies.
        """
        helpers = syntax.reachable(self._helpers, set(names) - self._by_name.keys())
        wanted = {*names}.union(*(helper.reads for helper in helpers))
        lines = [str(each) for each in self._imports if each.bound in wanted and not self._is_missing(each)]
        copies = dict.fromkeys(ast.unparse(helper.node) for helper in helpers)
        return ["\n".join([*dict.fromkeys(lines), *copies])] if copies else lines

    def check_imported(self, names: Collection[str]) -> None:
        """Raises InputError if one of these names comes from a module that is out of reach."""
        for name in sorted(name for name in names if not self._lookup(name)):
            found = [each for each in self._imports if each.bound == name]
            if found and all(map(self._is_missing, found)):
                raise InputError(
                    f"`{name}` comes from `{found[0].module}`, which is not available.",
                    "If that is a package, name it with --with. If it is your own module, "
                    "give it with --context, and import from it by name.",
                )

    def read_tests(self, code: str, author: Author, subjects: Collection[str], filename: str) -> TestFile:
        """Tests that were written inside a module, and so may use what it imports."""
        free = {n for s in syntax.parse_file(code, filename).body for n in syntax.reads(s)} - {*subjects}
        code = syntax.with_imports(code, self.imports(free & syntax.free_names(code)))
        return TestFile.read(code, author, filename=filename, subjects=subjects, provided=self._provided)

    def tests_of(self, planned: Collection[str], author: Author) -> list[TestFile]:
        """The tests in the modules, and in their docstrings, that use what is planned and can be run."""
        subjects, files = {*planned, *self._by_name}, []
        for filename, code in (each for each in self._tests if each[1]):
            file = self.read_tests(code, author, subjects, filename)
            if chosen := [test for test, needs in file.tests.items() if self._can_run(needs, planned)]:
                files.append(file.only(chosen))
        return files

    def _can_run(self, needs: frozenset[str], planned: Collection[str]) -> bool:
        """Whether a test uses something planned, and all else that it needs is there or can be stored."""
        others = needs.difference(planned)
        found = list(filter(None, map(self._lookup, others)))
        if others == needs or len(found) < len(others):
            return False
        return not self.obstacle([*found, *self.unstored(found)])

    def unstored(self, roots: Iterable[Component]) -> list[Component]:
        """The members that the roots and their tests need, and that are not stored."""
        pinned = set()
        for root in roots:
            pinned.update(pin.name for owner in (root, *root.suites) for pin in owner.pins)
        graph = nx.DiGraph((member.key, pin.name) for member in self.members for pin in member.pins)
        needed = pinned.union(*(nx.descendants(graph, name) for name in pinned if name in graph))
        return [member for member in self.members if member.key in needed and member.version == DRAFT]

    def obstacle(self, members: Iterable[Component]) -> Failure | None:
        """Why one of these cannot be stored, whatever its tests show."""
        for member in (member for member in members if member.version == DRAFT and member.key in self._homes):
            if failure := self._find_obstacle(member):
                return self.blame(failure)
        return None

    def _find_obstacle(self, member: Component) -> Failure | None:
        if modules := foreign_modules(member.source_code, self._provided):
            reason = f"It imports {', '.join(f'`{module}`' for module in modules)}, which is not available."
            hint = "If that is a package, name it with --with. If it is your own module, add it first."
            return Failure(member.key, reason, hint, advice=(Advice("allow", tuple(modules)),))
        if names := unbound(member):
            reason = f"It uses {', '.join(f'`{name}`' for name in names)}, which nothing defines."
            return Failure(member.key, reason, "Define or import it, or add it to the registry first.")
        if self._store.taken(member.key):
            hint = f"Run `toolcrib add {self._homes[member.key]} --update` first, or rename it."
            return Failure(member.key, "The registry has other code under this name.", hint)
        return None

    def blame(self, failure: Failure) -> Failure:
        """A failure of a member, told as that of the step that needs it."""
        if failure.name not in self._homes:
            return failure
        home = self._homes[failure.name]
        hint = failure.hint or f"Give it a doctest, or add it first: toolcrib add {home} --tests FILE"
        reason = f"{failure.name} from {home} cannot be stored. {failure.reason}"
        return Failure(failure.name, reason, hint, advice=failure.advice)

    def needed_by(self, subject: Component) -> list[Component]:
        """What must be stored with the subject. Its doctests, and the subject's tests, give its evidence."""
        return [
            replace(member, requirements=self._needs(member, subject)) for member in self.unstored([subject])
        ]

    def _needs(self, member: Component, subject: Component) -> tuple[str, ...]:
        code = member.source_code
        may_use_one = syntax.imported_modules(code) & {*self._provided} or syntax.imports_by_name(code)
        return subject.requirements if may_use_one else ()

    def _lookup(self, name: str) -> Component | None:
        return self._by_name.get(name) or self._store.find(name)


def _in_order(modules: Sequence[Module]) -> list[tuple[str, str, ast.Module]]:
    """Each module with its tree, after those that it imports."""
    for filename, text in modules:
        syntax.check_size(text, filename)
    parsed = [(filename, text, syntax.parse_file(text, filename)) for filename, text in modules]
    imports = nx.DiGraph()
    imports.add_nodes_from(range(len(parsed)))
    for at, (_, _, tree) in enumerate(parsed):
        lines = " ".join(ast.unparse(node) for node in tree.body if isinstance(node, Import))
        words = set(re.findall(r"\w+", lines))
        for other, (filename, _) in enumerate(modules):
            if PurePath(filename).stem in words:
                imports.add_edge(at, other)
    return [parsed[at] for at in nx.dfs_postorder_nodes(imports)]


def _stubs(tree: ast.Module, planned: Collection[str]) -> set[str]:
    last = {node.name: node for node in tree.body if isinstance(node, Definition)}
    stubs = set()
    for name, node in last.items():
        # A function that only passes may be meant to do nothing.
        awaits_a_body = isinstance(node, Function) and not isinstance(node.body[-1], ast.Pass)
        if abstract.is_empty(node) and (name in planned or (awaits_a_body and not name.startswith("_"))):
            stubs.add(name)
    return stubs


def _is_helper(statement: Statement) -> bool:
    if not isinstance(node := statement.node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    is_type_variable = syntax.called_name(node.value) in ("TypeVar", "TypeVarTuple", "ParamSpec")
    return is_type_variable or all(name.startswith("_") for name in statement.binds)
