"""Gathers the tests that come with a module, and says which component each belongs to."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..registry import source
from ..registry.drafts import Lookup
from ..registry.errors import InputError
from ..registry.examples import doctest_tests
from ..registry.records import Author, Component, Suite
from ..registry.split import Split
from ..registry.testfile import TestFile
from .results import Failure


@dataclass(frozen=True, eq=False)
class Claim:
    """One test. It `uses` some of the module's components; its `owners` are the topmost of them."""

    file: TestFile
    name: str
    uses: frozenset[str]
    owners: frozenset[str]


def inner_tests(
    text: str, module: Split, author: Author, home: str, provided: Collection[str]
) -> tuple[list[TestFile], list[Failure]]:
    """The module's doctests and the tests written in it, and the docstrings that cannot be read."""
    subjects = {name for part in module.parts for name in part.holds}
    # What such code shows at the prompt is not the value that it returns.
    exact = any(word in text for word in ("print(", "stdout", "__repr__"))
    codes, unreadable = [module.tests], []
    for name, docstring in _docstrings(source.parse(text), ""):
        try:
            codes.append(doctest_tests(docstring, name=f"{name or 'module'}_doc", prints=exact))
        except InputError as error:
            unreadable.append(Failure(f"the doctests of {name or 'the module'}", error.message, error.hint))
    imports = source.statements(module.imports)
    files = []
    for code in filter(None, codes):
        free = source.free_names(code) - subjects
        wanted = [s for s in imports if s.binds & (free | {"annotations"}) or (free and not s.binds)]
        code = source.join(wanted, module.imports) + "\n\n" * bool(wanted) + code
        files.append(TestFile.read(code, author, subjects=subjects, home=home, provided=provided))
    return files, unreadable


def claims(
    files: Sequence[TestFile], holders: Mapping[str, Sequence[str]], below: Mapping[str, set[str]]
) -> Iterator[Claim]:
    """`holders` gives the components that have a name, and `below` all that each one depends on."""
    for file in files:
        for test, needs in file.tests.items():
            uses: set[str] = set()
            # A helper or an import that several components have is taken from one that is used anyway.
            for found in sorted((holders[name] for name in sorted(needs) if name in holders), key=len):
                uses |= set() if uses.intersection(found) else {found[0]}
            owners = uses.difference(*(below[name] for name in uses))
            yield Claim(file, test, frozenset(uses), frozenset(owners))


def suites(owner: Component, given: Sequence[Claim], lookup: Lookup) -> tuple[Suite, ...]:
    """One suite for each file that these tests come from."""
    files = {id(claim.file): claim.file for claim in given}.values()
    return tuple(file.only([c.name for c in given if c.file is file]).suite(owner, lookup) for file in files)


def _docstrings(node: ast.Module | source.Definition, name: str) -> Iterator[tuple[str, str]]:
    if ">>>" in (docstring := ast.get_docstring(node) or ""):
        yield name, docstring
    for member in node.body if not isinstance(node, source.Function) else ():
        if isinstance(member, source.Definition):
            yield from _docstrings(member, f"{name}_{member.name.strip('_')}".lstrip("_"))
