"""The user's own modules, read and never run: what a step may build on, though it is not stored yet."""

import ast
import contextlib
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import networkx as nx

from ...registry.component import DRAFT, Author, Component
from ...registry.errors import InputError
from ...registry.source import abstract, syntax
from ...registry.source.signatures import definition
from ...registry.source.syntax import Definition, Function, Import, Statement
from ...registry.splitting.drafting import drafts
from ...registry.splitting.imports import missing_modules, trimmed
from ...registry.splitting.split import split
from ...registry.store.store import Store
from ...registry.suites.examples import doctest_tests
from ...registry.suites.testfile import TestFile
from ..admission.admit import latest, repinned, unchanged
from ..results import Failure
from .assign_tests import inner_tests
from .inputs import unfit

Module = tuple[str, str]
"""A file's name and its text."""


@dataclass(frozen=True)
class _ModuleTests:
    filename: str
    code: str
    docstring: str


_OUTLINE = """\
import inspect


def parameters(kind, name):
    member = inspect.getattr_static(kind, name)
    function = getattr(member, "fget", None) or getattr(member, "__func__", member)
    return sorted(inspect.signature(function).parameters)


def test_declares_its_methods():
"""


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
        self._files: list[TestFile] = []
        self._tests: list[_ModuleTests] = []
        self._helpers: list[Statement] = []
        self._imports = ""
        for filename, whole, tree in _in_order(modules):
            text = abstract.without(whole, tree, _stubs(tree, planned))
            module = split(text, filename)
            made = drafts(module.parts, self._lookup, provided)
            same = unchanged(made, {each.key: old for each in made if (old := latest(store, each.key))})
            for each in made:
                member = store.get(f"{each.key}@{same[each.key]}") if each.key in same else each
                self._by_name |= dict.fromkeys(each.names, repinned(member, same))
                self._homes[each.key] = filename
            subjects = {name for part in module.parts for name in part.holds}
            for code in inner_tests(text, module)[0]:
                self._files.append(TestFile.read(code, "user", subjects=subjects, provided=provided))
            self._tests.append(_ModuleTests(filename, module.tests, ast.get_docstring(tree) or ""))
            self._helpers += filter(_is_helper, syntax.statements(text))
            self._imports += module.imports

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
        found = (trimmed(statement, self._imports, wanted) for statement in syntax.statements(self._imports))
        lines = [line for line in found if line and not missing_modules(line, self._provided)]
        copies = dict.fromkeys(ast.unparse(helper.node) for helper in helpers)
        return ["\n".join([*dict.fromkeys(lines), *copies])] if copies else lines

    def check_imported(self, names: Collection[str]) -> None:
        """Raises InputError if one of these names comes from a module that is out of reach."""
        for name in sorted(name for name in names if not self._lookup(name)):
            lines = [trimmed(each, self._imports, [name]) for each in syntax.statements(self._imports)]
            missing = [missing_modules(line, self._provided) for line in lines if line]
            if missing and all(missing):
                raise InputError(
                    f"`{name}` comes from `{missing[0][0]}`, which is not available.",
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
        for tests in self._tests:
            codes = [tests.code]
            with contextlib.suppress(InputError):
                codes.append(doctest_tests(tests.docstring, name="module_doc"))
            for code in filter(None, codes):
                file = self.read_tests(code, author, subjects, tests.filename)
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
            if failure := unfit(member, self._provided):
                return self.blame(failure)
            if self._store.taken(member.key):
                reason = "The registry has other code under this name."
                hint = f"Run `toolcrib add {self._homes[member.key]} --update` first, or rename it."
                return self.blame(Failure(member.key, reason, hint))
        return None

    def blame(self, failure: Failure) -> Failure:
        """A failure of a member, told as that of the step that needs it."""
        if failure.name not in self._homes:
            return failure
        home = self._homes[failure.name]
        hint = failure.hint or f"Give it a doctest, or add it first: toolcrib add {home} --tests FILE"
        return Failure(failure.name, f"{failure.name} from {home} cannot be stored. {failure.reason}", hint)

    def tested(self, subject: Component, files: Sequence[TestFile]) -> list[Component]:
        """What must be stored with the subject, each with its own tests or else with those of the subject."""
        members = self.unstored([subject])
        known = {name for member in members for name in member.names}

        def lookup(name: str) -> Component | None:
            return subject if name in subject.names else self._lookup(name)

        tested = []
        for member in members:
            chosen = self._own_tests(member, known) or self._outline(member) or files
            suites = tuple(file.suite(member, lookup) for file in chosen)
            tested.append(replace(member, suites=suites, requirements=self._needs(member, subject)))
        return tested

    def _own_tests(self, member: Component, known: set[str]) -> list[TestFile]:
        """The modules' tests of the member that need only the `known` names."""
        files = []
        for file in self._files:
            runnable = {test: needs for test, needs in file.tests.items() if needs <= known}
            if tests := [test for test, needs in runnable.items() if needs.intersection(member.names)]:
                files.append(file.only(tests))
        return files

    def _needs(self, member: Component, subject: Component) -> tuple[str, ...]:
        code = member.source_code
        may_use_one = syntax.imported_modules(code) & {*self._provided} or syntax.imports_by_name(code)
        return subject.requirements if may_use_one else ()

    def _outline(self, member: Component) -> list[TestFile]:
        """An interface does nothing that a test could see, so its test is of what it declares."""

        def classes(name: str) -> ast.stmt | None:
            owner = self._lookup(name)
            return owner and definition(owner.source_code, name)

        lines = [
            f"    assert parameters({member.name}, {name!r}) == {abstract.parameter_names(method)!r}\n"
            for name, method in abstract.promised(classes(member.name), classes).items()
        ]
        return [TestFile.read(_OUTLINE + "".join(lines), "model", subjects=member.names)] if lines else []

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
