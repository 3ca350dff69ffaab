"""Gathers the tests that come with a module, and says which component each belongs to."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...registry.component import Component, Suite
from ...registry.errors import InputError
from ...registry.source import syntax
from ...registry.source.binding import Lookup
from ...registry.splitting.split import Split
from ...registry.suites.examples import doctest_tests
from ...registry.suites.testfile import TestFile
from ..results import Failure


@dataclass(frozen=True, eq=False)
class OwnedTest:
    """One test. It `uses` some of the module's components; its `owners` are the topmost of them."""

    file: TestFile
    name: str
    uses: frozenset[str]
    owners: frozenset[str]

    @property
    def label(self) -> str:
        return f"{self.file.filename}::{self.name}" if self.file.filename.endswith(".py") else self.name


def inner_tests(text: str, module: Split) -> tuple[list[str], list[Failure]]:
    """The code of the module's doctests and of the tests in it, and the docstrings that cannot be read."""
    subjects = {name for part in module.parts for name in part.holds}
    # What such code shows at the prompt is not the value that it returns.
    exact = any(word in text for word in ("print(", "stdout", "__repr__"))
    codes, unreadable = [module.tests], []
    for name, docstring in _docstrings(syntax.outline(text), ""):
        try:
            label = f"{name or 'module'}_doc"
            codes.append(doctest_tests(docstring, name=label, prints=exact, together=module.has_state))
        except InputError as error:
            unreadable.append(Failure(f"the doctests of {name or 'the module'}", error.message, error.hint))
    imports = syntax.statements(module.imports)
    found = []
    for code in filter(None, codes):
        free = syntax.free_names(code) - subjects
        wanted = [s for s in imports if s.binds & (free | {"annotations"}) or (free and not s.binds)]
        if wanted:
            code = f"{syntax.join(wanted, module.imports)}\n\n{code}"
        found.append(code)
    return found, unreadable


def owned_tests(
    files: Sequence[TestFile], holders: Mapping[str, Sequence[str]], below: Mapping[str, set[str]]
) -> Iterator[OwnedTest]:
    """`holders` gives the components that have a name, and `below` all that each one depends on."""
    for file in files:
        for test, needs in file.tests.items():
            uses: set[str] = set()
            # A helper or an import that several components have is taken from one that is used anyway.
            for found in sorted((holders[name] for name in sorted(needs) if name in holders), key=len):
                uses |= set() if uses.intersection(found) else {found[0]}
            owners = uses.difference(*(below[name] for name in uses))
            yield OwnedTest(file, test, frozenset(uses), frozenset(owners))


def suites(owner: Component, given: Sequence[OwnedTest], lookup: Lookup) -> tuple[Suite, ...]:
    return tuple(each[0].file.only([c.name for c in each]).suite(owner, lookup) for each in by_file(given))


def by_file(given: Sequence[OwnedTest]) -> list[list[OwnedTest]]:
    """Each group becomes one suite."""
    groups: dict[int, list[OwnedTest]] = {}
    for claim in given:
        groups.setdefault(id(claim.file), []).append(claim)
    return list(groups.values())


def _docstrings(node: ast.Module | syntax.Definition, name: str) -> Iterator[tuple[str, str]]:
    if ">>>" in (docstring := ast.get_docstring(node) or ""):
        yield name, docstring
    for member in node.body if not isinstance(node, syntax.Function) else ():
        if isinstance(member, syntax.Definition):
            yield from _docstrings(member, f"{name}_{member.name.strip('_')}".lstrip("_"))
