"""What a manifest's word is not enough for: installing a package, and the label "user-tested"."""

import ast
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from ...registry.component import Author
from ...registry.requirements import parse_requirement
from ...registry.snapshot import Revision, Snapshot
from ...registry.units.test_files import list_tests
from ..results import Failure


def refuse_requirements(
    name: str, wanted: Iterable[str], trusted: Collection[str], allowed: Sequence[str]
) -> Failure | None:
    """`trusted` is what the unit requires here already, and `allowed` what the user has passed."""
    given = list(map(parse_requirement, allowed))
    unasked = [text for text in wanted if text not in trusted and not _allows(given, parse_requirement(text))]
    if not unasked:
        return None
    flags = " ".join(f"--with {shlex.quote(text)}" for text in unasked)
    reason = f"It requires {', '.join(unasked)}, and an export's word is not enough to install that."
    return Failure(name, reason, f"If you trust it, pass {flags}")


def assign_authors(claimed: Snapshot, head: Snapshot | None, vouched: Collection[str]) -> dict[str, Author]:
    """A stored test keeps its author. A user's new one is the export's, unless its path is in `vouched`."""
    authors: dict[str, Author] = {}
    for path in (path for path in claimed.files if path.endswith(".py")):
        known = _describe_tests(head, path) if head else {}
        for test, body in _describe_tests(claimed, path).items():
            if head and known.get(test) == body:
                author = head.author_of(test)
            elif (author := claimed.author_of(test)) != "model":
                author = "user" if path in vouched else "export"
            if author != authors.get(path, "user"):
                authors[test] = author
    return authors


def disown(revision: Revision) -> Revision:
    """A revision from someone else's backup, with the tests that it calls a user's as the export's."""
    snapshot = replace(revision.snapshot, authors=assign_authors(revision.snapshot, None, ()))
    components = []
    for each in revision.components:
        suites = (replace(s, author="export") if s.author == "user" else s for s in each.suites)
        components.append(replace(each, suites=tuple(suites)))
    return Revision(snapshot, tuple(components))


def claim_tests(snapshot: Snapshot) -> dict[str, Author]:
    """Its authors, once the user has said that the export's tests are theirs."""
    return {test: "user" if author == "export" else author for test, author in snapshot.authors.items()}


def _describe_tests(snapshot: Snapshot, path: str) -> dict[str, str]:
    """By id. The path itself comes first, and stands for doctests and for tests that are not written out."""
    if path not in snapshot.files:
        return {}
    tests = list_tests(snapshot.text(path)) if path in snapshot.test_paths else {}
    return {path: ""} | {f"{path}::{name}": ast.dump(node) for name, node in tests.items()}


def _allows(given: Sequence[Requirement], wanted: Requirement) -> bool:
    """A bare name allows any release of the package, but no URL and no extras."""
    return any(
        each.name == wanted.name
        and each.url == wanted.url
        and each.extras >= wanted.extras
        and (not each.specifier or each.specifier == wanted.specifier)
        for each in given
    )
