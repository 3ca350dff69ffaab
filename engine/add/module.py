"""`add`: a user's module and its tests become components."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...registry.component import Author, Component
from ...registry.errors import InputError
from ...registry.splitting.split import Part, drafts, split
from ...registry.suites.testfile import TestFile
from ..admission.admit import check_retired, latest, repinned
from ..results import Failure, Result
from . import package_shares
from .assign_tests import inner_tests
from .batches import ModuleAdder
from .inputs import Text, read_code, read_tests, unfit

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
    listener: Listener = lambda event: None,
) -> Result:
    """Stores each definition that passes its tests. A clash of names is raised before any is stored."""
    retire = [retire] if isinstance(retire, str) else retire
    requirements = [requirements] if isinstance(requirements, str) else requirements
    if not isinstance(source, str) and (Path(source).is_dir() or Path(source).suffix in (".json", ".toml")):
        from .from_export import add_export

        if tests is not None or retire:
            message = f"{source} is taken for an export, which brings its own tests."
            raise InputError(message, "Name a Python file, or leave out --tests and --retire.")
        return add_export(store, verifier, Path(source), listener, requirements=requirements, update=update)
    if retire and not update:
        raise InputError("--retire applies to an update.", "Pass --update too.")
    text, filename = read_code(source, "source")
    module = split(text, filename)
    if not module.parts:
        meant_path = isinstance(source, str) and source.strip().endswith(".py")
        hint = "A str is taken as code: pass a Path." if meant_path else "Check that it is the right file."
        raise InputError(f"{filename} has no public function, class or constant.", hint)
    parts = [_under_stored_name(store, part) for part in module.parts]
    stored = {part.names[0]: old for part in parts if (old := latest(store, part.names[0]))}
    check_retired(store, list(stored), retire)
    packages = package_shares.merged(requirements, [r for old in stored.values() for r in old.requirements])
    provided = verifier.provided_modules(packages)

    home = "" if isinstance(source, str) else _module_name(Path(source))
    files, unreadable = inner_tests(text, module, author, home, provided)
    if tests is not None:
        files.insert(0, _test_file(tests, author, parts, home, provided))
    bound = [_with_stored_pins(each, stored.get(each.name)) for each in drafts(parts, store.find, provided)]
    spare = {name for names, _ in module.left_out for name in names.split(", ")}
    delivery = ModuleAdder(store, verifier, listener, bound, files, spare)
    delivery.require(package_shares.shares(verifier, packages, requirements, delivery.imports()))
    result = delivery.run(
        {each.name: why for each in bound if (why := unfit(each, provided))}, update, retire
    )

    skipped = (*result.skipped, *unreadable, *(Failure(name, reason) for name, reason in module.left_out))
    if not result.components and not result.failures:
        hint = "Give tests with --tests FILE, or write doctests in the docstrings."
        result = replace(
            result, failures=(Failure(filename, "Nothing was stored: nothing has a test.", hint),)
        )
    return replace(result, skipped=skipped)


def _module_name(path: Path) -> str:
    return path.resolve().parent.name if path.stem == "__init__" else path.stem


def _test_file(
    given: Text, author: Author, parts: Sequence[Part], home: str, provided: Collection[str]
) -> TestFile:
    text, filename = read_tests(given)
    subjects = {name for part in parts for name in part.holds}
    file = TestFile.read(text, author, filename=filename, subjects=subjects, home=home, provided=provided)
    if not file.tests:
        hint = "Write functions named test_..., or asserts."
        raise InputError(f"{filename}, line 1: it has no test.", hint)
    return file


def _under_stored_name(store: Store, part: Part) -> Part:
    """A component with several names keeps the one it is stored under, however the file is reordered."""
    if len(part.names) == 1:
        return part
    return replace(part, names=tuple(sorted(part.names, key=lambda name: latest(store, name) is None)))


def _with_stored_pins(draft: Component, old: Component | None) -> Component:
    """Unchanged code keeps its pins to the rest of the registry: moving those is for `upgrade`."""
    if old is None or old.source_code != draft.source_code:
        return draft
    outside = {pin.name for pin in draft.pins if pin.version != draft.version}
    return repinned(draft, {pin.name: pin.version for pin in old.pins if pin.name in outside})
