"""`add`: a user's module or package, and its tests, become components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Author, Component
from ...registry.errors import InputError
from ...registry.source.syntax import imported_modules, imports_by_name
from ...registry.suites.support import helper_sources
from ..admission.admit import check_retired
from ..admission.placing import latest
from ..results import Failure, Result
from . import layout, package_shares
from .batches import Delivery
from .claims import Claims
from .draft_set import DraftSet
from .gathering import gather, no_tests
from .git_ignore import ignored_file
from .inputs import GivenTests, Text, gather_tests
from .projects import claim_modules
from .reading_tests import TestReader
from .screening import screen
from .sources import Sources

if TYPE_CHECKING:
    from ...registry.store.store import Store
    from ..events import Listener
    from ..verifier import Verifier


def add(
    store: Store,
    verifier: Verifier,
    source: Text,
    *,
    tests: Text | None = None,
    update: bool = False,
    retire: Sequence[str] = (),
    requirements: Sequence[str] = (),
    author: Author = "user",
    module: str = "",
    mine: bool = False,
    listener: Listener = lambda event: None,
) -> Result:
    """Stores each definition that passes its tests. A clash of names is raised before any is stored."""
    retire = [retire] if isinstance(retire, str) else retire
    requirements = [requirements] if isinstance(requirements, str) else requirements
    if not isinstance(source, str) and _is_export(Path(source)):
        from .from_export import add_export

        if tests is not None or module:
            message = f"{source} is taken for an export, which brings its own tests and modules."
            raise InputError(message, "Name a Python file, or leave out --tests and --module.")
        return add_export(
            store,
            verifier,
            Path(source),
            listener,
            requirements=requirements,
            update=update,
            retire=retire,
            mine=mine,
        )
    if retire and not update:
        raise InputError("--retire applies to an update.", "Pass --update too.")

    sources = Sources(
        store, source, module, verifier.provided_modules(package_shares.merged(requirements, []))
    )
    drafts = DraftSet(store, sources)
    _check_not_empty(source, sources, drafts)
    given = _given_tests(source, tests, sources)
    earlier = [requirement for old in drafts.stored() for requirement in old.requirements]
    packages = package_shares.merged(requirements, earlier)
    provided = verifier.provided_modules(packages)
    drafts.draft(provided)
    if not isinstance(source, str):
        claim_modules(store, Path(source), [*sources.labels(), *(d.module for d in drafts.drafts.values())])
    check_retired(store, list(drafts.drafts), retire)

    reader = TestReader(sources, drafts, given, author, provided)
    claims = Claims(drafts, reader.files, {key: old for key in drafts.drafts if (old := latest(store, key))})
    claims.note_lost(reader.lost)
    if packages:
        imports = {key: _imports(draft, claims) for key, draft in drafts.drafts.items()}
        for key, share in package_shares.shares(verifier, packages, requirements, imports).items():
            draft = drafts.drafts[key]
            needed = tuple(packages) if imports_by_name(draft.source_code) else share
            drafts.drafts[key] = replace(draft, requirements=needed)
    first_run = partial(screen, verifier, packages=sources.packages) if sources.is_folder else None
    result = Delivery(store, verifier, listener, drafts, claims, update, retire, first_run).run()

    failures = (*result.failures, *sources.unreadable, *reader.unread)
    if not result.components and not failures:
        name = "source" if isinstance(source, str) else str(source)
        failures = (_nothing_stored(name, has_tests=bool(reader.files or reader.lost)),)
    files = (*sources.left_out(drafts.scopes), *map(ignored_file, given.get("ignored", ())))
    return Result(result.components, failures, (*result.skipped, *reader.skipped, *drafts.left_out, *files))


def _is_export(path: Path) -> bool:
    return layout.is_export(path) if path.is_dir() else path.suffix in (".json", ".toml")


def _check_not_empty(source: Text, sources: Sources, drafts: DraftSet) -> None:
    if any(module.parts for unit, module in drafts.splits if not set(unit.modules).isdisjoint(sources.given)):
        return
    for failure in sources.unreadable:
        raise InputError(failure.reason, failure.hint)
    hint = "Check that it is the right file."
    if isinstance(source, str) and source.strip().endswith(".py"):
        hint = "A str is taken as code: pass a Path."
    elif not isinstance(source, str) and Path(source).name == "__init__.py":
        hint = "To add the whole package, name its folder."
    name = "source" if isinstance(source, str) else source
    raise InputError(f"{name} has no public function, class or constant.", hint)


def _given_tests(source: Text, tests: Text | None, sources: Sources) -> GivenTests:
    """Without `tests`, a folder's own are taken."""
    if tests is not None:
        return gather_tests(tests, sources.is_subject)
    return gather(Path(source), sources.is_subject) if sources.is_folder else no_tests()


def _imports(draft: Component, claims: Claims) -> set[str]:
    """The modules that the draft, its tests, old and new, and their helpers import."""
    old = claims.old.get(draft.key, draft)
    codes = [draft.source_code]
    for suite in (*claims.suites(draft, claims.tests(draft.key)), *old.suites):
        codes += [suite.code, *helper_sources(suite)]
    return set().union(*map(imported_modules, codes))


def _nothing_stored(name: str, *, has_tests: bool) -> Failure:
    if has_tests:
        return Failure(name, "Nothing was stored: no test could be used.", "See why each was left out.")
    hint = "Give tests with --tests FILE, or write doctests in the docstrings."
    return Failure(name, "Nothing was stored: nothing has a test.", hint)
